// Which node each of a monitor's hosts is. A name that could be two machines' is given to neither.

import { HostNames, withoutDomain } from "../../logs/host-names.ts";
import type { SourceHost } from "./source-report.ts";

export interface Naming {
  /** The site's nodes. */
  readonly known?: Iterable<string>;
  /** Nodes by a host's name or address, in lower case. */
  readonly aliases?: ReadonlyMap<string, string>;
}

const MAX_NAME = 128;

export function nameHosts(hosts: readonly SourceHost[], { known = [], aliases }: Naming = {}): Map<string, SourceHost> {
  const nodes = new HostNames(known);
  const aliasOf = ({ host, address = "" }: SourceHost): string | undefined =>
    aliases?.get(host.toLowerCase()) ?? aliases?.get(address.toLowerCase());

  const claims = new Map<string, SourceHost[]>();
  for (const host of hosts) {
    const name = aliasOf(host) ?? nodes.nodeOf(host.host) ?? asNodeName(withoutDomain(host.host));
    const rivals = claims.get(name) ?? [];
    rivals.push(host);
    claims.set(name, rivals);
  }

  const named = new Map<string, SourceHost>();
  for (const [name, rivals] of claims) {
    const chosen = rivals.filter((host) => aliasOf(host) !== undefined);
    if (chosen.length > 0) named.set(name, chosen.reduce(fresher));
    const machines = machinesAmong(rivals.filter((host) => aliasOf(host) === undefined));
    for (const host of machines) {
      const isAlone = machines.length === 1 && chosen.length === 0;
      const longer = isAlone ? [name] : longerNames(host);
      const free = longer.find((candidate) => isAlone || !(claims.has(candidate) || named.has(candidate)));
      if (free !== undefined) named.set(free, host);
    }
  }
  return named;
}

/** A machine that reports to two clusters, or has moved from one to another, has the same address in both. */
function machinesAmong(hosts: readonly SourceHost[]): SourceHost[] {
  const byAddress = new Map<string, SourceHost>();
  for (const host of hosts) {
    const address = host.address ?? host.host;
    byAddress.set(address, fresher(byAddress.get(address) ?? host, host));
  }
  return [...byAddress.values()];
}

/** Of two that are live the first stays, so that a host in two clusters does not hop between them. */
function fresher(first: SourceHost, second: SourceHost): SourceHost {
  if (first.lost === undefined) return first;
  return second.lost === undefined || second.reportedAt > first.reportedAt ? second : first;
}

function longerNames({ host, cluster, address }: SourceHost): string[] {
  return [`${cluster}_${host}`, `${address}_${host}`].map(asNodeName);
}

function asNodeName(text: string): string {
  return text.replace(/^[.-]|[^\w.-]/g, "_").slice(0, MAX_NAME) || "_";
}

// Judges whether the parts can make one world: by their MPI builds, and by what their hosts have reached.

import type { MpiBuild, SpanHost, SpanPart } from "../../contracts/span.ts";
import { FLAVOUR_NAMES, type Installation } from "../mpi/installation.ts";
import type { Finding } from "./calls.ts";
import { Fault } from "./fault.ts";

export interface WorldHost extends SpanHost {
  readonly part: number;
  /** `n1 at alpha`: two sites may have the same names. */
  readonly label: string;
}

/** In the order of their ranks. */
export function hostsOf(parts: readonly SpanPart[]): WorldHost[] {
  return parts.flatMap(({ site, hosts }, part) =>
    hosts.map((host) => ({ ...host, part, label: `${host.name} at ${site}` })),
  );
}

export function buildOf({ flavour, launcher }: Installation): MpiBuild {
  const device = /--with-device=([\w:,]{1,64})/.exec(launcher.details)?.[1] ?? "";
  return { flavour, version: launcher.version.slice(0, 64), device, processor: process.arch };
}

export function describeBuild({ flavour, version, device, processor }: MpiBuild): string {
  return `${FLAVOUR_NAMES[flavour]} ${version}${device && ` (${device})`} on ${processor}`;
}

/** Neither MPI promises that two of its versions understand each other. */
export function checkBuilds(parts: readonly SpanPart[]): void {
  const builds = parts.map(({ build }) => describeBuild(build));
  const other = builds.findIndex((build) => build !== builds[0]);
  if (other < 0) return;
  const [ours, theirs] = [0, other].map((index) => `${parts[index]?.site} has ${builds[index]}`);
  throw new Fault("build", [0, other], `the MPI builds differ: ${ours}, and ${theirs}`);
}

/** Throws for the first pair that has no connection. There is a finding for each host. */
export function checkPairs(hosts: readonly WorldHost[], findings: readonly Finding[]): void {
  for (const [index, from] of hosts.entries()) {
    const failure = findings[index]?.failure;
    const to = failure && hosts[failure.target];
    if (!failure || !to) continue;
    throw new Fault("network", [from.part, to.part], `${from.label} cannot reach ${to.label}: ${failure.cause}`);
  }
}

/** For each host, the first of its addresses that all have reached. */
export function chooseAddresses(hosts: readonly WorldHost[], findings: readonly Finding[]): string[] | Fault {
  const chosen: string[] = [];
  for (const [index, host] of hosts.entries()) {
    const lacking = host.addresses.map((_, at) =>
      hosts.find((_, from) => ((findings[from]?.reached[index] ?? 0) & (1 << at)) === 0),
    );
    const address = host.addresses[lacking.indexOf(undefined)];
    if (address === undefined) {
      const reasons = lacking.map((from, at) => `${from?.label} cannot reach ${host.addresses[at]}`);
      const parts = [host, ...lacking].flatMap((one) => (one ? [one.part] : []));
      return new Fault("network", parts, `${host.label} has no address that all hosts reach: ${reasons.join(", ")}`);
    }
    chosen.push(address);
  }
  return chosen;
}

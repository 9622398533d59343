// What a site's setup or a job's Environment can say about the network between sites.

import { BlockList, isIPv4 } from "node:net";
import { networkInterfaces } from "node:os";
import { DroverError, InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { SPAN_LIMITS } from "../../contracts/span.ts";
import type { Environment } from "../mpi/request.ts";
import { countIn, textIn } from "../mpi/variables.ts";

const DEFAULT_SILENCE_SECONDS = 20;

export interface PortRange {
  readonly first: number;
  readonly last: number;
}

export interface OwnAddress {
  readonly interface: string;
  readonly address: string;
}

/** After this long without a word, a part or a host is lost. */
export function silenceMsIn(env: Environment): number {
  return 1000 * (countIn(env, "DROVER_SPAN_SILENCE_SECONDS") ?? DEFAULT_SILENCE_SECONDS);
}

/** How long a connection may take to be made. */
export function connectMsIn(env: Environment): number {
  return Math.max(silenceMsIn(env), 1000 * DEFAULT_SILENCE_SECONDS) / 2;
}

export function portsIn(env: Environment): PortRange | undefined {
  const text = textIn(env, "DROVER_SPAN_PORTS");
  if (text === undefined) return undefined;
  const [first = 0, last = 0] = /^(\d+)\s*[-:]\s*(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (first >= 1024 && first < last && last <= 65_535) return { first, last };
  throw new InputError(
    `DROVER_SPAN_PORTS: expected a range within 1024-65535, such as 50000-50999, not "${oneLine(text, 40)}"`,
  );
}

/** The best first. An MPI is told an interface and takes its first address, so no other of them is offered. */
export function ownAddresses(env: Environment, interfaces = networkInterfaces()): OwnAddress[] {
  const all = Object.entries(interfaces).flatMap(([name, entries = []]) => {
    const first = entries.find(({ family }) => family === "IPv4");
    return first ? [{ interface: name, address: first.address, isLoopback: first.internal }] : [];
  });
  const wanted = textIn(env, "DROVER_SPAN_INTERFACES");
  const outer = all.filter(({ isLoopback }) => !isLoopback);
  const usual = outer.length > 0 ? outer : all;
  const chosen = wanted?.split(/[\s,]+/).flatMap((entry) => all.filter(matcherOf(entry))) ?? usual;
  if (chosen.length > 0) return [...new Set(chosen)].slice(0, SPAN_LIMITS.addresses);
  if (wanted === undefined || all.length === 0) throw new DroverError("it has no IPv4 address");
  const present = all.map((own) => `${own.interface} (${own.address})`).join(", ");
  throw new DroverError(`DROVER_SPAN_INTERFACES=${oneLine(wanted, 80)} fits none of its interfaces: ${present}`);
}

function matcherOf(entry: string): (own: OwnAddress) => boolean {
  if (!entry.includes("/")) return (own) => own.interface === entry || own.address === entry;
  const [, network = "", bits = ""] = /^(.*)\/(\d+)$/.exec(entry) ?? [];
  if (!isIPv4(network) || Number(bits) > 32) {
    throw new InputError(`DROVER_SPAN_INTERFACES: "${oneLine(entry, 40)}" is no network such as 10.1.0.0/16`);
  }
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(bits));
  return (own) => subnet.check(own.address);
}

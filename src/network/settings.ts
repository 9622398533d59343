// The `network` key of the configuration. Durations are in milliseconds, and rates in bytes a second.

import * as z from "zod";
import { choice, count, decimal, duration, flag, listOf, parsedValue, size, whenGiven } from "../base/config-values.ts";
import { NODE_NAME } from "../base/hostlist.ts";
import { nearest } from "../base/text.ts";
import { parseDuration, parseRate } from "../base/units.ts";
import type { SiteEntry } from "../contracts/site-list.ts";

export const TRACERS = ["traceroute", "tracepath"] as const;
export type Tracer = (typeof TRACERS)[number];

/** What a peer may set for itself. */
export interface LinkSettings {
  /** Infinity: never. */
  readonly bandwidth_every: number;
  readonly min_bandwidth?: number;
  readonly max_rtt?: number;
}

export interface PeerSettings extends Partial<LinkSettings> {
  readonly name: string;
  readonly host?: string;
  readonly iperf3?: number;
}

export interface NetworkSettings extends LinkSettings {
  readonly enabled: boolean;
  readonly peers?: readonly PeerSettings[];
  readonly every: number;
  readonly route_every: number;
  readonly timeout: number;
  readonly transfer_size: number;
  readonly transfer_time: number;
  readonly transfers_taken: number;
  readonly tracer?: Tracer;
  readonly rtt_factor: number;
  readonly bandwidth_factor: number;
  readonly relearn_after: number;
}

const MAX_PEERS = 1000;
const SHORTEST_MS = 100;
// The head's server gives a request 30 s.
const LONGEST_TRANSFER_MS = 20_000;

export function networkSchema(): z.ZodType<NetworkSettings> {
  const upTo = (mostMs: number, most: string) =>
    duration.refine((ms) => ms >= SHORTEST_MS && ms <= mostMs, `expected from 100ms to ${most}`);
  const period = parsedValue("a duration of at least 100ms, or never", (typed) => {
    if (/^(never|off|no|false)$/i.test(typed.trim())) return Number.POSITIVE_INFINITY;
    const ms = parseDuration(typed) ?? 0;
    return ms >= SHORTEST_MS ? ms : undefined;
  });
  const factor = decimal.refine((times) => times > 1, "expected a number above 1").prefault(2);
  const limits = {
    min_bandwidth: parsedValue("a rate such as 800Mbit/s or 100MB/s", parseRate).optional(),
    max_rtt: duration.optional(),
  };
  const peer = z.strictObject({
    name: parsedValue("a name of letters, digits, _ . and -", (typed) => (NODE_NAME.test(typed) ? typed : undefined)),
    host: parsedValue("a host name or address, without a port", (typed) =>
      /^(\w[\w.-]*|[\da-f]*:[\da-f:.]*:[\da-f.]*)$/i.test(typed) ? typed : undefined,
    ).optional(),
    iperf3: parsedValue("the port of an iperf3 server, such as 5201", (typed) =>
      /^[1-9]\d{0,4}$/.test(typed) && Number(typed) <= 65_535 ? Number(typed) : undefined,
    ).optional(),
    bandwidth_every: period.optional(),
    ...limits,
  });
  const keys = z.strictObject({
    enabled: flag.prefault(true),
    peers: listOf(z.preprocess(shortFor("name"), peer))
      .refine((peers) => peers.length <= MAX_PEERS, `expected up to ${MAX_PEERS} peers`)
      .optional(),
    every: upTo(86_400_000, "1d").prefault("1m"),
    bandwidth_every: period.prefault("1h"),
    route_every: period.prefault("1h"),
    timeout: upTo(20_000, "20s").prefault("5s"),
    transfer_size: size.refine((bytes) => bytes >= 2 ** 20 && bytes <= 2 ** 34, "expected 1M to 16G").prefault("64M"),
    transfer_time: upTo(LONGEST_TRANSFER_MS, "20s").prefault("5s"),
    transfers_taken: count.prefault(20),
    tracer: choice(TRACERS).optional(),
    rtt_factor: factor,
    bandwidth_factor: factor,
    relearn_after: period.prefault("7d"),
    ...limits,
  });
  return z.preprocess(shortFor("enabled"), keys);
}

/** A single word stands for the value of one key. */
function shortFor(key: string): (typed: unknown) => unknown {
  return (typed) => (typeof typed === "object" ? typed : { [key]: typed });
}

export const NETWORK_KEYS = { network: whenGiven(networkSchema) };

interface PeerFault {
  readonly path: (string | number)[];
  readonly message: string;
}

/** The peers that are named twice, or that nothing says how to reach. */
export function peerFaults(config: { network?: NetworkSettings; sites?: readonly SiteEntry[] }): PeerFault[] {
  const heads = (config.sites ?? []).filter(({ url }) => url !== undefined).map(({ name }) => name.toLowerCase());
  const seen = new Set<string>();
  return (config.network?.peers ?? []).flatMap(({ name, host }, index) => {
    const path = ["network", "peers", index];
    const key = name.toLowerCase();
    if (seen.has(key)) return { path, message: `two peers are called ${name}` };
    seen.add(key);
    if (host !== undefined || heads.includes(key)) return [];
    const likely = nearest(key, heads);
    const fix = likely === undefined ? "give it the `host` of an iperf3 server" : `did you mean ${likely}?`;
    return { path, message: `${name} is not among the \`sites\` that have a url; ${fix}` };
  });
}

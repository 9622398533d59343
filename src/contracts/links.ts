// The network between sites, as each head measures it towards its peers.

import * as z from "zod";

export const LINK_STATES = ["ok", "degraded", "failed", "unknown"] as const;

const measured = z
  .object({
    latest: z.number(),
    time: z.string().describe("ISO 8601 UTC"),
    forecast: z.number().describe("Of the next measurement"),
    error: z.number().nullable().describe("The mean absolute error of past forecasts; null until there are some"),
    naiveError: z.number().nullable().describe('The same for "as last time"'),
    scored: z.number().describe("How many forecasts those errors are of"),
  })
  .nullable()
  .describe("null until it has been measured");

/** One direction: bandwidth is that of data sent from `from` to `to`. */
export const link = z.object({
  from: z.string(),
  to: z.string(),
  state: z.enum(LINK_STATES),
  message: z.string().describe("Why it is not ok"),
  rttSeconds: measured,
  bytesPerSecond: measured,
  route: z.array(z.string().nullable()).describe("The address of each hop; null for one that does not answer"),
});
export type Link = z.infer<typeof link>;

/** GET /network: this head's links, and those that other sites publish. */
export const networkMap = z.object({
  sites: z.array(z.string()).describe("This site first"),
  links: z.array(link),
});
export type NetworkMap = z.infer<typeof networkMap>;

export function formatRoute(route: Link["route"]): string {
  return route.map((hop) => hop ?? "*").join(" ");
}

/** POST /network/measure and /network/relearn. */
export const peerRequest = z.object({ peer: z.string().min(1).max(128) });

export const measurement = z.object({
  link,
  problems: z.array(z.string()).describe("Why a test gave no result"),
});
export type Measurement = z.infer<typeof measurement>;

const FASTEST_BYTES_PER_SECOND = 1e13;

/** POST /network/transfer: what the receiving head saw. */
export const transferReceipt = z.object({
  bytes: z.number().min(0),
  bytesPerSecond: z.number().min(0).max(FASTEST_BYTES_PER_SECOND).nullable().describe("null if too little arrived"),
});
export type TransferReceipt = z.infer<typeof transferReceipt>;

// One MPI job over several sites: what the broker and each part's runner say on the channel `span`. See docs/span.md.
//
// Both send one JSON document a line. A runner sends its whole PartState when a channel opens and whenever that changes,
// and every command may be repeated. So a broker that has lost a channel, or its memory, opens another and goes on:
//
//     all parts are up       send `plan` to each. The parts then connect to the lead, and run the checks
//     the lead is checked    send `go` to the lead. From here on the job needs no broker
//     any part has failed    send `abort` to the others, or cancel them
//
// Each part records the program's exit code as its own. The program's streams are the lead's.

import * as z from "zod";
import { NODE_NAME } from "../base/hostlist.ts";
import { MPI_FLAVOURS } from "./job-spec.ts";

export const SPAN_LIMITS = { parts: 32, hosts: 512, addresses: 16, lineBytes: 1 << 20 } as const;

const partIndex = z
  .number()
  .int()
  .min(0)
  .max(SPAN_LIMITS.parts - 1);
const siteName = z.string().max(256);
const port = z.number().int().min(1).max(65_535);
const reason = z.string().max(2000);

/** In a part's order, whose `resources` are that part's alone. Ranks are numbered through the parts in order. */
export const spanOrder = z.object({
  index: partIndex.describe("0 is the lead, which has rank 0 and runs mpiexec"),
  parts: z.number().int().min(1).max(SPAN_LIMITS.parts),
  site: siteName.describe("For messages and labels"),
  waitSeconds: z.number().min(1).max(604_800).describe("Once up, it gives up by itself unless the job starts in time"),
});
export type SpanOrder = z.infer<typeof spanOrder>;

export const spanHost = z.object({
  name: z.string().max(256).regex(NODE_NAME),
  ranks: z.number().int().min(1).max(100_000),
  addresses: z.array(z.ipv4()).min(1).max(SPAN_LIMITS.addresses),
  port: port.describe("Where it answers the check of the network"),
});
export type SpanHost = z.infer<typeof spanHost>;

export const mpiBuild = z.object({
  flavour: z.enum(MPI_FLAVOURS),
  version: z.string().max(64),
  device: z.string().max(64).describe("MPICH's, such as ch4:ucx; else empty"),
  processor: z.string().max(64),
});
export type MpiBuild = z.infer<typeof mpiBuild>;

/** What a part that is up tells of itself. It holds a secret: pass it on in `plan`, and neither store nor show it. */
export const spanPart = z.object({
  site: siteName,
  hosts: z.array(spanHost).min(1).max(SPAN_LIMITS.hosts).describe("The runner is on the first"),
  build: mpiBuild,
  contact: z
    .object({ port, key: z.string().regex(/^[0-9a-f]{64}$/) })
    .optional()
    .describe("Of the lead: where the other parts connect, and with what they prove themselves"),
});
export type SpanPart = z.infer<typeof spanPart>;

export const spanFault = z.object({
  /**
   * build, network: these parts cannot work together, though each may with others.
   * lost: they have failed or fallen silent. job: no set of sites would do better. released: `abort`, or `waitSeconds`.
   */
  kind: z.enum(["build", "network", "lost", "job", "released"]),
  parts: z.array(partIndex).max(SPAN_LIMITS.parts),
  message: reason.describe("Also in the reason of the part's record"),
});
export type SpanFault = z.infer<typeof spanFault>;

/** The last two can be missed, since the runner then exits. Its record always tells the end. */
export const partState = z.discriminatedUnion("phase", [
  z.object({ phase: z.literal("preparing") }),
  /** Only the lead is ever `checked`. */
  z.object({ phase: z.enum(["up", "checking", "checked", "running"]), part: spanPart }),
  z.object({ phase: z.literal("ended"), exitCode: z.number().int() }),
  z.object({ phase: z.literal("failed"), fault: spanFault }),
]);
export type PartState = z.infer<typeof partState>;

export const spanCommand = z.discriminatedUnion("kind", [
  /** By index. Only the first counts. */
  z.object({ kind: z.literal("plan"), parts: z.array(spanPart).min(1).max(SPAN_LIMITS.parts) }),
  /** Ignored by all but a lead that is `checked`. */
  z.object({ kind: z.literal("go") }),
  z.object({ kind: z.literal("abort"), reason }),
]);
export type SpanCommand = z.infer<typeof spanCommand>;

// What a job's console says, besides bytes. console-frames.ts has the encoding, and docs/console.md the rules.
//
// The client and the runner talk end to end, by offsets. The broker joins them anew whenever a link has broken, and
// adds what it knows of the job.

import * as z from "zod";
import type { JobState } from "./broker.ts";
import { type JobConsole, MAX_TERMINAL_SIDE } from "./job-spec.ts";

export const CONSOLE_SIGNALS = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"] as const;
export type ConsoleSignal = (typeof CONSOLE_SIGNALS)[number];

/** Opens the reason of an attempt that is not to be retried, since its console has ended it, or its absence has. */
export const ENDED_BY_CONSOLE = "the job's console";

const offset = z.number().int().min(0);
const side = z.number().int().min(1).max(MAX_TERMINAL_SIDE);
const terminalSize = z.object({ rows: side, columns: side });
export type TerminalSize = z.infer<typeof terminalSize>;

/** Answers `link`. Nothing else reaches the runner before it. */
const hello = z.object({
  kind: z.literal("hello"),
  link: z.number().int(),
  client: z.string().min(8).max(64).describe("Random, and the same on each link"),
  output: offset.nullable().describe("The next byte that it wants; null: it is new to this attempt"),
  recall: z.boolean().describe("A new client also wants the last of what others have read"),
  input: offset.describe("The first byte that it will send"),
});
export type Hello = z.infer<typeof hello>;

export const clientMessage = z.discriminatedUnion("kind", [
  hello,
  /** The output before this offset has been shown, and need not be kept. */
  z.object({ kind: z.literal("read"), offset }),
  z.object({ kind: z.literal("end-of-input") }),
  terminalSize.extend({ kind: z.literal("resize") }),
  z.object({ kind: z.literal("signal"), signal: z.enum(CONSOLE_SIGNALS) }),
  z.object({ kind: z.literal("beat") }),
]);
export type ClientMessage = z.infer<typeof clientMessage>;

export const runnerMessage = z.discriminatedUnion("kind", [
  /** Output follows from this offset. */
  z.object({ kind: z.literal("welcome"), output: offset }),
  /** The job has been given the input before this offset. */
  z.object({ kind: z.literal("taken"), offset }),
  z.object({ kind: z.literal("notice"), text: z.string().max(2000) }),
  /** Another client has attached. */
  z.object({ kind: z.literal("replaced") }),
  /** After the last output, once the end is recorded. null: the attempt has failed. */
  z.object({ kind: z.literal("finished"), exitCode: z.number().int().nullable() }),
]);
export type RunnerMessage = z.infer<typeof runnerMessage>;

export interface ConsoleStatus {
  readonly state: JobState;
  /** Why it waits. */
  readonly reason: string | null;
  /** The latest attempt's. */
  readonly attempt: number | null;
  readonly site: string | null;
  readonly hosts: string | null;
  /** The batch job whose slot it shares. */
  readonly guestOf?: string;
  /** With `terminal`, the job's side echoes and ends lines with CRLF, so a client's own terminal must be raw. */
  readonly console: JobConsole;
}

export interface ConsoleEnd {
  readonly state: "done" | "aborted" | "cancelled";
  readonly exitCode: number | null;
  readonly reason: string | null;
}

export type BrokerMessage =
  | Exclude<RunnerMessage, { kind: "finished" }>
  /** First on each connection, and again when it changes. */
  | ({ readonly kind: "status" } & ConsoleStatus)
  /** The way to the attempt's runner is open. `kept`: it is over, and the broker has what nobody had read. */
  | { readonly kind: "link"; readonly link: number; readonly attempt: number; readonly kept: boolean }
  | { readonly kind: "unlinked"; readonly reason: string }
  | ({ readonly kind: "end" } & ConsoleEnd)
  | { readonly kind: "refused"; readonly message: string }
  | { readonly kind: "beat" };

// What a host's runner says to the throttles and to its guest's runner, and how any such message travels: a line of JSON.

import type { Readable, Writable } from "node:stream";
import * as z from "zod";
import { MAX_SHARE_MESSAGE_BYTES } from "../../contracts/share.ts";
import { onLines } from "../lines.ts";

/** Whose processes are whose. */
export const parties = z.object({
  batchFolder: z.string(),
  guestFolder: z.string().nullable(),
  /** On the first host only. They are never stopped. */
  runners: z.object({ batch: z.number(), guest: z.number().nullable() }).nullable(),
});
export type Parties = z.infer<typeof parties>;

export const toThrottle = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("begin"), parties, performanceLoss: z.number(), memoryLimit: z.number().nullable() }),
  /** Whether the guest is busy on any host. */
  z.object({ kind: z.literal("demand"), isBusy: z.boolean() }),
  /** Everything runs freely from now on. At the end of its input, a throttle also kills what is left of the guest. */
  z.object({ kind: z.literal("rest") }),
  /** In place of `begin`, after a throttle has died. */
  z.object({ kind: z.literal("mend"), parties }),
]);
export type ToThrottle = z.infer<typeof toThrottle>;

export const fromThrottle = z.discriminatedUnion("kind", [
  /** On a change, and each second. */
  z.object({ kind: z.literal("demand"), isBusy: z.boolean() }),
  /** It has killed the guest's processes on its host. */
  z.object({ kind: z.literal("short-of-memory"), detail: z.string() }),
]);
export type FromThrottle = z.infer<typeof fromThrottle>;

export const toGuest = z.object({ kind: z.enum(["warn", "stop"]), text: z.string() });
export type ToGuest = z.infer<typeof toGuest>;

export function say<Message>(stream: Writable | null | undefined, message: Message): void {
  if (stream?.writable) stream.write(`${JSON.stringify(message)}\n`);
}

/** Skips other lines, such as a login's greeting or a newer broker's message. One that is too long closes the stream. */
export function listen<Message>(stream: Readable, schema: z.ZodType<Message>, hear: (message: Message) => void): void {
  onLines(stream, MAX_SHARE_MESSAGE_BYTES, (line) => {
    const message = schema.safeParse(jsonIn(line));
    if (message.success) hear(message.data);
  });
}

function jsonIn(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

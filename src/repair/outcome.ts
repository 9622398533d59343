// What came of an action, and how it is told.

import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { NewEvent, Severity } from "../contracts/events.ts";

/**
 * `noVerdict`: a verification job was not run to its end, for a cause that says nothing about the node.
 * `stillFails`: a trial found the fault that the node is out for, which is for its ladder to deal with.
 */
export type Outcome =
  | { readonly ok: true; readonly note?: string }
  | { readonly ok: false; readonly cause: string; readonly noVerdict?: boolean; readonly stillFails?: boolean };

/** Never rejects. Text that the work gives becomes the note. */
export async function outcomeOf(work: () => Promise<unknown>): Promise<Outcome> {
  try {
    const result = await work();
    return { ok: true, note: typeof result === "string" ? oneLine(result) : undefined };
  } catch (error) {
    return { ok: false, cause: oneLine(messageOf(error), 1000) };
  }
}

export function event(type: string, severity: Severity, message: string, check?: string): NewEvent[] {
  return [{ type: `repair.${type}`, severity, message, check }];
}

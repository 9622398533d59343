// `report: on-change`: what a plugin last sent, so that the same need not be sent again.

import { type Envelope, isWithin } from "../contracts/envelope.ts";
import { inSameSpan } from "./pace.ts";

// The head forgets a reading after ten minutes at the soonest.
const REPEAT_MS = 300_000;
const MAX_REMEMBERED = 50_000;
// These describe a state. An event is news each time.
const STATES = ["metric", "fact", "custom"];

export class Repeats {
  private readonly sent = new Map<string, { readonly text: string; readonly time: number }>();

  /** If it is, it counts as sent. */
  isNews({ type, time, payload }: Envelope): boolean {
    if (!STATES.some((family) => isWithin(type, family))) return true;
    // A plugin on the head may describe each node under one type.
    const key = `${type} ${(payload as { node?: unknown } | null)?.node}`;
    const text = JSON.stringify(payload);
    const last = this.sent.get(key);
    if (last?.text === text && inSameSpan(time, last.time, REPEAT_MS)) return false;
    if (this.sent.size >= MAX_REMEMBERED) this.sent.clear();
    this.sent.set(key, { text, time });
    return true;
  }

  forget(): void {
    this.sent.clear();
  }
}

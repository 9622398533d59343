// Lets each caller have only so many requests under way. The others wait their turn, and delay nobody else.

import type { Writable } from "node:stream";
import { HttpError } from "./app.ts";

/** For calls that may each be a porter's process. */
export const PORTER_CALLS = { atOnce: 16, waiting: 256 } as const;

interface Line {
  /** How to start each request, oldest first. */
  readonly waiting: Set<() => void>;
  running: number;
}

export class CallQueue {
  private readonly lines = new Map<string, Line>();

  constructor(private readonly limits: { readonly atOnce: number; readonly waiting: number }) {}

  /** The turn lasts until the work is over and the response has closed, so that hanging up frees no place. */
  async run<T>(caller: string, response: Writable, work: () => Promise<T>): Promise<T> {
    const gone = new HttpError(400, "the request was given up");
    if (response.destroyed) throw gone;
    const line = this.lines.get(caller) ?? { waiting: new Set(), running: 0 };
    if (line.waiting.size >= this.limits.waiting) throw new HttpError(429, "you have too many requests under way");
    this.lines.set(caller, line);
    const closed = new Promise((resolve) => response.once("close", resolve));
    if (line.running < this.limits.atOnce) line.running += 1;
    else {
      await new Promise<void>((start, refuse) => {
        line.waiting.add(start);
        void closed.then(() => line.waiting.delete(start) && refuse(gone));
      });
    }
    try {
      return await work();
    } finally {
      void closed.then(() => this.passOn(caller, line));
    }
  }

  private passOn(caller: string, line: Line): void {
    const [next] = line.waiting;
    if (next) {
      line.waiting.delete(next);
      next();
    } else if (--line.running === 0) {
      this.lines.delete(caller);
    }
  }
}

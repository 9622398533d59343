// Lets each caller have only so many requests under way. The others wait their turn, and delay nobody else.

import type { Writable } from "node:stream";
import { HttpError } from "./app.ts";

export class CallQueue {
  /** For each caller, how to start each request, oldest first. The first `atOnce` have been started. */
  private readonly lines = new Map<string, (() => void)[]>();

  constructor(private readonly limits: { readonly atOnce: number; readonly waiting: number }) {}

  /** Resolves when it is this request's turn, which lasts until its response closes. */
  enter(caller: string, response: Writable): Promise<void> {
    const { atOnce, waiting } = this.limits;
    const line = this.lines.get(caller) ?? [];
    return new Promise((start, refuse) => {
      const gone = new HttpError(400, "the request was given up");
      if (response.destroyed) return refuse(gone);
      if (line.length >= atOnce + waiting) return refuse(new HttpError(429, "you have too many requests under way"));
      this.lines.set(caller, line);
      if (line.push(start) <= atOnce) start();
      response.once("close", () => {
        refuse(gone);
        line.splice(line.indexOf(start), 1);
        line[atOnce - 1]?.();
        if (line.length === 0) this.lines.delete(caller);
      });
    });
  }
}

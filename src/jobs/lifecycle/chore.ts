// Work that is done for each of a set of ids, a few at a time, and tried again after a growing pause until it succeeds.

import type { Clock, Timer } from "../../base/clock.ts";

const LONGEST_PAUSE_MS = 60_000;

/** 1 s after the first failure, and twice as long after each further one. */
export function pauseAfter(failures: number): number {
  return Math.min(500 * 2 ** failures, LONGEST_PAUSE_MS);
}

export interface ChoreOptions {
  readonly atOnce: number;
  readonly idsACall: number;
  /** While this is false nothing is begun. Call `resume` when it turns true. */
  readonly mayRun: () => boolean;
  /** A call takes no further id that would bring it beyond `most`. */
  readonly weight?: { readonly of: (id: string) => number; readonly most: number };
  readonly run: (ids: string[], failuresOf: (id: string) => number) => Promise<void>;
  readonly onFailure: (error: unknown) => void;
}

export class Chore {
  /** Every id that is wanted, with how often it has failed. */
  private readonly failures = new Map<string, number>();
  private readonly ready = new Set<string>();
  private readonly timers = new Set<Timer>();
  private running = 0;
  private isResuming = false;

  constructor(
    private readonly clock: Clock,
    private readonly options: ChoreOptions,
  ) {}

  ids(): string[] {
    return [...this.failures.keys()];
  }

  get size(): number {
    return this.failures.size;
  }

  get hasOnlyFailed(): boolean {
    return [...this.failures.values()].every((failures) => failures > 0);
  }

  add(id: string): void {
    if (this.failures.has(id)) return;
    this.failures.set(id, 0);
    this.ready.add(id);
    this.resume();
  }

  delete(id: string): void {
    this.failures.delete(id);
    this.ready.delete(id);
  }

  /** Not at once, so that the ids of one commit share a call. */
  resume(): void {
    if (this.isResuming) return;
    this.isResuming = true;
    queueMicrotask(() => {
      this.isResuming = false;
      while (this.running < this.options.atOnce && this.ready.size > 0 && this.options.mayRun()) void this.runNext();
    });
  }

  close(): void {
    this.failures.clear();
    this.ready.clear();
    for (const timer of this.timers) timer.cancel();
  }

  private async runNext(): Promise<void> {
    const ids: string[] = [];
    const { weight } = this.options;
    let weighed = 0;
    for (const id of this.ready) {
      weighed += weight?.of(id) ?? 0;
      if (weight && ids.length > 0 && weighed > weight.most) break;
      this.ready.delete(id);
      if (ids.push(id) === this.options.idsACall) break;
    }
    const failuresOf = (id: string): number => this.failures.get(id) ?? 0;
    this.running += 1;
    await this.options.run(ids, failuresOf).catch(this.options.onFailure);
    this.running -= 1;
    this.retry(ids);
    this.resume();
  }

  /** Work that succeeds has had its ids deleted. */
  private retry(ids: readonly string[]): void {
    const undone = ids.filter((id) => this.failures.has(id));
    if (undone.length === 0) return;
    for (const id of undone) this.failures.set(id, (this.failures.get(id) ?? 0) + 1);
    const failures = Math.min(...undone.map((id) => this.failures.get(id) ?? 0));
    const timer = this.clock.after(pauseAfter(failures), () => {
      this.timers.delete(timer);
      for (const id of undone) if (this.failures.has(id)) this.ready.add(id);
      this.resume();
    });
    this.timers.add(timer);
  }
}

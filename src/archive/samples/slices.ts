// Long work is done in slices, since the same thread heals nodes.

import { setImmediate } from "node:timers/promises";

/** Some milliseconds' worth. Work is counted and not timed, so that a simulation runs the same each time. */
const NUMBERS_A_SLICE = 200_000;
const NUMBERS_A_SERIES = 50;

export class Slices {
  private done = 0;

  /** Counts a series of so many numbers. If this is true, `rest` is due. */
  isSpentAfter(numbers: number): boolean {
    this.done += NUMBERS_A_SERIES + numbers;
    return this.done >= NUMBERS_A_SLICE;
  }

  rest(): Promise<void> {
    this.done = 0;
    return setImmediate();
  }
}

// One test at a time on this head, whether it sends or receives: two would each measure the other.

import { Turns } from "../base/turns.ts";

export class TestSlot {
  private readonly turns = new Turns();
  private holders = 0;

  /** Also while a test only waits, so that visitors cannot keep the head from its own. */
  get isTaken(): boolean {
    return this.holders > 0;
  }

  take<T>(test: () => Promise<T>): Promise<T> {
    this.holders += 1;
    return this.turns.take(test).finally(() => {
      this.holders -= 1;
    });
  }
}

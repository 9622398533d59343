// Splits many rows over statements, each well within both databases' limits on parameters.

import { setImmediate as yieldToOthers } from "node:timers/promises";

const ROWS_A_STATEMENT = 500;

export function* inBatches<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += ROWS_A_STATEMENT) {
    yield items.slice(start, start + ROWS_A_STATEMENT);
  }
}

/** The same, with a turn of the event loop between two. SQLite answers at once, so to await it lets nothing else run. */
export async function* inPacedBatches<Item>(items: readonly Item[]): AsyncGenerator<Item[]> {
  let isFirst = true;
  for (const batch of inBatches(items)) {
    if (!isFirst) await yieldToOthers();
    isFirst = false;
    yield batch;
  }
}

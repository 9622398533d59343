// How a capability records what happened without knowing the archive.

import type { NewEvent } from "../contracts/events.ts";
import type { Store } from "./store.ts";

export interface EventWriter {
  /**
   * Stores the events, and makes `change` in the same transaction: both survive a crash, or neither.
   * Others may share it. If one of them fails, `change` is called again, so it should touch only the store.
   */
  commit(events: readonly NewEvent[], change?: (transaction: Store) => Promise<void>): Promise<void>;
  /** For an event that nothing depends on. A failure to store it is logged. */
  record(event: NewEvent): void;
}

// What the daemons have in common.

import type { Clock } from "../base/clock.ts";
import type { Closers } from "../base/closers.ts";
import type { Log } from "../base/log.ts";

export interface DaemonContext {
  readonly home: string;
  /** The value of --config. */
  readonly configFile: string | undefined;
  readonly clock: Clock;
  readonly log: Log;
  /** Whatever opens is added here. */
  readonly closers: Closers;
  /** Aborted once the daemon has been asked to stop. */
  readonly stopping: AbortSignal;
  /** Stops the daemon as having failed. */
  readonly giveUp?: (cause: string) => void;
}

export interface Daemon {
  /** Printed once it serves. The first holds the word "ready". */
  readonly readyLines: readonly string[];
  /** Throws, and changes nothing, if the configuration is wrong. */
  reload(): void;
}

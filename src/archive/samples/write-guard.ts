// What happens when the archive cannot write: it tries again, then stops with an alert, and resumes by itself.

import { sql } from "kysely";
import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { plural } from "../../base/text.ts";
import { formatDuration, formatSize } from "../../base/units.ts";
import { diskRoom, isDiskFull } from "../../store/disk.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { ArchiveSettings } from "./settings.ts";

const RETRY_MS = 1000;
const RETRY_WHEN_STOPPED_MS = 10_000;
const PATIENCE_MS = 300_000;
const LEAST_RESERVE = 8 << 20;
const GREATEST_RESERVE = 512 << 20;
/** It resumes only with this much more than the reserve, so that it does not stop again at once. */
const RESUME_FACTOR = 1.25;

class NoRoomError extends Error {}

export interface WriteGuardOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly log: Log;
  settings(): ArchiveSettings;
  /** Does whatever has been left undone. */
  retry(): Promise<void>;
  /** Nobody may wait for a write any longer. */
  onStop(): void;
}

export class WriteGuard {
  /** While this is so, only `retry` makes chunks. */
  isFailing = false;
  /** While this is so, samples are dropped. */
  isStopped = false;
  private failingSince = 0;
  private dropped = 0;
  private timer: Timer | undefined;
  private isClosed = false;

  constructor(private readonly options: WriteGuardOptions) {}

  /** Throws if the archive is about to take the room that repairs need for their records. */
  async checkRoom(): Promise<void> {
    const { store, settings } = this.options;
    const room = diskRoom(store);
    if (!room) return;
    const { freeBytes, totalBytes } = room;
    const usual = Math.min(Math.max(totalBytes / 10, LEAST_RESERVE), GREATEST_RESERVE, totalBytes / 2);
    const reserve = settings().leave_free ?? usual;
    const needed = this.isStopped ? RESUME_FACTOR * reserve : reserve;
    if (freeBytes >= needed) return;
    // What retention has freed stays within the file. The write-ahead log cannot use that.
    if (freeBytes >= needed / 2 && freeBytes + (await reusableBytes(store)) >= needed) return;
    throw new NoRoomError(`${formatSize(freeBytes)} are free, and the archive leaves ${formatSize(reserve)}`);
  }

  failed(error: unknown): void {
    const { clock, log } = this.options;
    if (!this.isFailing) {
      this.isFailing = true;
      this.failingSince = clock.monotonic();
      log.warn(`the archive cannot write: ${messageOf(error)}`);
    }
    if (error instanceof NoRoomError || isDiskFull(error)) {
      this.stop(`the store's disk is full (${messageOf(error)})`);
    } else if (clock.monotonic() - this.failingSince >= PATIENCE_MS) {
      this.stop(`the store has failed for ${formatDuration(PATIENCE_MS)} (${messageOf(error)})`);
    }
    this.retryLater();
  }

  stop(cause: string): void {
    if (this.isStopped) return;
    this.isStopped = true;
    this.isFailing = true;
    const message = `samples are not being archived: ${cause}`;
    this.options.log.error(message);
    this.options.events.record({ type: "archive.stopped", severity: "critical", message });
    this.options.onStop();
    this.retryLater();
  }

  drop(samples: number): void {
    this.dropped += samples;
  }

  close(): void {
    this.isClosed = true;
    this.timer?.cancel();
  }

  private retryLater(): void {
    if (this.isClosed) return;
    this.timer ??= this.options.clock.after(this.isStopped ? RETRY_WHEN_STOPPED_MS : RETRY_MS, async () => {
      try {
        await this.options.retry();
        this.timer = undefined;
        this.recovered();
      } catch (error) {
        this.timer = undefined;
        this.failed(error);
      }
    });
  }

  private recovered(): void {
    const message = `samples are archived again, after a loss of ${plural(this.dropped, "sample")}`;
    if (this.isStopped) this.options.events.record({ type: "archive.resumed", severity: "info", message });
    this.options.log.info(this.isStopped ? message : "the archive writes again");
    this.isFailing = false;
    this.isStopped = false;
    this.dropped = 0;
  }
}

/** For SQLite, which alone tells its room. The first of its free pages are the store's own reserve. */
async function reusableBytes(store: Store): Promise<number> {
  const query = sql<{ bytes: number }>`
    select freelist_count * page_size as bytes from pragma_freelist_count, pragma_page_size`;
  return Math.max(((await query.execute(store)).rows[0]?.bytes ?? 0) - LEAST_RESERVE, 0);
}

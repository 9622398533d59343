// Frames that the bus has not acknowledged, one file each, within a bound. When it is full, old samples go first.
// A sick node's disk may be full or read-only just when it matters, so a frame that cannot be written waits in memory.

import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { writeFileAtomic } from "../base/files.ts";
import { isWorthLogging, type Log } from "../base/log.ts";

type Kind = "event" | "sample";

export interface SpoolEntry {
  readonly kind: Kind;
  readonly path: string;
  readonly bytes: number;
  readonly inMemory?: Uint8Array;
}

const BLOCK_BYTES = 4096;
const MAX_MEMORY_BYTES = 2 << 20;
const FILE_NAME = /^(\d{12})\.(event|sample)$/;

export class Spool {
  /** Frames given up to stay within the bound. */
  evicted = 0;
  private readonly queues: Record<Kind, Set<SpoolEntry>> = { event: new Set(), sample: new Set() };
  private bytes = 0;
  private memoryBytes = 0;
  private counter = 0;
  private diskFault: string | undefined;

  constructor(
    private readonly dir: string,
    private readonly maxBytes: number,
    private readonly log: Log,
  ) {
    this.onDisk(() => this.load());
  }

  add(frame: Uint8Array, kind: Kind): SpoolEntry {
    const path = join(this.dir, `${String(++this.counter).padStart(12, "0")}.${kind}`);
    const written = this.onDisk(() => {
      if (kind === "event") writeFileAtomic(path, frame);
      else writeFileSync(path, frame, { mode: 0o600 });
    });
    if (!written) removeQuietly(path);
    const entry: SpoolEntry = { kind, path, bytes: inBlocks(frame.length), inMemory: written ? undefined : frame };
    this.track(entry);
    this.evict();
    return entry;
  }

  /** Events first, then samples; each oldest first. */
  entries(): SpoolEntry[] {
    return [...this.queues.event, ...this.queues.sample];
  }

  /** Undefined if the entry is gone. */
  read(entry: SpoolEntry): Uint8Array | undefined {
    if (!this.queues[entry.kind].has(entry)) return undefined;
    try {
      return entry.inMemory ?? readFileSync(entry.path);
    } catch (error) {
      this.log.warn(`a spooled frame is lost: ${messageOf(error)}`);
      this.remove(entry);
      return undefined;
    }
  }

  remove(entry: SpoolEntry): void {
    if (!this.queues[entry.kind].delete(entry)) return;
    this.bytes -= entry.bytes;
    if (entry.inMemory) this.memoryBytes -= entry.bytes;
    else removeQuietly(entry.path);
  }

  private load(): void {
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.dir).sort()) {
      const path = join(this.dir, name);
      const [, number, kind] = FILE_NAME.exec(name) ?? [];
      if (name.endsWith(".tmp")) removeQuietly(path);
      if (kind !== "event" && kind !== "sample") continue;
      this.counter = Number(number);
      this.track({ kind, path, bytes: inBlocks(statSync(path).size) });
    }
    this.evict();
  }

  private track(entry: SpoolEntry): void {
    this.queues[entry.kind].add(entry);
    this.bytes += entry.bytes;
    if (entry.inMemory) this.memoryBytes += entry.bytes;
  }

  private evict(): void {
    for (const queue of [this.queues.sample, this.queues.event]) {
      for (const entry of queue) {
        const overall = this.bytes > this.maxBytes;
        if (!overall && this.memoryBytes <= MAX_MEMORY_BYTES) return;
        if (!overall && !entry.inMemory) continue;
        this.remove(entry);
        this.evicted += 1;
        if (isWorthLogging(this.evicted)) this.log.warn(`the spool is full; ${this.evicted} frames given up`);
      }
    }
  }

  private onDisk(work: () => void): boolean {
    try {
      work();
      this.diskFault = undefined;
      return true;
    } catch (error) {
      if (this.diskFault === undefined) this.log.warn(`spooling to memory instead of ${this.dir}: ${messageOf(error)}`);
      this.diskFault = messageOf(error);
      return false;
    }
  }
}

function inBlocks(bytes: number): number {
  return Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;
}

function removeQuietly(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch {
    // A read-only disk keeps the file; the head drops the duplicate.
  }
}

// The jobs that wait or run on the local machine, in the order in which they came. One process changes it at a time.

import { mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import * as z from "zod";
import { codeOf } from "../../../base/errors.ts";
import { writeFileAtomic } from "../../../base/files.ts";
import { readJsonFile } from "../../../base/json-file.ts";

const entries = z.array(
  z.object({
    id: z.string(),
    cpus: z.number(),
    startedAt: z.number().nullable(),
    after: z.array(z.string()).optional(),
  }),
);
export type QueueEntry = z.infer<typeof entries>[number];

const RETRY_MS = 10;
/** It is held for some milliseconds; after this long its holder is taken to be dead. */
const ABANDONED_AFTER_MS = 10_000;

export class LocalQueue {
  private readonly file: string;
  private readonly lock: string;

  constructor(folder: string) {
    this.file = join(folder, "local-queue.json");
    this.lock = join(folder, "local-queue.lock");
  }

  read(): QueueEntry[] {
    return readJsonFile(this.file, entries) ?? [];
  }

  async change(edit: (queue: readonly QueueEntry[]) => Promise<QueueEntry[]>): Promise<QueueEntry[]> {
    while (!this.tryLock()) await pause(RETRY_MS);
    try {
      const before = this.read();
      const after = await edit(before);
      const text = JSON.stringify(after);
      if (text !== JSON.stringify(before)) writeFileAtomic(this.file, text);
      return after;
    } finally {
      rmSync(this.lock, { recursive: true, force: true });
    }
  }

  private tryLock(): boolean {
    try {
      mkdirSync(this.lock);
      return true;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    const held = statSync(this.lock, { throwIfNoEntry: false });
    if (held && Math.abs(Date.now() - held.mtimeMs) > ABANDONED_AFTER_MS) {
      rmSync(this.lock, { recursive: true, force: true });
    }
    return false;
  }
}

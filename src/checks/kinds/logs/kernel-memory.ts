// What a kernel-log check keeps over a restart of the agent. It is of no use after a reboot.

import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { readJsonFile } from "../../../base/json-file.ts";
import type { NotedLine } from "../../../sensors/logs/log-faults.ts";

export interface KernelMemory {
  readonly bootId: string;
  /** The sequence number of the last line that has had its event. */
  readonly reported: number;
  /** Of the last line that a person has cleared. */
  readonly cleared: number;
  /** Those behind its faults, which the kernel may since have overwritten. */
  readonly lines: readonly NotedLine[];
}

export function recall(path: string, bootId: string): KernelMemory | undefined {
  const schema = z.object({
    bootId: z.literal(bootId),
    reported: z.number(),
    cleared: z.number(),
    lines: z.array(z.object({ sequence: z.number(), atMs: z.number(), text: z.string() })),
  });
  try {
    return readJsonFile(path, schema);
  } catch {
    // Of another boot, or damaged: the log itself is then all that there is.
    return undefined;
  }
}

/** False if it failed. It does not sync: the disk may be what is failing, and the page cache lasts as long as a boot. */
export function remember(path: string, memory: KernelMemory): boolean {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.tmp`, JSON.stringify(memory), { mode: 0o600 });
    renameSync(`${path}.tmp`, path);
    return true;
  } catch {
    return false;
  }
}

// Files under /proc and /sys, kept open and read into one buffer. An absent file is undefined, not an error.

import { closeSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { codeOf } from "../../base/errors.ts";

// A kernel booted with psi=0 has the pressure files, and refuses to read them.
const ABSENT = new Set(["ENOENT", "ENOTDIR", "ENODEV", "ENOTSUP", "EOPNOTSUPP"]);
const LOOK_AGAIN_MS = 60_000;
const MAX_FILE_BYTES = 64 << 20;

export class KernelFiles {
  private readonly descriptors = new Map<string, number>();
  private readonly absentUntil = new Map<string, number>();
  private buffer = Buffer.allocUnsafeSlow(32_768);

  constructor(
    private readonly root: string,
    private readonly clock: Clock,
  ) {}

  /** A file that the kernel writes in one piece, such as proc/meminfo. */
  read(path: string): string | undefined {
    return this.load(path, false);
  }

  /** A file that the kernel hands over a page of rows at a time, such as proc/diskstats. */
  readTable(path: string): string | undefined {
    return this.load(path, true);
  }

  close(): void {
    for (const path of this.descriptors.keys()) this.release(path);
  }

  private load(path: string, paged: boolean): string | undefined {
    try {
      const descriptor = this.descriptors.get(path) ?? this.open(path);
      if (descriptor === undefined) return undefined;
      let length = 0;
      for (;;) {
        const got = readSync(descriptor, this.buffer, length, this.buffer.length - length, length);
        length += got;
        if (length === this.buffer.length) this.grow(path);
        else if (got === 0 || !paged) return this.buffer.toString("utf8", 0, length);
      }
    } catch (error) {
      this.release(path);
      if (!ABSENT.has(codeOf(error) ?? "")) throw error;
      this.absentUntil.set(path, this.clock.monotonic() + LOOK_AGAIN_MS);
      return undefined;
    }
  }

  private open(path: string): number | undefined {
    if (this.clock.monotonic() < (this.absentUntil.get(path) ?? 0)) return undefined;
    const descriptor = openSync(join(this.root, path), "r");
    this.descriptors.set(path, descriptor);
    return descriptor;
  }

  private grow(path: string): void {
    if (this.buffer.length >= MAX_FILE_BYTES) throw new Error(`${join(this.root, path)} is larger than 64 MiB`);
    this.buffer = Buffer.concat([this.buffer], this.buffer.length * 2);
  }

  private release(path: string): void {
    const descriptor = this.descriptors.get(path);
    this.descriptors.delete(path);
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

// Looks at the tailed files each second, and keeps their positions on disk.

import * as z from "zod";
import type { Clock, Timer } from "../../../base/clock.ts";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { writeFileAtomic } from "../../../base/files.ts";
import { readJsonFile } from "../../../base/json-file.ts";
import { FileTail, type TailPosition, tailPosition } from "./file-tail.ts";

const POLL_MS = 1000;
const SAVE_MS = 60_000;
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it does not exist",
  EACCES: "the head's account may not read it",
};

export class TailedFiles {
  private readonly tails: readonly FileTail[];
  private readonly problems = new Map<string, string>();
  private timer: Timer | undefined;
  private saved = "{}";
  private saveAt = 0;

  /** `take` gives true for a line that had an effect, which must not be read again after a crash. */
  constructor(
    paths: readonly string[],
    private readonly positionsPath: string,
    private readonly clock: Clock,
    private readonly take: (line: string) => boolean,
  ) {
    const positions = readPositions(positionsPath);
    this.tails = [...new Set(paths)].map((path) => new FileTail(path, positions[path]));
    // Not at once: the head is still starting.
    if (paths.length > 0) this.timer = clock.after(0, () => this.poll());
  }

  get faults(): string[] {
    return [...this.problems.values()];
  }

  close(): void {
    this.timer?.cancel();
    for (const tail of this.tails) tail.close();
    this.save();
  }

  /** A slice of each file at a time, so that a backlog does not hold up the head. */
  private poll(): void {
    let more = false;
    for (const tail of this.tails) {
      try {
        const lines = tail.read();
        this.problems.delete(tail.path);
        more ||= lines !== undefined;
        for (const line of lines ?? []) {
          if (this.take(line)) this.saveAt = 0;
        }
      } catch (error) {
        tail.close();
        this.problems.set(tail.path, `cannot read ${tail.path}: ${CAUSES[codeOf(error) ?? ""] ?? messageOf(error)}`);
      }
    }
    if (this.clock.monotonic() >= this.saveAt) this.save();
    this.timer = this.clock.after(more ? 0 : POLL_MS, () => this.poll());
  }

  private save(): void {
    this.saveAt = this.clock.monotonic() + SAVE_MS;
    const positions = JSON.stringify(Object.fromEntries(this.tails.map(({ path, position }) => [path, position])));
    if (positions === this.saved) return;
    try {
      writeFileAtomic(this.positionsPath, positions);
      this.saved = positions;
      this.problems.delete(this.positionsPath);
    } catch (error) {
      this.problems.set(this.positionsPath, `cannot write ${this.positionsPath}: ${messageOf(error)}`);
    }
  }
}

function readPositions(path: string): Readonly<Record<string, TailPosition>> {
  try {
    return readJsonFile(path, z.record(z.string(), tailPosition)) ?? {};
  } catch {
    // Damaged: each file is then followed from its end.
    return {};
  }
}

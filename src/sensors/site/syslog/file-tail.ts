// Follows one log file through rotation and truncation, and can go on from where an earlier process stopped.

import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { codeOf } from "../../../base/errors.ts";
import { MAX_LINE } from "../../logs/line-splitter.ts";

export const tailPosition = z.object({
  inode: z.string(),
  offset: z.number().int().min(0),
  /** A digest of the bytes before the offset. It tells a file that was emptied and has grown again. */
  mark: z.string(),
});
export type TailPosition = z.infer<typeof tailPosition>;

const SLICE_BYTES = 256 << 10;
const MARK_BYTES = 256;
const LINE_FEED = 10;
const NO_FILE: TailPosition = { inode: "", offset: 0, mark: "" };

export class FileTail {
  private file: number | undefined;

  /** Without a position it begins at the file's end. */
  constructor(
    readonly path: string,
    public position: TailPosition | undefined,
  ) {}

  /** Some of the new lines; undefined once there are no more. Throws if the file cannot be read. */
  read(): string[] | undefined {
    this.file ??= this.open();
    const file = this.file;
    const { offset: before, mark } = this.position ?? NO_FILE;
    const offset = markOf(file, before) === mark ? before : 0;
    // Asked before reading, so that the old file's last lines are not missed.
    const hasSuccessor = this.hasSuccessor(file);
    const bytes = bytesAt(file, offset, SLICE_BYTES);
    const replaced = hasSuccessor && bytes.length < SLICE_BYTES;
    // A line that is still being written waits, unless it fills the slice or nothing will be added.
    const whole = bytes.lastIndexOf(LINE_FEED) + 1;
    const used = replaced || (whole === 0 && bytes.length === SLICE_BYTES) ? bytes.length : whole;
    if (replaced) {
      this.close();
      this.position = NO_FILE;
    } else if (used > 0 || offset !== before) {
      this.position = positionIn(file, offset + used);
    }
    if (used === 0 && !replaced) return undefined;
    const lines = bytes.toString("utf8", 0, used).split("\n");
    return lines.filter((line) => line !== "").map((line) => line.slice(0, MAX_LINE));
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }

  private open(): number {
    let file: number;
    try {
      file = openSync(this.rotatedPath() ?? this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    } catch (error) {
      // All of a file that appears later is new.
      if (codeOf(error) === "ENOENT") this.position ??= NO_FILE;
      throw error;
    }
    const status = fstatSync(file, { bigint: true });
    if (!status.isFile()) {
      closeSync(file);
      throw new Error("it is not a plain file");
    }
    if (this.position === undefined) this.position = positionIn(file, Number(status.size));
    else if (this.position.inode !== String(status.ino)) this.position = positionIn(file, 0);
    return file;
  }

  /** Where the half-read file is now, if it was renamed while nobody was following it. */
  private rotatedPath(): string | undefined {
    const inode = this.position?.inode;
    if (!inode || inodeAt(this.path) === inode) return undefined;
    const folder = dirname(this.path);
    const names = readdirSync(folder).filter((name) => name.startsWith(basename(this.path)));
    return names.map((name) => join(folder, name)).find((path) => inodeAt(path) === inode);
  }

  /** The writer goes on in the renamed file until it is told, so an empty successor does not count yet. */
  private hasSuccessor(file: number): boolean {
    const successor = statSync(this.path, { bigint: true, throwIfNoEntry: false });
    return successor !== undefined && successor.size > 0 && successor.ino !== fstatSync(file, { bigint: true }).ino;
  }
}

function inodeAt(path: string): string | undefined {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino.toString();
}

function bytesAt(file: number, offset: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(Math.min(length, Math.max(fstatSync(file).size - offset, 0)));
  return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, offset));
}

function markOf(file: number, offset: number): string {
  const length = Math.min(offset, MARK_BYTES);
  return createHash("sha256")
    .update(bytesAt(file, offset - length, length))
    .digest("base64url");
}

function positionIn(file: number, offset: number): TailPosition {
  return { inode: String(fstatSync(file, { bigint: true }).ino), offset, mark: markOf(file, offset) };
}

// Reads /dev/kmsg: all that it holds, without waiting, or each line as it comes.

import { spawn } from "node:child_process";
import { closeSync, constants, fstatSync, openSync, readSync, statSync } from "node:fs";
import { codeOf } from "../../base/errors.ts";
import { LineSplitter, MAX_LINE } from "./line-splitter.ts";

export interface KernelRecord {
  readonly sequence: number;
  /** Since the boot. */
  readonly atMs: number;
  readonly text: string;
}

const RECORD = /^\d+,(\d+),(\d+),[^;]*;/;
const CHUNK_BYTES = 1 << 16;
// The largest ring that a kernel is built with. A flood must not keep the reader here for ever.
const MAX_BYTES = 32 << 20;

/** The kernel escapes line breaks, so text within a record cannot begin another. */
export function parseRecord(line: string): KernelRecord | undefined {
  const match = RECORD.exec(line);
  if (!match) return undefined;
  const text = line.slice(match[0].length).trimEnd();
  return {
    sequence: Number(match[1]),
    atMs: Number(match[2]) / 1000,
    text: text.includes("\\x") ? text.replace(/\\x0[9a]/g, " ") : text,
  };
}

/** Passes the records whose text begins as one of these patterns says. It is far cheaper than parsing each. */
export function recordSieve(beginnings: readonly string[]): RegExp {
  return new RegExp(`^[^;]*;(?:${beginnings.join("|")})`);
}

export function recordsAmong(lines: readonly string[], sieve: RegExp): KernelRecord[] {
  return lines.filter((line) => sieve.test(line)).flatMap((line) => parseRecord(line) ?? []);
}

/** The sequence numbers of the first and the last record. */
export function spanOf(lines: readonly string[]): { first: number; last: number } | undefined {
  const isRecord = (line: string): boolean => RECORD.test(line);
  const first = parseRecord(lines.find(isRecord) ?? "");
  const last = parseRecord(lines.findLast(isRecord) ?? "");
  return first && last && { first: first.sequence, last: last.sequence };
}

/** False for a device that only stands in for the log, as /dev/null does in some containers. */
export function readKmsg(path: string, take: (lines: readonly string[]) => void): boolean {
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const splitter = new LineSplitter();
    let filled = 0;
    let got: number | undefined;
    for (let total = 0; total < MAX_BYTES; total += got) {
      got = readWaiting(file, buffer, filled);
      if (!got) break;
      filled += got;
      if (CHUNK_BYTES - filled >= MAX_LINE) continue;
      take(splitter.push(buffer.toString("utf8", 0, filled)));
      filled = 0;
    }
    take([...splitter.push(buffer.toString("utf8", 0, filled)), ...splitter.end()]);
    return got !== 0 || !fstatSync(file).isCharacterDevice();
  } finally {
    closeSync(file);
  }
}

/** Undefined when nothing waits. */
function readWaiting(file: number, buffer: Buffer, offset: number): number | undefined {
  for (;;) {
    try {
      return readSync(file, buffer, offset, buffer.length - offset, null);
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return undefined;
      // EPIPE: the record was overwritten, and the next read gives the oldest that is left.
      if (codeOf(error) !== "EPIPE") throw error;
    }
  }
}

// Node cannot wait on a device except in a thread that would then block its exit. So a child waits, and its shell ends
// it when the input closes, which also happens when the agent is killed.
const UNTIL_INPUT_CLOSES = '"$@" & exec >&-; read -r _; kill $!; wait';

/** Gives every line from the oldest on. `ended` is called once, unless the result is called to stop it. */
export function followKmsg(path: string, take: (lines: readonly string[]) => void, ended: () => void): () => void {
  const reader = statSync(path).isFile() ? ["tail", "-f", "-c", "+1", path] : ["cat", path];
  const child = spawn("/bin/sh", ["-c", UNTIL_INPUT_CLOSES, "drover-kernel-log", ...reader], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin" },
    // A Ctrl-C would end the shell and leave the reader.
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  let stopped = false;
  const stop = (): void => {
    stopped = true;
    child.stdin?.destroy();
    child.stdout?.destroy();
  };
  const end = (): void => {
    if (stopped) return;
    stop();
    ended();
  };
  const splitter = new LineSplitter();
  child.on("error", end);
  child.stdin.on("error", end);
  child.stdout.setEncoding("utf8").on("error", end).on("end", end);
  child.stdout.on("data", (text: string) => take(splitter.push(text)));
  return stop;
}

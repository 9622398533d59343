// Removes a folder in which a job has run. Links are removed, never followed.

import { chmodSync, lstatSync, readdirSync, rmSync } from "node:fs";

const WHOLE = { recursive: true, force: true, maxRetries: 2 };

export function removeTree(path: string): void {
  try {
    rmSync(path, WHOLE);
  } catch {
    // Unpacked archives and Go's module cache leave folders that even their owner cannot empty.
    makeWritable(Buffer.from(path));
    rmSync(path, WHOLE);
  }
}

/** Paths are bytes, since a job's file names need not be UTF-8. */
function makeWritable(path: Buffer): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path, "buffer")) makeWritable(Buffer.concat([path, Buffer.from("/"), name]));
}

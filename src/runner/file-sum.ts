// The size and SHA-256 of a file, read once as a stream, and a copy made on the way.

import { createHash } from "node:crypto";
import { constants, mkdir, open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { SandboxFile } from "../contracts/job-spec.ts";

const CHUNK_BYTES = 1 << 20;
const OWNER_EXECUTES = 0o100;

export interface SumOptions {
  readonly copyTo?: string;
  readonly signal?: AbortSignal;
}

/** Refuses all but a plain file: reading a pipe or a device might never end. */
export async function sumFile(path: string, options: SumOptions = {}): Promise<Omit<SandboxFile, "path">> {
  const source = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const status = await source.stat();
    if (!status.isFile()) throw new Error("it is not a plain file");
    const executable = (status.mode & OWNER_EXECUTES) !== 0;
    const copy = options.copyTo === undefined ? undefined : await openAnew(options.copyTo, executable);
    try {
      const hash = createHash("sha256");
      const buffer = Buffer.allocUnsafe(Math.min(status.size + 1, CHUNK_BYTES));
      let bytes = 0;
      for (;;) {
        options.signal?.throwIfAborted();
        const { bytesRead } = await source.read(buffer);
        if (bytesRead === 0) return { bytes, sha256: hash.digest("hex"), executable };
        const chunk = buffer.subarray(0, bytesRead);
        hash.update(chunk);
        await copy?.writeFile(chunk);
        bytes += bytesRead;
      }
    } finally {
      await copy?.close();
    }
  } finally {
    await source.close();
  }
}

async function openAnew(path: string, executable: boolean) {
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { force: true });
  return open(path, "wx", executable ? 0o777 : 0o666);
}

// Submits a job description with the files that were chosen for it, sending only those that the broker lacks.

import { formatSize } from "../../src/base/units.ts";
import type { Checksums, Submitted } from "../../src/contracts/broker.ts";
import type { SandboxFile } from "../../src/contracts/job-spec.ts";
import type { JobTextSubmission } from "../../src/contracts/job-text.ts";
import { request, upload } from "./api.ts";
import { Cell } from "./cell.ts";

/** By their paths, as seen from the description's folder. */
export type ChosenFiles = ReadonlyMap<string, File>;

export interface Progress {
  readonly doing: string;
  readonly bytes: number;
  readonly totalBytes: number;
}

// A browser can take a checksum only of what it holds in memory.
const MAX_FILE_BYTES = 1 << 30;

const hex = (bytes: Uint8Array): string => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** The job that this tab has just sent. Its console opens by itself; any other may be in use elsewhere. */
export const justSubmitted = new Cell<string | undefined>(undefined);

/** The same key again gives the same jobs, so a submission whose answer was lost can be repeated. */
export function newSubmissionKey(): string {
  return hex(crypto.getRandomValues(new Uint8Array(16)));
}

export async function submitJob(
  description: Omit<JobTextSubmission, "files">,
  chosen: ChosenFiles,
  onProgress: (progress: Progress) => void,
): Promise<Submitted> {
  const files: SandboxFile[] = [];
  const bySum = new Map<string, File>();
  let read = 0;
  const toRead = sizeOf(chosen.values());
  for (const [path, file] of chosen) {
    onProgress({ doing: "Reading the files", bytes: read, totalBytes: toRead });
    const described = await describe(path, file);
    files.push(described);
    bySum.set(described.sha256, file);
    read += file.size;
  }

  const { sums } = await request<Checksums>("/broker/files/missing", "POST", { sums: [...bySum.keys()] });
  const missing = new Set(sums);
  const queue = [...bySum].filter(([sum]) => missing.has(sum));
  const totalBytes = sizeOf(queue.map(([, file]) => file));
  let sent = 0;
  for (const [sum, file] of queue) {
    const report = (bytes: number): void => onProgress({ doing: "Sending the files", bytes: sent + bytes, totalBytes });
    await upload(`/broker/files/${sum}`, file, report);
    sent += file.size;
  }
  return request<Submitted>("/broker/descriptions", "POST", { ...description, files });
}

export function sizeOf(files: Iterable<File>): number {
  return [...files].reduce((sum, { size }) => sum + size, 0);
}

async function describe(path: string, file: File): Promise<SandboxFile> {
  const instead = "use `drover job submit`";
  if (!isSecureContext) throw new Error(`A browser can send files only over HTTPS or to localhost; ${instead}.`);
  if (file.size > MAX_FILE_BYTES) throw new Error(`${path} is larger than ${formatSize(MAX_FILE_BYTES)}; ${instead}.`);
  const content = await file.arrayBuffer().catch((cause: unknown) => {
    throw new Error(`${path} has changed since it was chosen, or cannot be read. Choose it again.`, { cause });
  });
  // A browser does not tell a file's mode.
  const start = String.fromCharCode(...new Uint8Array(content.slice(0, 4)));
  const executable = start.startsWith("#!") || start === "\x7fELF";
  const sha256 = hex(new Uint8Array(await crypto.subtle.digest("SHA-256", content)));
  return { path, bytes: content.byteLength, sha256, executable };
}

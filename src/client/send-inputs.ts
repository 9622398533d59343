// Streams to a broker the input files that it does not have yet, each content once.

import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { InputError } from "../base/errors.ts";
import { JOB_LIMITS, type SandboxFile } from "../contracts/job-spec.ts";
import { missingFiles, sendFile } from "./broker.ts";
import type { Connection } from "./connection.ts";

export interface LocalInput extends SandboxFile {
  readonly localPath: string;
}

const AT_ONCE = 4;

export async function sendInputs(
  broker: Connection,
  inputs: readonly LocalInput[],
  onProgress: (bytes: number, totalBytes: number) => void,
): Promise<void> {
  const bySum = new Map(inputs.map((input) => [input.sha256, input]));
  const sums = [...bySum.keys()];
  const queue: LocalInput[] = [];
  for (let start = 0; start < sums.length; start += JOB_LIMITS.files) {
    const missing = await missingFiles(broker, sums.slice(start, start + JOB_LIMITS.files));
    queue.push(...missing.flatMap((sum) => bySum.get(sum) ?? []));
  }

  const totalBytes = queue.reduce((sum, { bytes }) => sum + bytes, 0);
  let sent = 0;
  const failed = new AbortController();
  async function* counted({ localPath }: LocalInput): AsyncIterable<Buffer> {
    for await (const chunk of createReadStream(localPath, { signal: failed.signal })) {
      sent += chunk.length;
      onProgress(sent, totalBytes);
      yield chunk;
    }
  }
  const sendSome = async (): Promise<void> => {
    for (let input = queue.pop(); input && !failed.signal.aborted; input = queue.pop()) {
      try {
        await sendFile(broker, input.sha256, Readable.from(counted(input), { objectMode: false }));
      } catch (cause) {
        failed.abort(cause instanceof InputError ? new InputError(`${input.localPath}: ${cause.message}`) : cause);
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sendSome));
  failed.signal.throwIfAborted();
}

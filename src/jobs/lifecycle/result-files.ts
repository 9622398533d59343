// Logs and output sandboxes at the broker. An output is stored under its checksum, so its own name is never a path here.

import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { DroverError, messageOf } from "../../base/errors.ts";
import { LOG_STREAMS, type WantedFile } from "../../contracts/attempt.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import type { BrokerSettings } from "../settings.ts";
import { BundleReader } from "../sites/file-bundle.ts";
import type { JobSite } from "../sites/job-site.ts";
import { FileArea, WrongContent } from "./file-area.ts";
import { type Attempt, idOfAttempt, type Job } from "./job.ts";
import type { Transfer } from "./transfers.ts";

const SMALL_BYTES = 64 << 10;
const WRITES_AT_ONCE = 8;

interface Ended {
  readonly job: Job;
  readonly attempt: Attempt;
}

interface PlannedFile {
  readonly wanted: WantedFile;
  readonly name: string;
  /** Unless it is a log. */
  readonly output?: SandboxFile;
}

interface Plan extends Ended {
  readonly files: readonly PlannedFile[];
  readonly refusal?: Error;
}

type Settle = (attemptId: string, failure: Error | null) => void;

export class BrokenOff extends DroverError {
  constructor(
    readonly attemptId: string,
    cause: unknown,
  ) {
    super(messageOf(cause), { cause });
  }
}

export class ResultFiles {
  private readonly area: FileArea;

  constructor(root: string, settings: () => BrokerSettings) {
    this.area = new FileArea(root, () => ({ key: "broker.output_quota", bytes: settings().output_quota }));
  }

  /** Fetches in one call what is not here yet. `settle` hears of each attempt once all of it is kept, or cannot be. */
  async collect(site: JobSite, attempts: readonly Ended[], transfer: Transfer, settle: Settle): Promise<void> {
    const plans = this.plan(attempts);
    const wanted = plans.flatMap(({ files }) => files.map(({ wanted }) => wanted));
    const source = wanted.length === 0 ? Readable.from([]) : await site.readFiles(wanted);
    const reader = new BundleReader(transfer.watch(source, { counted: false }));
    // Each file is synced, so small ones are written several at a time.
    let writing: Promise<void>[] = [];
    try {
      for (const plan of plans) {
        const id = idOfAttempt(plan.job, plan.attempt);
        const writes = await this.receive(plan, reader, transfer).catch((cause: unknown) => {
          throw new BrokenOff(id, cause);
        });
        writing.push(Promise.all(writes).then((all) => settle(id, all.find(Boolean) ?? plan.refusal ?? null)));
        if (writing.length < WRITES_AT_ONCE) continue;
        await Promise.all(writing);
        writing = [];
      }
      if (wanted.length > 0) await reader.end();
    } finally {
      await Promise.all(writing);
    }
  }

  /** `name` is a stream's, or an output's checksum. Undefined if it is not here, as an empty log never is. */
  read(job: Job, attempt: Attempt, name: string, offset = 0): Readable | undefined {
    if (!this.has(job, attempt, name)) return undefined;
    return createReadStream(join(this.area.folderOf(job.owner), nameOf(job, attempt, name)), { start: offset });
  }

  remove(job: Job): void {
    this.area.remove(this.area.folderOf(job.owner), job.id);
  }

  private has(job: Job, attempt: Attempt, name: string): boolean {
    return existsSync(join(this.area.folderOf(job.owner), nameOf(job, attempt, name)));
  }

  /** Outputs for which there is no room are not asked for. */
  private plan(attempts: readonly Ended[]): Plan[] {
    let promised = 0;
    return attempts.map(({ job, attempt }) => {
      const id = idOfAttempt(job, attempt);
      const isMissing = (name: string): boolean => !this.has(job, attempt, name);
      const hasConsole = attempt.stages.some(({ stage }) => stage === "console");
      const streams = hasConsole ? [...LOG_STREAMS, "console" as const] : LOG_STREAMS;
      const logs = streams.filter(isMissing).map((stream) => ({ wanted: { id, stream }, name: stream }));
      const distinct = new Map(attempt.outputs.map((output) => [output.sha256, output]));
      const missing = [...distinct.values()].filter(({ sha256 }) => isMissing(sha256));
      try {
        if (missing.length > 0) this.area.requireRoom(job.owner, promised + bytesOf(missing));
      } catch (error) {
        return { job, attempt, files: logs, refusal: asError(error) };
      }
      promised += bytesOf(missing);
      const outputs = missing.map((output) => ({ wanted: { id, path: output.path }, name: output.sha256, output }));
      return { job, attempt, files: [...logs, ...outputs] };
    });
  }

  /** Gives what becomes of each file. Throws if the stream fails. */
  private async receive(plan: Plan, reader: BundleReader, transfer: Transfer): Promise<Promise<Error | undefined>[]> {
    const writes: Promise<Error | undefined>[] = [];
    for (const file of plan.files) {
      const found = await reader.next();
      if (found.error !== undefined) {
        writes.push(Promise.resolve(new DroverError(found.error)));
      } else if (file.output && found.bytes !== file.output.bytes) {
        writes.push(Promise.resolve(changed(file.output)));
      } else if (file.output || found.bytes > 0) {
        const chunks = file.output ? counted(found.chunks, transfer) : found.chunks;
        const isSmall = found.bytes <= SMALL_BYTES;
        const write = this.keep(plan, file, isSmall ? [await buffer(chunks)] : chunks);
        writes.push(write);
        if (!isSmall || writes.length % WRITES_AT_ONCE === 0) await Promise.all(writes.slice(-WRITES_AT_ONCE));
      }
    }
    return writes;
  }

  private async keep(
    { job, attempt }: Ended,
    { name, output }: PlannedFile,
    chunks: Iterable<Buffer> | AsyncIterable<Buffer>,
  ): Promise<Error | undefined> {
    const content = Readable.from(chunks, { objectMode: false });
    try {
      await this.area.receive({ owner: job.owner, name: nameOf(job, attempt, name), content, sha256: output?.sha256 });
      return undefined;
    } catch (error) {
      return output && error instanceof WrongContent ? changed(output) : asError(error);
    } finally {
      // It reads ahead, and must have stopped before the next file is read.
      await finished(content.destroy()).catch(() => {});
    }
  }
}

async function* counted(chunks: AsyncIterable<Buffer>, transfer: Transfer): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    transfer.advance(chunk.length);
    yield chunk;
  }
}

function changed({ path }: SandboxFile): WrongContent {
  return new WrongContent(`${path} is not as the job left it`);
}

function asError(error: unknown): Error {
  return error instanceof Error ? error : new DroverError(messageOf(error));
}

export function bytesOf(files: readonly SandboxFile[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

function nameOf(job: Job, attempt: Attempt, name: string): string {
  return join(job.id, `${attempt.number}.${name}`);
}

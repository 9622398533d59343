// The input sandboxes of a file's jobs, as files on this machine with their sums.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { Memo } from "../../base/memo.ts";
import { JOB_LIMITS, type JobSpec, type SandboxFile } from "../../contracts/job-spec.ts";
import { type Found, findInput, tooMany, unreadable } from "./find-input.ts";
import { type JobFile, refuseObstacles } from "./job-file.ts";
import { mpiCalledIn } from "./mpi-calls.ts";
import type { InputPattern } from "./sandbox.ts";
import { fail } from "./source.ts";

export interface LocalFile extends SandboxFile {
  readonly localPath: string;
}

export interface GatheredJob {
  readonly spec: JobSpec;
  readonly inputs: readonly LocalFile[];
}

export interface GatherOptions {
  /** Told how many bytes have been read so far. */
  readonly onProgress?: (bytes: number) => void;
  /** Given each job's local paths before any is read, so that it can refuse them. */
  readonly beforeReading?: (paths: readonly (readonly string[])[]) => Promise<void>;
  readonly env?: NodeJS.ProcessEnv;
}

/** Refuses a file that has obstacles. A file that many jobs share is read once. */
export async function gatherInputs(
  file: Pick<JobFile, "jobs" | "obstacles">,
  options: GatherOptions = {},
): Promise<GatheredJob[]> {
  refuseObstacles(file);
  const gatherer = new Gatherer(options);
  const found = [];
  // Every name is checked before the first large file is read.
  for (const job of file.jobs) found.push({ spec: job.spec, files: await gatherer.find(job.inputs) });
  await options.beforeReading?.(found.map(({ files }) => files.map(({ localPath }) => localPath)));
  const jobs: GatheredJob[] = [];
  for (const { spec, files } of found) {
    const { executable, prologue, epilogue } = spec.payload;
    const programs = [executable, prologue?.executable, epilogue?.executable];
    const inputs: LocalFile[] = [];
    for (const each of files) {
      const { path, localPath } = each;
      const content = await gatherer.sum(each);
      // A prologue might convert the programs that follow it.
      const runsAsSent = prologue ? path === prologue.executable : programs.includes(path);
      const isConverted = spec.payload.batchScript !== undefined && path === executable;
      if (runsAsSent && !isConverted) await gatherer.refuseWindowsScript(each);
      inputs.push({ path, localPath, ...content, executable: each.executable || programs.includes(path) });
    }
    const script = spec.resources.cpus > 1 ? files.find(({ path }) => path === executable) : undefined;
    const scriptCalls = script && gatherer.mpiCalledIn(script);
    jobs.push({ spec: scriptCalls ? { ...spec, scriptCalls } : spec, inputs });
  }
  return jobs;
}

type Content = Pick<SandboxFile, "bytes" | "sha256">;

/** Of all the jobs together. */
const MAX_FILES = 1_000_000;

const START_BYTES = 256;
/** The CR becomes a part of the interpreter's name. After an option, as in `perl -w`, it may do no harm. */
const WINDOWS_SHEBANG = /^#![ \t]*(\S*\/env[ \t]+)?\S+\r\n/;

class Gatherer {
  private readonly expansions = new Map<string, readonly Found[]>();
  private readonly sums = new Map<string, Content>();
  private readonly soundScripts = new Set<string>();
  private readonly mpiCalls = new Memo((path) => mpiCalledIn(path) ?? null);
  private files = 0;
  private bytesRead = 0;

  constructor(private readonly options: GatherOptions) {}

  async find(inputs: readonly InputPattern[]): Promise<Found[]> {
    const byPath = new Map<string, Found>();
    const origins = new Map<string, string>();
    for (const input of inputs) {
      for (const file of await this.expand(input)) {
        const [name = "", ...below] = file.path.split("/");
        const origin = join(file.localPath, ...below.map(() => ".."));
        const earlier = origins.get(name) ?? origin;
        if (earlier !== origin)
          fail(input.place, `InputSandbox: ${earlier} and ${origin} would both arrive as ${name}`);
        origins.set(name, origin);
        byPath.set(file.path, file);
        if (byPath.size > JOB_LIMITS.files) tooMany(input.place);
        if (++this.files > MAX_FILES) fail(input.place, `InputSandbox: more than ${MAX_FILES} files in all the jobs`);
      }
    }
    return [...byPath.values()];
  }

  async sum({ localPath, place }: Found): Promise<Content> {
    const known = this.sums.get(localPath);
    if (known) return known;
    const hash = createHash("sha256");
    let bytes = 0;
    try {
      for await (const chunk of createReadStream(localPath, { highWaterMark: 1024 * 1024 })) {
        hash.update(chunk);
        bytes += chunk.length;
        this.bytesRead += chunk.length;
        this.options.onProgress?.(this.bytesRead);
      }
    } catch (error) {
      unreadable(place, localPath, error);
    }
    const content = { bytes, sha256: hash.digest("hex") };
    this.sums.set(localPath, content);
    return content;
  }

  mpiCalledIn({ localPath }: Found): JobSpec["scriptCalls"] {
    return this.mpiCalls.of(localPath) ?? undefined;
  }

  /** Now, and not after each retry has waited in a queue. */
  async refuseWindowsScript({ localPath, place }: Found): Promise<void> {
    if (this.soundScripts.has(localPath)) return;
    const file = await open(localPath);
    const { buffer } = await file.read(Buffer.alloc(START_BYTES)).finally(() => file.close());
    if (WINDOWS_SHEBANG.test(buffer.toString("latin1"))) {
      fail(place, `${localPath} cannot be started: its lines end as on Windows (CRLF); convert it with dos2unix`);
    }
    this.soundScripts.add(localPath);
  }

  private async expand(input: InputPattern): Promise<readonly Found[]> {
    const key = [input.pattern, input.within, ...input.place.source.folders].join("\0");
    const found = this.expansions.get(key) ?? (await findInput(input, this.options.env ?? process.env));
    this.expansions.set(key, found);
    return found;
  }
}

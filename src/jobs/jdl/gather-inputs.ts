// Finds the files that a job's InputSandbox names, on this machine, and takes their sums.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { fileNameMatcher, hasWildcards } from "../../base/file-pattern.ts";
import { FILE_CAUSES } from "../../base/text-file.ts";
import { JOB_LIMITS, type JobSpec, type SandboxFile, sandboxPath } from "../../contracts/job-spec.ts";
import { type JobFile, refuseObstacles } from "./job-file.ts";
import type { InputPattern } from "./sandbox.ts";
import { fail, type Place, quote } from "./source.ts";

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
export async function gatherInputs(file: JobFile, options: GatherOptions = {}): Promise<GatheredJob[]> {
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
      inputs.push({ path, localPath, ...content, executable: each.executable || programs.includes(path) });
    }
    jobs.push({ spec, inputs });
  }
  return jobs;
}

interface Found {
  readonly path: string;
  readonly localPath: string;
  readonly executable: boolean;
  readonly place: Place;
}

type Content = Pick<SandboxFile, "bytes" | "sha256">;

/** Names tried against wildcards for one entry, and files of all jobs together. */
const MAX_NAMES = 1_000_000;

class Gatherer {
  private readonly expansions = new Map<string, readonly Found[]>();
  private readonly sums = new Map<string, Content>();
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
        if (++this.files > MAX_NAMES) fail(input.place, `InputSandbox: more than ${MAX_NAMES} files in all the jobs`);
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

  private async expand({ pattern, place }: InputPattern): Promise<readonly Found[]> {
    const { folders } = place.source;
    const key = [pattern, ...folders].join("\0");
    const known = this.expansions.get(key);
    if (known) return known;
    const path = withVariables(pattern, place, this.options.env ?? process.env);
    for (const folder of isAbsolute(path) ? ["/"] : folders) {
      const found: Found[] = [];
      const matches = await pathsMatching(folder, path, place);
      for (const match of matches) await collect(match, basename(match), place, found, []);
      if (matches.length === 0) continue;
      this.expansions.set(key, found);
      return found;
    }
    const where = isAbsolute(path) ? "" : ` in ${folders.join(" or ")}`;
    return fail(
      place,
      `InputSandbox: ${hasWildcards(path) ? "nothing matches" : "there is no"} ${quote(path)}${where}`,
    );
  }
}

function withVariables(pattern: string, place: Place, env: NodeJS.ProcessEnv): string {
  const setting = (_: string, bare?: string, braced?: string): string => {
    const name = bare ?? braced ?? "";
    // An empty one would turn $DATA/* into /*.
    return env[name] || fail(place, `InputSandbox: the variable ${name} is not set`);
  };
  const expanded = pattern.replace(/\$(?:([A-Za-z_]\w*)|\{(\w+)\})/g, setting);
  return expanded.startsWith("~/") ? join(env.HOME ?? homedir(), expanded.slice(2)) : expanded;
}

async function pathsMatching(folder: string, pattern: string, place: Place): Promise<string[]> {
  let paths = [folder];
  let tried = 0;
  for (const part of pattern.split("/").filter((each) => each !== "")) {
    const next: string[] = [];
    for (const path of paths) {
      // A name that is there counts as it stands, even with brackets in it.
      if (await present(place, join(path, part), stat)) next.push(join(path, part));
      else if (hasWildcards(part)) {
        const names = (await present(place, path, (each) => readdir(each))) ?? [];
        tried += names.length;
        if (tried > MAX_NAMES) fail(place, `InputSandbox: the wildcards reach more than ${MAX_NAMES} names`);
        for (const name of names.filter(fileNameMatcher(part)).sort()) next.push(join(path, name));
      }
    }
    paths = next;
  }
  return paths;
}

/** A file, or all that is in a folder. Links are followed, since the site has nothing for them to point at. */
async function collect(localPath: string, path: string, place: Place, found: Found[], above: readonly string[]) {
  const failed = (error: unknown): never => unreadable(place, localPath, error);
  if (!sandboxPath.safeParse(path).success) {
    fail(place, `InputSandbox: the name ${quote(path)} is too long, or has a control character`);
  }
  const status = await stat(localPath).catch(failed);
  if (status.isFile()) {
    if (found.push({ path, localPath, executable: (status.mode & 0o100) !== 0, place }) > JOB_LIMITS.files)
      tooMany(place);
    return;
  }
  if (!status.isDirectory()) fail(place, `InputSandbox: ${localPath} is neither a file nor a folder`);
  const real = await realpath(localPath).catch(failed);
  if (above.includes(real)) fail(place, `InputSandbox: ${localPath} leads back to a folder that holds it`);
  const names = await readdir(localPath).catch(failed);
  for (const name of names.sort())
    await collect(join(localPath, name), `${path}/${name}`, place, found, [...above, real]);
}

async function present<T>(place: Place, path: string, read: (path: string) => Promise<T>): Promise<T | undefined> {
  try {
    return await read(path);
  } catch (error) {
    return ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "") ? undefined : unreadable(place, path, error);
  }
}

function unreadable(place: Place, path: string, error: unknown): never {
  return fail(place, `InputSandbox: ${path}: ${FILE_CAUSES[codeOf(error) ?? ""] ?? messageOf(error)}`);
}

function tooMany(place: Place): never {
  return fail(place, `InputSandbox: more than ${JOB_LIMITS.files} files; pack them into an archive`);
}

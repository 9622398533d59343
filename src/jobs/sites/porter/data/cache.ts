// An account's large inputs at a site, by checksum. Several porters may work on it at once, and a purge may take any
// file at any time: an entry appears whole by a rename, and the folder is the only record of what there is.

import { createHash, randomBytes } from "node:crypto";
import { lstatSync, mkdirSync, renameSync, rmSync, statfsSync, utimesSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { codeOf } from "../../../../base/errors.ts";
import { writeFileAtomic } from "../../../../base/files.ts";
import { readJsonFile } from "../../../../base/json-file.ts";
import type { SandboxFile } from "../../../../contracts/job-spec.ts";
import type { DataAnswer, Holding } from "../../../../contracts/site-data.ts";
import { namesIn } from "../../../../runner/data/places.ts";
import { SiteRefused } from "../../job-site.ts";
import type { ByteReader } from "../byte-reader.ts";
import { isOverQuota } from "../workdir.ts";

const label = z.object({ name: z.string().max(1024), stays: z.boolean() });
type Entry = Holding & { readonly sha256: string };

const SUM = /^[0-9a-f]{64}$/;
const INCOMING = "incoming-";
/** An input that was asked for so recently belongs to a submission on its way. */
const FRESH_MS = 10 * 60_000;
const KEEP_UNUSED_MS = 30 * 86_400_000;

export class Cache {
  constructor(
    private readonly folder: string,
    readonly limitBytes: number,
    /** The sums that attempts at the site have yet to take. Asked only when something is to be removed. */
    private readonly needed: () => ReadonlySet<string>,
  ) {}

  /** The one that was used longest ago first. */
  entries(): Entry[] {
    const entries = namesIn(this.folder).flatMap((sha256): Entry[] => {
      const path = join(this.folder, sha256);
      const status = SUM.test(sha256) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
      if (!status?.isFile()) return [];
      const { name, stays } = this.labelOf(sha256);
      const time = status.mtime.toISOString();
      return [{ kind: stays ? "staged" : "cached", name, sha256, bytes: status.size, time, job: null, path }];
    });
    return entries.sort((a, b) => a.time.localeCompare(b.time));
  }

  offer(files: readonly SandboxFile[], stays: boolean): DataAnswer<"offer"> {
    const present = new Set(files.filter((file) => this.use(file, stays)).map(({ sha256 }) => sha256));
    const missing = files.filter(({ sha256 }) => !present.has(sha256));
    return { present: [...present], wanted: this.makeRoom(missing, stays).map(({ sha256 }) => sha256) };
  }

  /** A file for which there is no room after all is passed over. */
  async put(files: readonly SandboxFile[], beside: readonly string[], stays: boolean, contents: ByteReader) {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    for (const file of files) await this.receive(file, stays, contents);
    const sums = [...beside, ...files.map(({ sha256 }) => sha256)];
    return { present: sums.filter((sum) => this.touch(sum)) };
  }

  remove(sha256: string): void {
    for (const name of [sha256, `${sha256}.json`]) rmSync(join(this.folder, name), { force: true });
  }

  private use(file: SandboxFile, stays: boolean): boolean {
    const status = lstatSync(join(this.folder, file.sha256), { throwIfNoEntry: false });
    if (!status?.isFile() || status.size !== file.bytes || !this.touch(file.sha256)) return false;
    if (stays) this.writeLabel(file, true);
    return true;
  }

  /** It also keeps the file from a site's purge of old ones. */
  private touch(sha256: string): boolean {
    const now = new Date();
    const touched = (name: string): boolean => {
      try {
        utimesSync(join(this.folder, name), now, now);
        return true;
      } catch (error) {
        if (codeOf(error) === "ENOENT") return false;
        throw error;
      }
    };
    touched(`${sha256}.json`);
    return touched(sha256);
  }

  /** Gives those that fit, and removes no more than they need. */
  private makeRoom(files: readonly SandboxFile[], allOrNone: boolean): SandboxFile[] {
    if (files.length === 0 || this.limitBytes === 0) return [];
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const ageOf = ({ time }: Entry): number => Date.now() - Date.parse(time);
    const idle = this.entries().filter((entry) => entry.kind === "cached" && ageOf(entry) > FRESH_MS);
    const { bavail, bsize } = statfsSync(this.folder);
    // Each job takes a copy, which needs room too.
    let room = Math.min(this.limitBytes - this.usedBytes(), (bavail * bsize) / 2);
    const isOld = (entry: Entry): boolean => ageOf(entry) > KEEP_UNUSED_MS;
    if (bytesOf(files) <= room && !idle.some(isOld)) return [...files];

    const needed = this.needed();
    const spare = idle.filter(({ sha256 }) => !needed.has(sha256));
    let reach = room + bytesOf(spare);
    const fitting: SandboxFile[] = [];
    for (const file of files) {
      if (file.bytes > reach) continue;
      fitting.push(file);
      reach -= file.bytes;
    }
    if (allOrNone && fitting.length < files.length) return [];
    const wantedBytes = bytesOf(fitting);
    for (const entry of spare) {
      if (room >= wantedBytes && !isOld(entry)) break;
      this.remove(entry.sha256);
      room += entry.bytes;
    }
    return fitting;
  }

  /** With what is on its way. What a broken transfer has left is removed. */
  private usedBytes(): number {
    let total = 0;
    for (const name of namesIn(this.folder)) {
      const status = lstatSync(join(this.folder, name), { throwIfNoEntry: false });
      if (status === undefined || name.endsWith(".json")) continue;
      const isAbandoned = name.startsWith(INCOMING) && Date.now() - status.mtimeMs > FRESH_MS;
      if (isAbandoned) rmSync(join(this.folder, name), { force: true });
      else total += status.size;
    }
    return total;
  }

  private async receive(input: SandboxFile, stays: boolean, contents: ByteReader): Promise<void> {
    const draft = join(this.folder, INCOMING + randomBytes(8).toString("hex"));
    try {
      const file = await open(draft, "wx", 0o400);
      const sum = createHash("sha256");
      let fits: boolean;
      try {
        // At its full length from the start, so that another porter counts it.
        await file.truncate(input.bytes);
        fits = this.usedBytes() <= this.limitBytes;
        for await (const chunk of contents.bytes(input.bytes)) {
          sum.update(chunk);
          if (fits) await file.writeFile(chunk);
        }
      } finally {
        await file.close();
      }
      if (sum.digest("hex") !== input.sha256) throw new SiteRefused(`${input.path} has a wrong checksum`, "job");
      if (!fits) return;
      this.writeLabel(input, stays || this.labelOf(input.sha256).stays);
      renameSync(draft, join(this.folder, input.sha256));
    } catch (cause) {
      if (codeOf(cause) !== "ENOSPC" && !isOverQuota(cause)) throw cause;
      throw new SiteRefused(`the disk or the quota of ${this.folder} is full`, "owner", { cause });
    } finally {
      rmSync(draft, { force: true });
    }
  }

  private writeLabel({ sha256, path }: SandboxFile, stays: boolean): void {
    writeFileAtomic(join(this.folder, `${sha256}.json`), JSON.stringify({ name: path, stays }));
  }

  private labelOf(sha256: string): z.infer<typeof label> {
    const nameless = { name: sha256, stays: false };
    try {
      return readJsonFile(join(this.folder, `${sha256}.json`), label) ?? nameless;
    } catch {
      return nameless;
    }
  }
}

function bytesOf(files: readonly { readonly bytes: number }[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

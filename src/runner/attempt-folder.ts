// An attempt's folder at a site, as the runner and the porter share it. contracts/attempt.ts has its layout.

import { randomBytes } from "node:crypto";
import { linkSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { codeOf, DroverError } from "../base/errors.ts";
import { readFileIfPresent, writeFileAtomic } from "../base/files.ts";
import { readJsonFile } from "../base/json-file.ts";
import { type AttemptOrder, attemptOrder, type KeptStream, type RunRecord, runRecord } from "../contracts/attempt.ts";
import { removeTree } from "./remove-tree.ts";

export type Claimant = "runner" | "revoked";

const WITHOUT_HARD_LINKS = ["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS"];

export class AttemptFolder {
  readonly path: string;
  /** Holds the input sandbox, and in the end the outputs. */
  readonly work: string;
  readonly batchLog: string;
  private readonly claimFile: string;
  private readonly orderFile: string;
  private readonly recordFile: string;

  /** Touches nothing. */
  constructor(path: string) {
    this.path = resolve(path);
    this.work = join(this.path, "work");
    this.batchLog = join(this.path, "batch.log");
    this.claimFile = join(this.path, "claim");
    this.orderFile = join(this.path, "order.json");
    this.recordFile = join(this.path, "record.json");
  }

  /** For its owner alone. It may be there already. */
  make(): void {
    mkdirSync(this.work, { recursive: true, mode: 0o700 });
  }

  log(stream: KeptStream): string {
    return join(this.path, stream);
  }

  writeOrder(order: AttemptOrder): void {
    writeFileAtomic(this.orderFile, JSON.stringify(order));
  }

  readOrder(): AttemptOrder | undefined {
    return readJsonFile(this.orderFile, attemptOrder);
  }

  writeRecord(record: RunRecord): void {
    writeFileAtomic(this.recordFile, JSON.stringify(record));
  }

  readRecord(): RunRecord | undefined {
    return readJsonFile(this.recordFile, runRecord);
  }

  /** On the local machine: the process group that the porter has made for this job alone. */
  localGroup(): number | undefined {
    return Number(readFileIfPresent(join(this.path, "pid"))) || undefined;
  }

  claimant(): Claimant | "none" {
    const content = readFileIfPresent(this.claimFile);
    if (content === undefined) return "none";
    // What cannot be understood may be a runner's, and to assume so runs nothing twice.
    return content.trim() === "revoked" ? "revoked" : "runner";
  }

  /** True for one runner at most, ever. It makes no folder, so an attempt that was removed cannot be claimed. */
  claim(): boolean {
    try {
      return this.takeClaim("runner");
    } catch (error) {
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
  }

  /** Takes the claim unless a runner has it, also before the folder is made. Says who has it now. */
  revoke(): Claimant {
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    if (this.claimant() === "none" && this.takeClaim("revoked")) return "revoked";
    const claimant = this.claimant();
    if (claimant === "none") throw new DroverError(`${this.claimFile} is taken, but cannot be read yet`);
    return claimant;
  }

  /** It is renamed first: a runner that comes late must never find the order without the claim. */
  remove(): void {
    const aside = `${this.path}.removed`;
    removeTree(aside);
    try {
      renameSync(this.path, aside);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
    removeTree(aside);
  }

  /** By a hard link, which is atomic on every version of NFS and brings its content with it. */
  private takeClaim(claimant: Claimant): boolean {
    const draft = `${this.claimFile}.${randomBytes(8).toString("hex")}`;
    try {
      writeNew(draft, claimant);
      return linkNew(draft, this.claimFile) ?? writeNew(this.claimFile, claimant);
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

/** False if the name is taken; undefined if the file system has no hard links. */
function linkNew(draft: string, path: string): boolean | undefined {
  try {
    linkSync(draft, path);
    return true;
  } catch (error) {
    // NFS repeats a request whose answer was lost, and then reports as failed what has succeeded.
    if (statSync(draft).nlink === 2) return true;
    if (codeOf(error) === "EEXIST") return false;
    if (WITHOUT_HARD_LINKS.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

function writeNew(path: string, content: string): boolean {
  try {
    writeFileSync(path, content, { flag: "wx", mode: 0o600, flush: true });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

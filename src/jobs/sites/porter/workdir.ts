// An account's folder for jobs at a site. Several accounts may share one, so nothing of another's is trusted in it.
//
//     ATTEMPT/                    see contracts/attempt.ts; the porter adds `batch-id`, and what slurm-array.ts has
//     .drover-UID/runner-SUM.cjs  the runner
//     .drover-UID/cleaned/ATTEMPT who had the claim of an attempt whose folder was removed

import { createHash } from "node:crypto";
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { constants, homedir, userInfo } from "node:os";
import { join } from "node:path";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { readFileIfPresent, writeFileAtomic } from "../../../base/files.ts";
import { userName } from "../../../base/home.ts";
import { AttemptFolder, type Claimant } from "../../../runner/attempt-folder.ts";
import { SiteRefused } from "../job-site.ts";

export const DEFAULT_WORKDIR = "~/.drover/jobs";
const OWNERS_RIGHTS = 0o700;
const DAY_MS = 86_400_000;
const KEEP_CLEANED_MS = 2 * DAY_MS;
const KEEP_UNUSED_RUNNER_MS = 90 * DAY_MS;

export class Workdir {
  readonly path: string;
  /** This account's files beside the attempts. */
  readonly own: string;
  private readonly cleaned: string;
  private placedRunner: string | undefined;

  /** Makes nothing. `runnerSource` is the runner's script, wherever it is now. */
  constructor(
    configured: string | undefined,
    private readonly runnerSource: string,
  ) {
    const named = (configured ?? DEFAULT_WORKDIR).replace(/\$USER\b|\$\{USER\}/g, () => userName());
    this.path = named.startsWith("~/") ? join(accountHome(), named.slice(2)) : named;
    this.own = requireOwn(join(this.path, `.drover-${process.getuid?.()}`));
    this.cleaned = join(this.own, "cleaned");
  }

  make(): void {
    mkdirSync(this.cleaned, { recursive: true, mode: 0o700 });
    requireOwn(this.own);
  }

  folder(id: string): AttemptFolder {
    return new AttemptFolder(requireOwn(join(this.path, id)));
  }

  /** A copy that the compute nodes can read. Its name is from its content, so that a waiting job outlasts an upgrade. */
  runner(): string {
    if (this.placedRunner !== undefined) return this.placedRunner;
    const content = readFileSync(this.runnerSource);
    const path = join(this.own, `runner-${createHash("sha256").update(content).digest("hex").slice(0, 16)}.cjs`);
    this.make();
    // Also keeps it from a site's purge of old files.
    if (statSync(path, { throwIfNoEntry: false })?.size === content.length) utimesSync(path, new Date(), new Date());
    else writeFileAtomic(path, content);
    this.placedRunner = path;
    return path;
  }

  claimant(id: string): Claimant | "none" {
    return this.formerClaimant(id) ?? this.folder(id).claimant();
  }

  revoke(id: string): Claimant {
    const former = this.formerClaimant(id);
    if (former !== undefined) return former;
    // A claim that is spoilt may have been a runner's, and to assume so runs nothing twice.
    return this.damageOf(id) === undefined ? this.folder(id).revoke() : "runner";
  }

  /** Why its claim cannot be read, if that is for good. */
  damageOf(id: string): string | undefined {
    if (this.isReplaced(id)) return `${join(this.path, id)} is no longer a folder`;
    const claim = join(this.folder(id).path, "claim");
    try {
      if (lstatSync(claim, { throwIfNoEntry: false })?.isFile() === false) return `${claim} is not a file`;
      readFileIfPresent(claim);
      return undefined;
    } catch (error) {
      if (!isDamage(error)) throw error;
      return messageOf(error);
    }
  }

  /** The claim is remembered, so that a submission which was held up on its way cannot bring the attempt back. */
  clean(id: string): void {
    unlessFull(() => {
      this.make();
      writeFileSync(this.cleanedMark(id), this.revoke(id));
    });
    // Also what a job has put in the place of its folder.
    new AttemptFolder(this.isReplaced(id) ? join(this.path, id) : this.folder(id).path).remove();
  }

  /** Removes an attempt as if it had never come, unless its claim is taken. Says whether it has. */
  takeBack(id: string): boolean {
    if (this.claimant(id) !== "none") return false;
    const folder = this.folder(id);
    if (existsSync(folder.path) && folder.revoke() === "runner") return false;
    folder.remove();
    return true;
  }

  /** Whether this account has put a file or a link where the attempt's folder should be. */
  isReplaced(id: string): boolean {
    const status = lstatSync(join(this.path, id), { throwIfNoEntry: false });
    return status !== undefined && !status.isDirectory() && status.uid === process.getuid?.();
  }

  /** The file that is there once the attempt's folder has been removed. */
  cleanedMark(id: string): string {
    return join(this.cleaned, id);
  }

  private formerClaimant(id: string): Claimant | undefined {
    const content = readFileIfPresent(this.cleanedMark(id));
    if (content === undefined) return undefined;
    return content === "revoked" ? "revoked" : "runner";
  }

  /** Removes old runners and claims, at most once a day. */
  prune(): void {
    unlessFull(() => this.removeOld());
  }

  private removeOld(): void {
    const stamp = join(this.own, "pruned");
    if (!existsSync(this.cleaned) || (existsSync(stamp) && !isOlder(stamp, DAY_MS))) return;
    writeFileSync(stamp, "");
    const runners = readdirSync(this.own).filter((name) => name.startsWith("runner-"));
    const old = [
      ...runners.map((name) => join(this.own, name)).filter((path) => isOlder(path, KEEP_UNUSED_RUNNER_MS)),
      ...readdirSync(this.cleaned)
        .map((name) => join(this.cleaned, name))
        .filter((path) => isOlder(path, KEEP_CLEANED_MS)),
    ];
    for (const path of old) rmSync(path, { force: true });
  }
}

/** Whether a folder is spoilt, as its job may have done, rather than out of reach for now. */
export function isDamage(error: unknown): boolean {
  const code = codeOf(error) ?? (error instanceof Error ? codeOf(error.cause) : undefined);
  return ["EISDIR", "ENOTDIR", "EACCES", "ELOOP", "ENXIO"].includes(code ?? "");
}

/** Node 20 has no code for it, only the number. */
export function isOverQuota(error: unknown): boolean {
  return error instanceof Error && "errno" in error && error.errno === -constants.errno.EDQUOT;
}

/** A full disk must not keep folders from being removed. */
function unlessFull(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (codeOf(error) !== "ENOSPC" && !isOverQuota(error)) throw error;
  }
}

function isOlder(path: string, ageMs: number): boolean {
  const status = statSync(path, { throwIfNoEntry: false });
  return status !== undefined && Date.now() - status.mtimeMs > ageMs;
}

/** A prefix such as setpriv leaves HOME as the caller's. */
function accountHome(): string {
  const home = homedir();
  try {
    if (statSync(home).uid === process.getuid?.()) return home;
  } catch {
    // It is not there, or closed to this account.
  }
  return userInfo().homedir;
}

/** It need not exist yet. One that a job has closed to its own account is opened again. */
function requireOwn(path: string): string {
  const status = lstatSync(path, { throwIfNoEntry: false });
  if (status === undefined) return path;
  if (!status.isDirectory() || status.uid !== process.getuid?.()) {
    throw new SiteRefused(`${path} is not a folder of ${userName()}`, "owner");
  }
  if ((status.mode & OWNERS_RIGHTS) !== OWNERS_RIGHTS) chmodSync(path, OWNERS_RIGHTS);
  return path;
}

// An account's folder for jobs at a site. Several accounts may share one, so nothing of another's is trusted in it.
//
//     ATTEMPT/                    see contracts/attempt.ts; the porter adds `batch-id`
//     .drover-UID/runner-SUM.cjs  the runner
//     .drover-UID/cleaned/ATTEMPT who had the claim of an attempt whose folder was removed

import { createHash } from "node:crypto";
import {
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
import { codeOf } from "../../../base/errors.ts";
import { readFileIfPresent, writeFileAtomic } from "../../../base/files.ts";
import { userName } from "../../../base/home.ts";
import { AttemptFolder, type Claimant } from "../../../runner/attempt-folder.ts";
import { SiteRefused } from "../job-site.ts";

const DEFAULT_WORKDIR = "~/.drover/jobs";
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
    return this.formerClaimant(id) ?? this.folder(id).revoke();
  }

  /** The claim is remembered, so that a submission which was held up on its way cannot bring the attempt back. */
  clean(ids: readonly string[]): void {
    tryEach(ids, (id) => {
      unlessFull(() => {
        this.make();
        writeFileSync(join(this.cleaned, id), this.revoke(id));
      });
      this.folder(id).remove();
    });
    unlessFull(() => this.prune());
  }

  private formerClaimant(id: string): Claimant | undefined {
    const content = readFileIfPresent(join(this.cleaned, id));
    if (content === undefined) return undefined;
    return content === "revoked" ? "revoked" : "runner";
  }

  /** At most once a day. */
  private prune(): void {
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

/** One damaged folder must not hold up the others. Throws the first failure once all have been tried. */
export function tryEach(ids: readonly string[], work: (id: string) => void): void {
  const failures: unknown[] = [];
  for (const id of ids) {
    try {
      work(id);
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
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

/** It need not exist yet. */
function requireOwn(path: string): string {
  const status = lstatSync(path, { throwIfNoEntry: false });
  if (status === undefined || (status.isDirectory() && status.uid === process.getuid?.())) return path;
  throw new SiteRefused(`${path} is not a folder of ${userName()}`, "owner");
}

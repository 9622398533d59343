// How full a file system is: asked directly where it is local, and by a child with a deadline where it can hang.

import { statfsSync } from "node:fs";
import { type CommandResult, describeFailure, runCommand } from "../../base/command.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";

export interface Space {
  readonly sizeBytes: number;
  readonly usedBytes: number;
  /** What an ordinary user can still write. */
  readonly freeBytes: number;
  /** As `df` has it: root's reserve does not count as room. NaN where the file system has no size. */
  readonly usedPercent: number;
  /** All three are NaN where the file system does not count inodes. */
  readonly inodes: number;
  readonly freeInodes: number;
  readonly inodesUsedPercent: number;
}

export type Trouble =
  | { readonly kind: "hung"; readonly afterMs: number }
  | { readonly kind: "missing" }
  /** The file system gave an error. */
  | { readonly kind: "broken"; readonly cause: string }
  /** The question could not be put, which says nothing about the file system. */
  | { readonly kind: "not-asked"; readonly cause: string };

export type SpaceAnswer = { readonly kind: "space"; readonly space: Space } | Trouble;

export const PROBE_TIMEOUT_MS = 5000;

// Each script ends in exec, so that the process which can get stuck is the one that is waited for.
// The "/." makes an automounter mount the folder.
const STAT_SCRIPT = 'exec stat -f -c "%S %b %f %a %c %d" "$1/."';
const WRITE_SCRIPT = 'set -C; exec >"$1"; rm -f "$1"; exec dd if=/dev/zero bs=4096 count=1 conv=fsync';
const PROBE_ENVIRONMENT = { PATH: "/usr/bin:/bin", LC_ALL: "C" };

export class SpaceReader {
  private readonly known = new Map<string, SpaceAnswer>();
  private readonly outstanding = new Map<string, Promise<CommandResult>>();
  /** The longest deadline asked for each target, so that a sensor does not cut short a patient check's child. */
  private readonly patience = new Map<string, number>();

  /** `prefix` goes before each path that is asked about. */
  constructor(private readonly prefix: string) {}

  /** Only for a path on a local mount. The answer is kept until `forget`. */
  local(path: string): SpaceAnswer {
    const answer = this.known.get(path) ?? askKernel(this.prefix + path);
    this.known.set(path, answer);
    return answer;
  }

  forget(): void {
    this.known.clear();
  }

  async probe(path: string, timeoutMs: number): Promise<SpaceAnswer> {
    const result = await this.runAlone(`stat ${path}`, STAT_SCRIPT, path, timeoutMs);
    if (result.kind !== "exited" || result.status !== 0) return troubleOf(result);
    const numbers = result.stdout.trim().split(" ").map(Number);
    if (numbers.length !== 6 || !numbers.every(Number.isFinite)) {
      return { kind: "not-asked", cause: `stat printed "${oneLine(result.stdout, 80)}"` };
    }
    const [bsize = 0, blocks = 0, bfree = 0, bavail = 0, files = 0, ffree = 0] = numbers;
    return spaceOf({ bsize, blocks, bfree, bavail, files, ffree });
  }

  /** Writes one block to a new file in the folder, through to the disk or server. Leaves nothing behind. */
  async tryWriting(folder: string, timeoutMs: number): Promise<Trouble | undefined> {
    const file = `${folder}/.drover-${process.pid}-${Math.random().toString(36).slice(2)}`;
    const result = await this.runAlone(`write ${folder}`, WRITE_SCRIPT, file, timeoutMs);
    return result.kind === "exited" && result.status === 0 ? undefined : troubleOf(result);
  }

  /** Until a child is really gone, everyone who asks about its target gets its answer, and no second one starts. */
  private runAlone(target: string, script: string, path: string, waitMs: number): Promise<CommandResult> {
    const timeoutMs = Math.max(waitMs, this.patience.get(target) ?? 0);
    this.patience.set(target, timeoutMs);
    const running = this.outstanding.get(target);
    if (running !== undefined) return running;
    const options = { timeoutMs, cwd: "/", env: PROBE_ENVIRONMENT, maxOutputBytes: 8192 };
    const started = runCommand(["/bin/sh", "-c", script, "sh", this.prefix + path], options);
    this.outstanding.set(target, started);
    void started.then(async (result) => {
      if (result.kind === "timed-out") await result.gone;
      this.outstanding.delete(target);
    });
    return started;
  }
}

function askKernel(path: string): SpaceAnswer {
  try {
    return spaceOf(statfsSync(path));
  } catch (error) {
    const code = codeOf(error);
    if (code === "ENOENT") return { kind: "missing" };
    return { kind: code === "EACCES" || code === "EPERM" ? "not-asked" : "broken", cause: messageOf(error) };
  }
}

type Counts = Readonly<Record<"bsize" | "blocks" | "bfree" | "bavail" | "files" | "ffree", number>>;

function spaceOf({ bsize, blocks, bfree, bavail, files, ffree }: Counts): SpaceAnswer {
  const used = Math.max(blocks - bfree, 0);
  const countsInodes = files > 0 && ffree <= files;
  const space = {
    sizeBytes: blocks * bsize,
    usedBytes: used * bsize,
    freeBytes: bavail * bsize,
    usedPercent: (100 * used) / (used + bavail),
    inodes: countsInodes ? files : Number.NaN,
    freeInodes: countsInodes ? ffree : Number.NaN,
    inodesUsedPercent: countsInodes ? (100 * (files - ffree)) / files : Number.NaN,
  };
  return { kind: "space", space };
}

function troubleOf(result: CommandResult): Trouble {
  if (result.kind === "timed-out") return { kind: "hung", afterMs: result.afterMs };
  // The shell gives 126 and above for a program that it could not run.
  if (result.kind !== "exited" || result.status >= 126) {
    return { kind: "not-asked", cause: describeFailure("the probe", result) };
  }
  const [complaint = ""] = result.stderr.split("\n");
  const cause = oneLine(complaint.replace(/.*: /, ""), 200);
  if (/^(No such file|Directory nonexistent)/.test(cause)) return { kind: "missing" };
  return { kind: /^(Permission denied|Operation not permitted)/.test(cause) ? "not-asked" : "broken", cause };
}

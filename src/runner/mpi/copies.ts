// Copies the working folder to hosts that do not share it, brings back what they wrote, and removes the copies.
//
// The mark is a folder with a random name inside the working folder. A host takes a copy only if it can make the mark
// itself, so a folder that is shared after all, with this host or with another, is never overwritten or removed.

import { closeSync, mkdirSync, openSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { runCommand } from "../../base/command.ts";
import { DroverError } from "../../base/errors.ts";
import { compareNodeNames } from "../../base/hostlist.ts";
import { removeTree } from "../remove-tree.ts";
import { ask, describeAnswer } from "./child.ts";
import { checkSize, type Merged, mergeInto } from "./folder.ts";
import { forEachHost, type Remote, runOnHost } from "./remote.ts";

export const MARK_PREFIX = ".drover-mpi-";

const TRANSFER_TIMEOUT_MS = 3_600_000;
const REMOVE_TIMEOUT_MS = 60_000;
const RESCUE_MS = 10_000;

// In all of these, $1 is the working folder and $2 the mark's name.
const LIST = String.raw`find . -path "./$2" -prune -o ! -type d -printf "%T@ %C@ %s %p\0" | LC_ALL=C sort -z`;
const UNPACK = [
  "set -e",
  "umask 077",
  'made=; top=$1; while [ ! -e "$top" ]; do made=$top; top=$(dirname "$top"); done',
  'mkdir -p "$1"',
  'cd "$1"',
  '[ -O . ] || [ -k . ] || { echo "$1 belongs to another user" >&2; exit 1; }',
  'mkdir "$2" 2>/dev/null || { [ -d "$2" ] || mkdir "$2"; cat >/dev/null; exit; }',
  'printf %s "$made" >"$2/made"',
  "echo drover-copied",
  "tar -xpf - --no-same-owner --no-overwrite-dir",
  `${LIST} >"$2/before"`,
];
const PACK_CHANGES = [
  "set -e",
  'cd "$1"',
  `${LIST} | LC_ALL=C comm -z -13 "$2/before" - | cut -z -d " " -f 4- >"$2/changed"`,
  'tar -cf - --null --no-recursion -T "$2/changed"',
];
// Only a folder that the copy made is removed, with any parents that it made and that are empty again.
const REMOVE = [
  'made=$(cat "$1/$2/made") || exit 0',
  'rm -rf "$1/$2"',
  '[ -n "$made" ] || exit 0',
  'chmod -R u+w "$1"',
  'rm -rf "$1"',
  'top=$1; while [ "$top" != "$made" ] && top=$(dirname "$top") && rmdir "$top" 2>/dev/null; do :; done',
];
// In these, $1 is a private folder for the program alone.
const TAKE_PROGRAM = [
  "set -e",
  'mkdir -m 700 "$1" 2>/dev/null || [ -O "$1" ]',
  'cat >"$1/$2.$$"',
  'chmod 700 "$1/$2.$$"',
  'mv "$1/$2.$$" "$1/$2"',
];
const REMOVE_PROGRAM = ['rm -rf "$1"'];

/** For a process on a host that may hold copies, when no command can be started there any more. */
export async function removeCopiesHere(mark: string): Promise<void> {
  const markName = basename(mark);
  if (!markName.startsWith(MARK_PREFIX)) return;
  const run = (lines: readonly string[], ...words: string[]) =>
    runCommand(["/bin/sh", "-c", lines.join("; "), "sh", ...words], { cwd: "/", timeoutMs: REMOVE_TIMEOUT_MS });
  await Promise.all([run(REMOVE, dirname(mark), markName), run(REMOVE_PROGRAM, programFolderOf(markName))]);
}

function programFolderOf(markName: string): string {
  return join("/tmp", `${markName}-program`);
}

export class Copies {
  /** The hosts that hold a copy of the folder. */
  private readonly holders = new Set<string>();
  private programHolders: readonly string[] = [];
  /** By the clock of the folder's file system. */
  private copiedAtMs = 0;

  constructor(
    private remote: Remote,
    private readonly folder: string,
    private readonly markName: string,
  ) {}

  get hosts(): string[] {
    return [...this.holders].sort(compareNodeNames);
  }

  /** Gives the number of bytes that each host was sent. */
  async sendFolder(hosts: readonly string[]): Promise<number> {
    checkSize(this.folder);
    const archive = join(this.folder, this.markName, "folder.tar");
    const packing = ["-cf", archive, `--exclude=./${this.markName}/folder.tar`, "-C", this.folder, "."];
    // Status 1 is a file that grew meanwhile, as the job's own log does.
    await this.tar(packing, [0, 1]);
    await forEachHost(hosts, `copy ${this.folder} to`, async (host) => {
      // A copy that fails halfway is removed too.
      this.holders.add(host);
      const said = await this.send(archive, host, UNPACK, [this.folder, this.markName]);
      if (!said.includes("drover-copied")) this.holders.delete(host);
    });
    const bytes = statSync(archive).size;
    rmSync(archive);
    this.copiedAtMs = statSync(join(this.folder, this.markName)).ctimeMs;
    return bytes;
  }

  /** For a program outside the working folder. Gives its path on those hosts. */
  async sendProgram(program: string, hosts: readonly string[]): Promise<string> {
    this.programHolders = hosts;
    await forEachHost(hosts, `copy ${program} to`, async (host) => {
      await this.send(program, host, TAKE_PROGRAM, [this.programFolder, basename(program)]);
    });
    return join(this.programFolder, basename(program));
  }

  /** The copy on a host for which it fails stays there. */
  async collect(): Promise<Merged> {
    const hosts = this.hosts;
    const arrivals = (host: string): string => join(this.folder, this.markName, `from-${host}`);
    const arrived: string[] = [];
    const merged: Merged = { files: 0, renamed: [] };
    this.holders.clear();
    try {
      await forEachHost(hosts, `collect ${this.folder} from`, async (host) => {
        await this.fetchChanges(host, arrivals(host));
        arrived.push(host);
      });
    } finally {
      // In order, so that the same host's file gets the plain name in every run.
      for (const host of arrived.sort(compareNodeNames)) {
        mergeInto(this.folder, arrivals(host), { host, unchangedBeforeMs: this.copiedAtMs }, merged);
        this.holders.add(host);
      }
    }
    return merged;
  }

  /** After a failure or a signal, when there is little time. Checkpoints are worth the attempt. */
  async rescue(): Promise<void> {
    this.remote = { ...this.remote, setting: { ...this.remote.setting, signal: AbortSignal.timeout(RESCUE_MS) } };
    await this.collect();
  }

  /** Leaves the copies of the folder to the user. */
  abandon(): void {
    this.holders.clear();
  }

  /** Also after the job has been told to stop. */
  async remove(): Promise<void> {
    const remote = { ...this.remote, setting: { ...this.remote.setting, signal: undefined } };
    const removeFrom = (hosts: readonly string[], lines: readonly string[], words: readonly string[]) =>
      forEachHost(hosts, "remove the copy on", async (host) => {
        await runOnHost(remote, host, lines, words, { timeoutMs: REMOVE_TIMEOUT_MS });
      });
    await removeFrom(this.programHolders, REMOVE_PROGRAM, [this.programFolder]);
    await removeFrom(this.hosts, REMOVE, [this.folder, this.markName]);
  }

  private get programFolder(): string {
    return programFolderOf(this.markName);
  }

  private async send(file: string, host: string, lines: readonly string[], words: readonly string[]): Promise<string> {
    const stdin = openSync(file, "r");
    try {
      return await runOnHost(this.remote, host, lines, words, { stdin, timeoutMs: TRANSFER_TIMEOUT_MS });
    } finally {
      closeSync(stdin);
    }
  }

  private async fetchChanges(host: string, into: string): Promise<void> {
    const archive = `${into}.tar`;
    mkdirSync(into, { recursive: true });
    const stdout = openSync(archive, "w");
    try {
      const words = [this.folder, this.markName];
      await runOnHost(this.remote, host, PACK_CHANGES, words, { stdout, timeoutMs: TRANSFER_TIMEOUT_MS });
      await this.tar(["-xf", archive, "--no-same-owner", "-C", into], [0]);
    } finally {
      closeSync(stdout);
      removeTree(archive);
    }
  }

  private async tar(words: readonly string[], accepted: readonly number[]): Promise<void> {
    const answer = await ask(["tar", ...words], this.remote.setting, { timeoutMs: TRANSFER_TIMEOUT_MS });
    if (!accepted.includes(answer.status)) throw new DroverError(`tar failed with ${describeAnswer(answer)}`);
  }
}

// What a site is and has, found with sh alone.

import { messageOf } from "../../../base/errors.ts";
import { type BatchFacts, batchFactsIn } from "./batch-facts.ts";
import { type MpiFound, mpiIn } from "./mpi-facts.ts";
import { IN_A_LOGIN_SHELL, MACHINE, MODULES, SURROUNDINGS } from "./probe-scripts.ts";
import { Answers, type SiteShell } from "./site-shell.ts";

export interface Machine {
  /** As `uname -s` has it. */
  readonly system: string;
  /** In Node's words where it has one, such as x64. */
  readonly processor: string;
  /** Null for another C library. */
  readonly glibc: string | null;
}

export interface WorkFolder {
  readonly path: string;
  readonly fileSystem: string | null;
  readonly freeBytes: number | null;
}

export interface Account {
  readonly user: string;
  readonly uid: string;
  readonly home: string;
}

export interface SiteFacts extends Machine, Account {
  readonly batch: BatchFacts | null;
  readonly mpi: readonly MpiFound[];
  /** The account's own, the likeliest to be shared with the compute nodes first. */
  readonly folders: readonly WorkFolder[];
  readonly warnings: readonly string[];
}

const PROCESSORS = new Map([
  ["x86_64", "x64"],
  ["amd64", "x64"],
  ["aarch64", "arm64"],
]);
const OF_ONE_MACHINE = /^(ext\d|xfs|btrfs|zfs|tmpfs|overlay)/;
const MODULES_MS = 30_000;

export async function probeSite(shell: SiteShell): Promise<SiteFacts> {
  const plain = await shell(MACHINE);
  const warnings: string[] = [];
  const orNothing = (what: string) => (error: unknown) => {
    warnings.push(`${what}: ${messageOf(error)}`);
    return new Answers([]);
  };
  const variables = { script: SURROUNDINGS };
  const inLogin = await shell(IN_A_LOGIN_SHELL, { variables }).catch(orNothing("the login shell"));
  const hasLoggedIn = inLogin.one("surroundings") !== undefined;
  if (!hasLoggedIn) warnings.push("a login shell there runs no command, so what its profile sets up was not seen");
  const found = hasLoggedIn ? inLogin : await shell(SURROUNDINGS);
  const modules = hasLoggedIn
    ? await shell(MODULES, { silenceMs: MODULES_MS }).catch(orNothing("the modules cannot be listed"))
    : undefined;
  const processor = plain.one("processor") ?? "unknown";
  return {
    system: plain.one("system") ?? "unknown",
    processor: PROCESSORS.get(processor) ?? processor,
    glibc: /(?:glibc|GNU libc).*?(\d+\.\d+)[\d.]*$/i.exec(plain.one("libc") ?? "")?.[1] ?? null,
    ...accountIn(plain),
    batch: batchFactsIn(found, plain),
    mpi: mpiIn(found.all("launcher"), modules?.all("module") ?? []),
    folders: foldersIn(found.all("folder")),
    warnings,
  };
}

export async function probeAccount(shell: SiteShell): Promise<Account> {
  return accountIn(await shell(MACHINE));
}

function accountIn(plain: Answers): Account {
  return {
    user: plain.one("user") ?? "",
    uid: plain.one("uid") ?? "",
    home: withoutLastSlash(plain.one("home") ?? ""),
  };
}

/** Scratch space comes before the home, unless it is a disk of the login node. */
export function foldersIn(lines: readonly string[]): WorkFolder[] {
  const folders = new Map<string, WorkFolder>();
  for (const line of lines) {
    const [, kind, kibibytes, path] = /^([^|]*)\|(\d*)[^|]*\|(\/.*)$/.exec(line) ?? [];
    if (path === undefined) continue;
    const freeBytes = kibibytes ? Number(kibibytes) * 1024 : null;
    folders.set(withoutLastSlash(path), { path: withoutLastSlash(path), fileSystem: kind || null, freeBytes });
  }
  const isLocal = ({ fileSystem }: WorkFolder): number => Number(OF_ONE_MACHINE.test(fileSystem ?? ""));
  return [...folders.values()].sort((a, b) => isLocal(a) - isLocal(b));
}

function withoutLastSlash(path: string): string {
  return path.replace(/(?<=.)\/+$/, "");
}

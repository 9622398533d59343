// Finds the program, and which MPI it was built with.

import { chmodSync, closeSync, createReadStream, openSync, readSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { DroverError, InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import { ask, findOnPath, isExecutable } from "./child.ts";
import type { Setting } from "./request.ts";

const LDD_TIMEOUT_MS = 60_000;
const SCRIPT_BYTES = 256 << 10;
// Enough for `env A=1 valgrind --tool=none PROGRAM`.
const WRAPPER_WORDS = 8;

/** Open MPI 1.10 is libmpi.so.12, like MPICH, so its own libraries decide first. */
const OPEN_MPI_LIBRARY = /^libopen-(pal|rte)\.so|^libmpi\.so\.(20|40|80)$/;
const MPICH_LIBRARY = /^libmpich\.so|^libmpi_(cray|gnu|intel)\w*\.so/;
const MPICH_ABI = "libmpi.so.12";
const STATIC_MARKS = { openmpi: "ompi_mpi_init", mpich: "MPIR_CVAR_" } as const;

const COMMAND_START = String.raw`(?:^|[;&|(]|\b(?:exec|time|eval|then|do|else|if))\s*(?:\w+=\S*\s+){0,8}"?`;
const LAUNCHERS = String.raw`\$\{?(?:I2G_MPI_START|MPIRUN|MPIEXEC)\b|[^\s=]*\b(?:mpi-start|mpirun|mpiexec|srun|drover mpi start)(?:\.\w+)?"?(?:\s|$)`;
const LAUNCHER_PATH = /\/(?:mpi-start|mpirun|mpiexec|srun)(?:\.(?:openmpi|mpich|hydra))?$/;
const STARTS_MPI = new RegExp(`${COMMAND_START}(?:${LAUNCHERS})`);

export interface Linkage {
  /** Undefined for a script, and for a program without MPI. */
  readonly flavour?: MpiFlavour;
  /** Where its MPI library is. */
  readonly libraryFolder?: string;
  readonly libraries: readonly string[];
  readonly missing: readonly string[];
}

/** A bare name is looked for in the working folder first, since that is where a job's files are. */
export function findProgram(name: string, setting: Setting): string | undefined {
  const here = resolve(setting.cwd, name);
  return isFile(here) ? here : findOnPath(name, setting);
}

/** Its absolute path. A file of the user's that lost its mode in transfer gets it back. */
export function runnableProgram(name: string, setting: Setting): string {
  const path = findProgram(name, setting);
  if (path === undefined) {
    const where = name.includes("/") ? "no such file" : `no such program in ${setting.cwd} or on the PATH`;
    throw new InputError(`${oneLine(name, 200)}: ${where}`);
  }
  const { uid, mode, size } = statSync(path);
  if (size === 0) throw new DroverError(`${path} is empty; did a hook fail to build it?`);
  if (!isExecutable(path) && uid === process.getuid?.()) chmodSync(path, mode | 0o100);
  if (!isExecutable(path)) throw new DroverError(`${path} is not executable`);
  return path;
}

/** Whether this is a launcher, or a job script that calls one, and so must not be started once for each rank. */
export function startsMpiItself(path: string): boolean {
  return LAUNCHER_PATH.test(path) || launcherCallsIn(path).length > 0;
}

/** The lines of a script that call a launcher, without their comments. */
export function launcherCallsIn(path: string): string[] {
  const text = beginningOf(path, SCRIPT_BYTES);
  if (text.includes("\0")) return [];
  const lines = text.split("\n").map((line) => line.slice(0, 500).replace(/(^|\s)#.*/, ""));
  return lines.filter((line) => STARTS_MPI.test(line));
}

export async function linkageOf(path: string, setting: Setting): Promise<Linkage> {
  if (!isExecutable(path) || beginningOf(path, 4) !== "\x7fELF" || findOnPath("ldd", setting) === undefined) {
    return { libraries: [], missing: [] };
  }
  const inEnglish = { ...setting, env: { ...setting.env, LC_ALL: "C" } };
  const { stdout } = await ask(["ldd", path], inEnglish, { timeoutMs: LDD_TIMEOUT_MS });
  if (stdout.includes("=>")) return readLdd(stdout, path);
  return { flavour: await staticFlavour(path), libraries: [], missing: [] };
}

/** For a wrapper such as `env` or `valgrind`: the MPI of the first of its arguments that has one. */
export async function wrappedLinkage(words: readonly string[], setting: Setting): Promise<Linkage | undefined> {
  for (const word of words.slice(0, WRAPPER_WORDS)) {
    const path = findProgram(word, setting);
    const linkage = path === undefined ? undefined : await linkageOf(path, setting);
    if (linkage?.flavour !== undefined) return linkage;
  }
  return undefined;
}

export function readLdd(output: string, program: string): Linkage {
  const places = new Map<string, string>();
  for (const [, name = "", place = ""] of output.matchAll(/^\s*(\S+) => (.*?)(?: \(0x[\da-f]+\))?$/gm)) {
    places.set(name, place);
  }
  const libraries = [...places.keys()];
  const openMpi = libraries.find((name) => OPEN_MPI_LIBRARY.test(name));
  const mpich = libraries.find((name) => MPICH_LIBRARY.test(name));
  if (openMpi !== undefined && mpich !== undefined) {
    throw new DroverError(`${basename(program)} is linked with two MPIs, ${openMpi} and ${mpich}; build it with one`);
  }
  const library = openMpi ?? mpich ?? libraries.find((name) => name === MPICH_ABI);
  const missing = libraries.filter((name) => places.get(name) === "not found");
  if (library === undefined) return { libraries, missing };
  const libraryFolder = missing.includes(library) ? undefined : dirname(places.get(library) ?? "");
  return { flavour: openMpi === undefined ? "mpich" : "openmpi", libraryFolder, libraries, missing };
}

async function staticFlavour(path: string): Promise<MpiFlavour | undefined> {
  let overlap = "";
  for await (const chunk of createReadStream(path, { encoding: "latin1", highWaterMark: 1 << 20 })) {
    const text = overlap + chunk;
    if (text.includes(STATIC_MARKS.openmpi)) return "openmpi";
    if (text.includes(STATIC_MARKS.mpich)) return "mpich";
    overlap = text.slice(-20);
  }
  return undefined;
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Empty for a program that may be run but not read. */
function beginningOf(path: string, bytes: number): string {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    const buffer = Buffer.alloc(bytes);
    return buffer.toString("latin1", 0, readSync(file, buffer));
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

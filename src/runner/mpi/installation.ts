// Finds an installed MPI of a flavour. A launcher is known by what it says of itself, never by its name.

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DroverError, InputError } from "../../base/errors.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import { ask, findOnPath, isExecutable, pathFolders } from "./child.ts";
import type { Environment, Setting } from "./request.ts";
import { textIn, wordsIn } from "./variables.ts";

const VERSION_TIMEOUT_MS = 60_000;

export const FLAVOUR_NAMES: Readonly<Record<MpiFlavour, string>> = { openmpi: "Open MPI", mpich: "MPICH" };
/** The MPIs that derive from MPICH have its launcher, Hydra. */
const SPELLINGS: ReadonlyMap<string, MpiFlavour> = new Map([
  ["openmpi", "openmpi"],
  ["mpich", "mpich"],
  ["mpich2", "mpich"],
  ["mpich3", "mpich"],
  ["mvapich", "mpich"],
  ["mvapich2", "mpich"],
  ["intelmpi", "mpich"],
]);
const ANSWERS = [
  ["openmpi", /\((?:Open MPI|OpenRTE)\) (\S+)/],
  ["mpich", /HYDRA build details:\s+Version:\s+(\S+)/],
  ["mpich", /Intel\(R\) MPI Library.* Version (\S+)/],
  ["srun", /^slurm\S* (\S+)/],
] as const;
// Where Red Hat's packages are until their module is loaded.
const UNLISTED_FOLDERS = ["/usr/lib64/openmpi/bin", "/usr/lib64/mpich/bin"];

/** Put on the PATH for hooks, with a plain name for each of Debian's tools. It is no installation. */
export const ALIASES_FOLDER = "drover-mpi-aliases";

/** A site's or a job's launcher, for any flavour. */
const LAUNCHER_VARIABLE = "DROVER_MPI_LAUNCHER";

export function hasLauncher(env: Environment): boolean {
  return textIn(env, LAUNCHER_VARIABLE) !== undefined;
}

export interface Launcher {
  /** Its path, and any words that the site gave with it. */
  readonly argv: readonly [string, ...string[]];
  readonly kind: MpiFlavour | "srun" | "other";
  readonly version: string;
  /** All that it said to `--version`. */
  readonly details: string;
}

export interface Installation {
  readonly flavour: MpiFlavour;
  readonly launcher: Launcher;
}

/** Undefined for mpi-start's `generic`, which is whichever there is. */
export function parseFlavour(typed: string | undefined, place: string): MpiFlavour | undefined {
  const name = typed?.toLowerCase().replace(/[\s_-]/g, "") ?? "generic";
  if (name === "generic") return undefined;
  const flavour = SPELLINGS.get(name);
  if (flavour !== undefined) return flavour;
  const hint = didYouMean(name, SPELLINGS.keys());
  throw new InputError(`${place}: "${oneLine(typed ?? "", 40)}" is not openmpi or mpich${hint}`);
}

/** The first that is set of MPI_<FLAVOUR>_<VERSION>_<ENDING> and MPI_<FLAVOUR>_<ENDING>, in any spelling of the flavour. */
export function flavourVariable(env: Environment, flavour: MpiFlavour, ending: string): string | undefined {
  const names = variableStems(env, flavour).flatMap((stem) => {
    const version = textIn(env, "I2G_MPI_VERSION") ?? textIn(env, `MPI_${stem}_VERSION`) ?? "";
    return [`MPI_${stem}_${version.replaceAll(".", "__").replaceAll("-", "_")}_${ending}`, `MPI_${stem}_${ending}`];
  });
  return names.find((name) => textIn(env, name) !== undefined);
}

function variableStems(env: Environment, flavour: MpiFlavour): string[] {
  const typed = textIn(env, "I2G_MPI_TYPE")?.toLowerCase() ?? "";
  const spellings = [typed, ...SPELLINGS.keys()].filter((name) => SPELLINGS.get(name) === flavour);
  return spellings.map((name) => name.toUpperCase());
}

/** The folder that the user or the site names as this flavour's. */
export function namedPrefix(env: Environment, flavour: MpiFlavour): string | undefined {
  const names = [
    ...variableStems(env, flavour).map((stem) => `I2G_${stem}_PREFIX`),
    flavourVariable(env, flavour, "PATH"),
  ];
  const name = names.find((one) => one !== undefined && textIn(env, one) !== undefined);
  if (name === undefined) return undefined;
  const prefix = textIn(env, name) ?? "";
  if (!existsSync(join(prefix, "bin"))) throw new DroverError(`${name}: ${oneLine(prefix, 200)} has no folder bin`);
  return prefix;
}

/** Asks each launcher once. */
export class Installations {
  private readonly known = new Map<string, Omit<Launcher, "argv">>();

  /** The flavour of the plain `mpiexec`, else of any that is installed. */
  async defaultFlavour(setting: Setting): Promise<MpiFlavour | undefined> {
    for (const path of candidates(undefined, usualFolders(setting))) {
      const { kind } = await this.identify([path], setting);
      if (kind === "openmpi" || kind === "mpich") return kind;
    }
    return undefined;
  }

  /** `libraryFolder` is where the program finds its MPI: the launcher beside that fits it best. */
  async find(flavour: MpiFlavour, setting: Setting, libraryFolder?: string): Promise<Installation | undefined> {
    const named = await this.namedLauncher(flavour, setting);
    if (named !== undefined) return { flavour, launcher: named };
    const prefix = namedPrefix(setting.env, flavour);
    const beside = libraryFolder === undefined ? [] : [join(dirname(libraryFolder), "bin")];
    const folders = prefix === undefined ? [...beside, ...usualFolders(setting)] : [join(prefix, "bin")];
    for (const path of candidates(flavour, folders)) {
      const launcher = await this.identify([path], setting);
      if (launcher.kind === flavour) return { flavour, launcher };
    }
    if (prefix === undefined) return libraryFolder === undefined ? undefined : this.throughSrun(flavour, setting);
    throw new DroverError(`${prefix} is named as the folder of ${FLAVOUR_NAMES[flavour]}, but has no launcher of it`);
  }

  /** A vendor's MPI, such as Cray's, has a library and no launcher of its own. */
  private async throughSrun(flavour: MpiFlavour, setting: Setting): Promise<Installation | undefined> {
    const path = setting.env.SLURM_JOB_ID === undefined ? undefined : findOnPath("srun", setting);
    return path === undefined ? undefined : { flavour, launcher: await this.identify([path], setting) };
  }

  private async namedLauncher(flavour: MpiFlavour, setting: Setting): Promise<Launcher | undefined> {
    const variable = hasLauncher(setting.env)
      ? LAUNCHER_VARIABLE
      : (flavourVariable(setting.env, flavour, "MPIEXEC") ?? flavourVariable(setting.env, flavour, "MPIRUN"));
    if (variable === undefined) return undefined;
    const [name = "", ...words] = wordsIn(setting.env, variable);
    const place = variable === LAUNCHER_VARIABLE ? "the launcher" : variable;
    const path = findOnPath(name, setting);
    if (path === undefined) throw new DroverError(`${place}: ${oneLine(name, 200)} is not installed`);
    const launcher = await this.identify([path, ...words], setting);
    if (launcher.kind === flavour || launcher.kind === "srun" || launcher.kind === "other") return launcher;
    throw new DroverError(
      `${place}: ${path} belongs to ${FLAVOUR_NAMES[launcher.kind]}, ` +
        `and would start each rank of ${FLAVOUR_NAMES[flavour]} as a world of its own`,
    );
  }

  private async identify(argv: Launcher["argv"], setting: Setting): Promise<Launcher> {
    const file = realpathSync(argv[0]);
    let identity = this.known.get(file);
    if (identity === undefined) {
      const { stdout, stderr } = await ask([argv[0], "--version"], setting, { timeoutMs: VERSION_TIMEOUT_MS });
      const details = stdout + stderr;
      const [kind, pattern] = ANSWERS.find(([, answer]) => answer.test(details)) ?? [];
      identity = { kind: kind ?? "other", version: pattern?.exec(details)?.[1] ?? "", details };
      // One that could not answer may do so once its module is loaded.
      if (kind !== undefined) this.known.set(file, identity);
    }
    return { argv, ...identity };
  }
}

/** `Open MPI 4.1.4 (/usr/bin/mpiexec)`. */
export function describeInstallation({ flavour, launcher }: Installation): string {
  const version = launcher.kind === flavour ? ` ${launcher.version}` : "";
  return `${FLAVOUR_NAMES[flavour]}${version} (${launcher.argv.join(" ")})`;
}

/** A compiler such as `mpicc` of this installation. Debian's share a folder, and differ by their ending. */
export function toolOf({ flavour, launcher }: Installation, tool: string, setting: Setting): string | undefined {
  const [path] = launcher.argv;
  const folders = launcher.kind === flavour ? [dirname(path)] : usualFolders(setting);
  const isDebians = basename(path).includes(`.${flavour}`);
  const names = isDebians ? [`${tool}.${flavour}`] : [`${tool}.${flavour}`, tool];
  return folders.flatMap((folder) => names.map((name) => join(folder, name))).find(isExecutable);
}

function usualFolders({ env, cwd }: Setting): string[] {
  return [...pathFolders(env, cwd).filter((folder) => basename(folder) !== ALIASES_FOLDER), ...UNLISTED_FOLDERS];
}

function candidates(flavour: MpiFlavour | undefined, folders: readonly string[]): string[] {
  const own = flavour === undefined ? [] : [`mpiexec.${flavour}`];
  const names = [...own, "mpiexec", "mpirun", "mpiexec.hydra"];
  return folders.flatMap((folder) => names.map((name) => join(folder, name))).filter(isExecutable);
}

// Puts a job's program into its Apptainer image. MPI's launcher stays outside, and starts a container for each rank.

import { existsSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { DroverError } from "../base/errors.ts";
import type { JobCommand, MpiFlavour, Payload } from "../contracts/job-spec.ts";
import type { Environment } from "./job-environment.ts";
import { locateProgram, type Workplace } from "./job-program.ts";
import { ask, describeAnswer, findOnPath } from "./mpi/child.ts";
import { FLAVOUR_NAMES } from "./mpi/installation.ts";
import { readLdd } from "./mpi/program.ts";

export interface Contained extends JobCommand {
  readonly env: Environment;
  /** The MPI that the program has in the image, if that can be told. */
  readonly flavour: MpiFlavour | undefined;
}

/** The first use of an address fetches the image. */
const TRIAL_TIMEOUT_MS = 3_600_000;
const NO_PROGRAM = 97;
const TRIAL = `program=$(command -v "$1") && [ -e "$program" ] || exit ${NO_PROGRAM}; LC_ALL=C ldd "$program" 2>/dev/null; exit 0`;
const ADDRESS = /^[a-z][a-z-]+:/;
/** They name folders of the host. */
const IMAGES_OWN = ["PATH", "LD_LIBRARY_PATH"];

/** Tries the image first, so that a fault of the site is not taken for the program's own exit code. */
export async function contain(
  { executable, arguments: words, environment, launch }: Payload,
  image: NonNullable<Payload["image"]>,
  workplace: Workplace & { readonly linked: readonly string[] },
  signal: AbortSignal,
): Promise<Contained> {
  const { cwd } = workplace;
  const runtime = findOnPath("apptainer", workplace) ?? findOnPath("singularity", workplace);
  if (runtime === undefined) {
    throw new DroverError("neither apptainer nor singularity is on the PATH; load its module in the site's setup");
  }
  const path = ADDRESS.test(image.name) ? image.name : resolve(cwd, image.name);
  if (path.startsWith("/") && !existsSync(path)) throw new DroverError(`the image ${image.name} is not on this node`);
  const isSent = !executable.startsWith("/") && statSync(resolve(cwd, executable), { throwIfNoEntry: false })?.isFile();
  const program = isSent ? locateProgram(executable, workplace) : executable;
  // A comma or a colon would split the path. Apptainer then mounts the working folder by its own default.
  const binds = [cwd, ...workplace.linked].flatMap((folder) => (/[,:]/.test(folder) ? [] : ["--bind", folder]));
  const exec = ["exec", ...binds, "--pwd", cwd, ...image.options, path];
  const prefix = basename(runtime).toUpperCase();
  const env = {
    ...(launch !== "once" && FOR_RANKS),
    // Or it would run what stands in $(...) within a variable.
    [`${prefix}_NO_EVAL`]: "1",
    ...workplace.env,
    ...overriding(environment, workplace.env, prefix),
  };
  const setting = { cwd, env, signal, stdio: ["ignore", "ignore", "ignore"] as const };
  const trial = await ask([runtime, ...exec, "/bin/sh", "-c", TRIAL, "sh", program], setting, {
    timeoutMs: TRIAL_TIMEOUT_MS,
  });
  if (trial.status === NO_PROGRAM) throw new DroverError(`${executable} is not in the image ${image.name}`);
  const lacksShell = /\/bin\/sh.*(no such file|not found)/i.test(trial.stderr);
  if (trial.status !== 0 && !lacksShell) {
    const stderr = stripVTControlCharacters(trial.stderr).replace(/^(INFO|WARNING):.*\n/gm, "");
    throw new DroverError(`the image ${image.name} cannot be started: ${describeAnswer({ ...trial, stderr })}`);
  }
  const { flavour, missing } = readLdd(trial.stdout, program);
  if (flavour !== undefined && launch !== flavour && (launch === "openmpi" || launch === "mpich")) {
    throw new DroverError(`in the image, ${executable} is built with ${FLAVOUR_NAMES[flavour]}; ask for ${flavour}`);
  }
  if (missing.length > 0) {
    throw new DroverError(`${executable} needs ${missing.join(", ")}, which the image ${image.name} does not have`);
  }
  return { executable: runtime, arguments: [...exec, program, ...words], env, flavour };
}

/** Ranks in user namespaces of their own cannot reach each other's memory or /proc. A library built here may not load. */
const FOR_RANKS = {
  OMPI_MCA_btl_vader_single_copy_mechanism: "none",
  UCX_POSIX_USE_PROC_LINK: "n",
  DROVER_MPI_FINALIZE_FIX: "0",
};

/** An image's own variables win over the host's, and these over both. */
function overriding(settings: Payload["environment"], env: Environment, prefix: string): Environment {
  const names = settings.map(([name]) => name).filter((name) => !IMAGES_OWN.includes(name));
  const plain = names.filter((name) => !/^(APPTAINER|SINGULARITY)/.test(name));
  return Object.fromEntries(plain.map((name) => [`${prefix}ENV_${name}`, env[name]]));
}

// The rows of the job probes' table, for one flavour.

import { plural } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { type FlavourResult, type ProbeFinding, worstStatus } from "../../contracts/probes.ts";
import { JOB_PROBES, type JobProbeRequest, runLimitOf } from "./request.ts";
import type { Trial } from "./transcript.ts";

export interface Judged {
  readonly findings: readonly ProbeFinding[];
  readonly result: FlavourResult;
}

const ROWS = {
  scheduler: { code: "scheduler-unknown", status: "WARNING" },
  flavour: { code: "flavour-unconfirmed", status: "WARNING" },
  compile: { code: "compile-failed", status: "CRITICAL" },
  distribute: { code: "distribute-failed", status: "CRITICAL" },
  run: { code: "run-failed", status: "CRITICAL" },
  layout: { code: "wrong-layout", status: "CRITICAL" },
  collect: { code: "collect-failed", status: "CRITICAL" },
} as const;
type Fault = readonly [stage: keyof typeof ROWS, message: string];

/** How each flavour's library names itself. Other flavours must be in that name. */
const LIBRARIES: ReadonlyMap<string, RegExp> = new Map([
  ["openmpi", /Open MPI/i],
  ["mpich", /MPICH|MVAPICH|Intel/i],
  ["mpich2", /MPICH|MVAPICH|Intel/i],
  ["mpich3", /MPICH|MVAPICH|Intel/i],
  ["mvapich2", /MVAPICH/i],
  ["intelmpi", /Intel/i],
]);
/** What `timeout` exits with. */
const OUT_OF_TIME = 124;

export function judgeTrial(trial: Trial, request: JobProbeRequest): Judged {
  const { flavour, program, output } = trial;
  const failure = isBeyondLauncher(trial) ? undefined : failureOf(trial, request);
  const faults = [schedulerDoubt(trial), flavourDoubt(trial), failure].filter((fault) => fault !== undefined);
  const findings = faults.map(([stage, message]) => ({ ...ROWS[stage], message, flavour, stage }));
  const stage = faults.at(-1)?.[0];
  const result = {
    flavour,
    status: worstStatus(findings.map(({ status }) => status)),
    ...(stage && { stage, output }),
    ...(program.wrongWords === 0 && {
      latencyUs: program.latencyUs,
      bandwidthBytesPerSecond: program.bandwidthBytesPerSecond,
    }),
    ...(program.worlds.length > 0 && { hosts: [...new Set(program.worlds.flat())] }),
  };
  return { findings, result };
}

/** For a flavour that was only tried in case the site has it. */
export function isAbsent(trial: Trial): boolean {
  return trial.compiler === "" || isAnotherMpi(trial);
}

/** Where one that has not ended is. */
export function stageOf({ isCompiled, hasRun }: Trial): keyof typeof ROWS {
  if (hasRun) return "collect";
  return isCompiled ? "run" : "compile";
}

/** Such as LAM. That says nothing against the site. */
function isBeyondLauncher({ failure }: Trial): boolean {
  return failure?.stage === "flavour" && failure.reason.includes("is not openmpi or mpich");
}

function isAnotherMpi({ flavour, program: { library } }: Trial): boolean {
  if (library === undefined) return false;
  return !(LIBRARIES.get(flavour)?.test(library) ?? library.toLowerCase().includes(flavour));
}

function schedulerDoubt({ scheduler, failure }: Trial): Fault | undefined {
  const doubt = "the scheduler's kind cannot be determined";
  if (failure?.stage === "scheduler") return ["scheduler", `${doubt}: ${failure.reason}`];
  if (scheduler !== "" && scheduler !== "mpi-start-dummy") return undefined;
  return ["scheduler", `${doubt}: the job has the variables of none`];
}

function flavourDoubt(trial: Trial): Fault | undefined {
  const { failure, compiler, program } = trial;
  const doubt = (cause: string): Fault => ["flavour", `its environment cannot be confirmed: ${cause}`];
  if (isBeyondLauncher(trial)) return doubt("Drover's launcher does not know it; try the site's own mpi-start");
  if (failure?.stage === "flavour") return doubt(failure.reason);
  if (compiler === "") return doubt("the launcher finds no compiler for it");
  if (isAnotherMpi(trial)) return doubt(`the program was built with ${program.library}`);
  if (program.worlds.length > 0 && program.library === undefined) return doubt("its library does not name itself");
  return undefined;
}

/** The first thing that went wrong. */
function failureOf(trial: Trial, request: JobProbeRequest): Fault | undefined {
  const { program, exitStatus, failure } = trial;
  const layout = wrongLayout(program.worlds, request);
  if (layout !== undefined) return ["layout", layout];
  if (exitStatus === OUT_OF_TIME) {
    const stage = stageOf(trial);
    return [stage, `the stage ${stage} did not end within ${formatDuration(runLimitOf(request))}`];
  }
  if (!trial.isCompiled) return beforeProgram(trial);
  if (program.wrongWords) return ["run", `the run fails: ${plural(program.wrongWords, "word")} arrived changed`];
  if (failure !== undefined) return launcherFailure(failure);
  // mpi-start distributes between the hook and the run, and does not say where it gave up.
  if (request.mpiStart && exitStatus !== 0 && !trial.hasRun && program.worlds.length === 0) {
    return ["distribute", `distributing the binary fails: ${causeIn(trial)}`];
  }
  if (exitStatus !== 0) return ["run", `the run fails: ${causeIn(trial)}`];
  if (program.wrongWords === undefined || program.worlds.length === 0) {
    return ["run", "the run fails: the launcher exited with status 0, but the program did not get to its end"];
  }
  const ranks = program.worlds.flat().slice(0, trial.canFetch ? undefined : 1);
  const lacking = ranks.flatMap((host, rank) => (trial.collected.has(rank) ? [] : `${rank} (${host})`));
  if (lacking.length === 0) return undefined;
  return ["collect", `collecting results fails: the first node has none of rank ${lacking.join(", ")}`];
}

function beforeProgram(trial: Trial): Fault {
  const { compiler, failure } = trial;
  if (compiler !== undefined) return ["compile", `compilation fails: ${causeIn(trial)}`];
  if (failure?.stage === "flavour") return ["compile", `compilation fails: ${failure.reason}`];
  return ["run", `the run fails before anything is compiled: ${failure?.reason ?? causeIn(trial)}`];
}

function launcherFailure({ stage, reason }: NonNullable<Trial["failure"]>): Fault {
  if (/when it is asked for|separate worlds/.test(reason)) return ["layout", `it cannot run as asked: ${reason}`];
  // A hook of the user's may have built the program with another MPI's compiler.
  if (stage === "flavour" && reason.includes(" is built with ")) return ["compile", `compilation fails: ${reason}`];
  // Before it copies anything, Drover tries the launcher.
  if (stage === "distribute" && !/cannot start|does not fit/.test(reason)) {
    return ["distribute", `distributing the binary fails: ${reason}`];
  }
  if (stage === "collect" || stage === "post-hook") return ["collect", `collecting results fails: ${reason}`];
  return ["run", `the run fails: ${reason}`];
}

function wrongLayout(worlds: Trial["program"]["worlds"], { probe }: JobProbeRequest): string | undefined {
  const { hosts, ranksAHost } = JOB_PROBES[probe];
  const [world] = worlds;
  if (world === undefined) return undefined;
  const asked = `${hosts * ranksAHost} slots, ${ranksAHost} on each of ${hosts} hosts`;
  if (worlds.length > 1) return `it ran as ${worlds.length} separate worlds, not as one on ${asked}`;
  const counts = new Map<string, number>();
  for (const host of world) counts.set(host, (counts.get(host) ?? 0) + 1);
  if (counts.size === hosts && [...counts.values()].every((count) => count === ranksAHost)) return undefined;
  const found = [...counts].map(([host, count]) => `${count} on ${host}`).join(", ");
  return `it ran on ${plural(world.length, "slot")} (${found}), not on ${asked}`;
}

/** The line that most likely says why. */
function causeIn({ output, exitStatus }: Trial): string {
  const lines = output.split("\n").filter((line) => /\w/.test(line) && !line.startsWith("drover: "));
  const line = lines.find((each) => /error|fatal|fail|cannot|not found|denied/i.test(each)) ?? lines[0];
  return line === undefined ? `status ${exitStatus}` : `${line} (status ${exitStatus})`;
}

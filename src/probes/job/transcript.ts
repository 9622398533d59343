// Reads what a probe's job has printed into what happened to each flavour. All of it is the site's text.

import * as z from "zod";
import { oneLine } from "../../base/text.ts";
import { stageOutcome } from "../../contracts/attempt.ts";
import { PROBE_LIMITS } from "../../contracts/probes.ts";
import { notesIn, type ProgramReport, readProgramOutput } from "./program.ts";

/** Of `drover mpi start --report`. */
const launchReport = z.object({
  result: z.object({ stage: z.string().optional(), reason: z.string().optional() }),
  stages: z.array(stageOutcome),
});

export interface Trial {
  readonly flavour: string;
  /** As the launcher names it. Undefined, like `compiler`, if the launcher did not get to the hook. */
  readonly scheduler: string | undefined;
  /** Empty if the launcher found none for this flavour. */
  readonly compiler: string | undefined;
  readonly isCompiled: boolean;
  readonly program: ProgramReport;
  /** The launcher got to the hook that follows the run. */
  readonly hasRun: boolean;
  /** The ranks whose results are on the first node. */
  readonly collected: ReadonlySet<number>;
  /** Two of mpi-start's ways to distribute files have no way back. */
  readonly canFetch: boolean;
  /** The launcher's. Undefined if it has not exited. */
  readonly exitStatus: number | undefined;
  /** Drover's launcher says where it gave up. */
  readonly failure: { readonly stage: string; readonly reason: string } | undefined;
  /** The end of what the compiler, the launcher and the program printed. */
  readonly output: string;
}

export function readTrials(log: string): Trial[] {
  return log
    .split(/^(?=drover-probe flavour )/m)
    .filter((section) => section.startsWith("drover-probe flavour "))
    .map(readTrial);
}

function readTrial(section: string): Trial {
  const note = (name: string): string | undefined => notesIn(section, name)[0];
  const status = note("status");
  return {
    flavour: note("flavour") ?? "",
    scheduler: note("scheduler"),
    compiler: note("compiler"),
    isCompiled: note("compiled") !== undefined,
    program: readProgramOutput(section),
    hasRun: note("ran") !== undefined,
    collected: new Set(notesIn(section, "collected").map((line) => Number.parseInt(line, 10))),
    canFetch: note("one-way") === undefined,
    exitStatus: status === undefined ? undefined : Number(status),
    failure: failureIn(note("report")),
    output: printedIn(section),
  };
}

function failureIn(report: string | undefined): Trial["failure"] {
  try {
    const { stage, reason } = launchReport.parse(JSON.parse(report ?? "")).result;
    return stage === undefined || reason === undefined ? undefined : { stage, reason };
  } catch {
    // There is none from a launcher that was killed, or from the site's own.
    return undefined;
  }
}

/** Printable lines, without the probe's own notes. */
export function printedIn(log: string): string {
  const lines = log.split("\n").filter((line) => line.trim() !== "" && !line.includes("drover-probe "));
  const last = lines.slice(-PROBE_LIMITS.output / 2).map((line) => oneLine(line));
  return last.join("\n").slice(-PROBE_LIMITS.output);
}

// Keeps an MPI job away from where a job probe has failed for its flavour.

import { oneLine } from "../../base/text.ts";
import { MPI_FLAVOURS, type MpiFlavour } from "../../contracts/job-spec.ts";
import { MPI_TITLES } from "../../contracts/mpi-tags.ts";
import { describeFailure, LONGEST_STAGE } from "../../contracts/probe-verdict.ts";
import type { JobProbeName } from "../../contracts/probes.ts";
import { PROBE_FAILED, statusAttribute } from "../../info/verdicts/attributes.ts";
import type { AdView } from "./ad-view.ts";
import type { Demand } from "./demands.ts";
import type { MpiNeed } from "./mpi-needs.ts";

const JOB_PROBES: readonly JobProbeName[] = ["simple", "complex"];
const FAILED = PROBE_FAILED.toLowerCase();
const STATUS_KEYS = JOB_PROBES.flatMap((probe) => [null, ...MPI_FLAVOURS].map((flavour) => keyOf(probe, flavour)));

function keyOf(probe: JobProbeName, flavour: MpiFlavour | null): string {
  return statusAttribute(probe, flavour).toLowerCase();
}

export function probeDemand(need: MpiNeed): Demand {
  return {
    clause: `${need === "mpi" ? "an MPI" : MPI_TITLES[need]} that passes its probes`,
    keys: [FAILED, ...STATUS_KEYS],
    limit: FAILED,
    refusal(ad) {
      // A job that names no flavour may have been built with one that works.
      if (need === "mpi" && MPI_FLAVOURS.some((flavour) => works(ad, flavour))) return undefined;
      const failures = failuresAt(ad, need);
      return failures && `${failures}; IgnoreProbes = true overrides this`;
    },
  };
}

/** In words; undefined if there are none. */
export function failuresAt(ad: AdView, need: MpiNeed): string | undefined {
  if (ad.value(FAILED) !== true) return undefined;
  const failures = JOB_PROBES.flatMap((probe) => {
    const tried = MPI_FLAVOURS.filter((flavour) => ad.text(keyOf(probe, flavour)) !== undefined);
    const subjects = tried.length === 0 ? [null] : tried.filter((flavour) => need === "mpi" || need === flavour);
    return subjects.flatMap((flavour) => failureOf(ad, probe, flavour) ?? []);
  });
  return failures.join(", and ") || undefined;
}

function failureOf(ad: AdView, probe: JobProbeName, flavour: MpiFlavour | null): string | undefined {
  const key = keyOf(probe, flavour);
  if (ad.text(key) !== "CRITICAL") return undefined;
  const ended = new Date(Number(ad.value(`${key}time`)) * 1000);
  const time = Number.isNaN(ended.getTime()) ? undefined : ended.toISOString();
  return describeFailure({ probe, flavour, time, stage: oneLine(ad.text(`${key}stage`) ?? "", LONGEST_STAGE) });
}

function works(ad: AdView, flavour: MpiFlavour): boolean {
  const hasPassed = JOB_PROBES.some((probe) => ["OK", "WARNING"].includes(ad.text(keyOf(probe, flavour)) ?? ""));
  return hasPassed && failuresAt(ad, flavour) === undefined;
}

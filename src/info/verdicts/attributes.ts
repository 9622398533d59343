// Verdicts as the attributes of an ad.

import { MPI_FLAVOURS, type MpiFlavour } from "../../contracts/job-spec.ts";
import { isJobFailure, type ProbeVerdict } from "../../contracts/probe-verdict.ts";
import { isPassing, PROBES, type ProbeName, worstStatus } from "../../contracts/probes.ts";
import type { AdValue, QueueAd } from "../glue/queue-ad.ts";
import { latestVerdicts } from "./verdicts.ts";

type Attributes = Record<string, AdValue | null>;

/** True where a job probe is CRITICAL for any flavour; else absent. */
export const PROBE_FAILED = "DroverProbeFailed";

const PROBE_WORDS: Readonly<Record<ProbeName, string>> = { env: "Env", simple: "Simple", complex: "Complex" };
const FLAVOUR_WORDS: Readonly<Record<MpiFlavour, string>> = { openmpi: "OpenMPI", mpich: "MPICH" };

/** The name of the status. Its time and stage have `Time` and `Stage` after that. */
export function statusAttribute(probe: ProbeName, flavour: MpiFlavour | null): string {
  return `DroverProbe${PROBE_WORDS[probe]}${flavour === null ? "" : FLAVOUR_WORDS[flavour]}`;
}

/** The ad with these verdicts, and with those of its own that they do not replace. */
export function withVerdicts(ad: QueueAd, verdicts: readonly ProbeVerdict[]): QueueAd {
  if (verdicts.length === 0) return ad;
  const probes = latestVerdicts([...verdicts, ...(ad.probes ?? [])]);
  const outdated = attributesOf(ad.probes ?? []);
  const kept = Object.entries(ad.attributes).filter(([name]) => !Object.hasOwn(outdated, name));
  return { ...ad, probes, attributes: { ...Object.fromEntries(kept), ...attributesOf(probes) } };
}

function attributesOf(verdicts: readonly ProbeVerdict[]): Record<string, AdValue> {
  const all: Attributes = { [PROBE_FAILED]: verdicts.some(isJobFailure) || null, ...figuresOf(verdicts) };
  for (const probe of PROBES) {
    const ofProbe = verdicts.filter((verdict) => verdict.probe === probe);
    const worst = worstStatus(ofProbe.map(({ status }) => status));
    const deciding = ofProbe.find(({ status }) => status === worst);
    if (deciding) Object.assign(all, statusOf({ ...deciding, flavour: null }), ...ofProbe.map(statusOf));
  }
  return Object.fromEntries(Object.entries(all).flatMap(([name, value]) => (value === null ? [] : [[name, value]])));
}

function statusOf({ probe, flavour, status, time, stage }: ProbeVerdict): Attributes {
  const name = statusAttribute(probe, flavour);
  return { [name]: status, [`${name}Time`]: Math.floor(Date.parse(time) / 1000), [`${name}Stage`]: stage };
}

/** Only of flavours that work. The simple probe's go first: it is the more frequent, and runs at more sites. */
function figuresOf(verdicts: readonly ProbeVerdict[]): Attributes {
  const failures = verdicts.filter(isJobFailure);
  const isBroken = (own: ProbeVerdict): boolean =>
    failures.some(({ flavour }) => [null, own.flavour].includes(flavour));
  const sound = verdicts.filter((verdict) => isPassing(verdict.status) && !isBroken(verdict));
  const figures: Attributes = {};
  for (const [name, key, best] of [
    ["DroverMPILatency", "latencyUs", Math.min],
    ["DroverMPIBandwidth", "bandwidthBytesPerSecond", Math.max],
  ] as const) {
    const found: number[] = [];
    for (const flavour of [...MPI_FLAVOURS, null]) {
      const figure = sound.find((verdict) => verdict.flavour === flavour && verdict[key] !== null)?.[key] ?? null;
      if (figure !== null) found.push(figure);
      if (flavour !== null) figures[name + FLAVOUR_WORDS[flavour]] = figure;
    }
    figures[name] = found.length === 0 ? null : best(...found);
  }
  return figures;
}

// Verdicts as `Key=value` texts on a queue, which is how both versions of GLUE carry them.

import { MPI_FLAVOURS } from "../../contracts/job-spec.ts";
import { type ProbeVerdict, probeVerdict } from "../../contracts/probe-verdict.ts";
import { PROBES } from "../../contracts/probes.ts";
import { keyed } from "../glue/entries.ts";
import { targetsOf } from "../glue/entry-index.ts";
import { type Entry, valuesOf } from "../ldif/entry.ts";

function prefixOf({ probe, flavour }: Pick<ProbeVerdict, "probe" | "flavour">): string {
  return flavour === null ? `Probe.${probe}` : `Probe.${probe}.${flavour}`;
}

export function verdictTexts(verdicts: readonly ProbeVerdict[] = []): string[] {
  return verdicts.flatMap((verdict) => {
    const { status, time, stage, latencyUs, bandwidthBytesPerSecond } = verdict;
    const values = { Status: status, Time: time, Stage: stage, LatencyUs: latencyUs };
    return keyed({ ...values, BytesPerSecond: bandwidthBytesPerSecond }).map((text) => `${prefixOf(verdict)}.${text}`);
  });
}

/** `attribute` is the one of the queue's entry that holds the texts. */
export function verdictsIn(queue: Entry, attribute: string, warn: (warning: string) => void): ProbeVerdict[] {
  if (!valuesOf(queue, attribute).some((text) => /^\s*probe\./i.test(text))) return [];
  const subjects = PROBES.flatMap((probe) => [null, ...MPI_FLAVOURS].map((flavour) => ({ probe, flavour })));
  return subjects.flatMap((subject) => {
    const text = (key: string): string | null => targetsOf(queue, attribute, `${prefixOf(subject)}.${key}`)[0] || null;
    const figure = (key: string): number | null => (text(key) === null ? null : Number(text(key)));
    const status = text("Status")?.toUpperCase();
    if (status === undefined) return [];
    const figures = { latencyUs: figure("LatencyUs"), bandwidthBytesPerSecond: figure("BytesPerSecond") };
    const written = { ...subject, status, time: text("Time"), stage: text("Stage"), ...figures };
    const { data, error } = probeVerdict.safeParse(written);
    if (error) warn(`${prefixOf(subject)} is ignored: its ${String(error.issues[0]?.path[0])} cannot be read`);
    return data ?? [];
  });
}

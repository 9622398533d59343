// From a probe's result to its verdicts, and from all that are known of a site to those that count.

import { oneLine } from "../../base/text.ts";
import { MPI_FLAVOURS } from "../../contracts/job-spec.ts";
import { flavourOfTag } from "../../contracts/mpi-tags.ts";
import { LONGEST_STAGE, type ProbeVerdict } from "../../contracts/probe-verdict.ts";
import { type FlavourResult, PROBES, type ProbeResult, worstStatus } from "../../contracts/probes.ts";

type Outcome = Omit<FlavourResult, "flavour">;

/** One for each flavour that a job probe tried, or else one for the whole. */
export function verdictsOf(result: ProbeResult): ProbeVerdict[] {
  const { probe, endedAt: time } = result;
  const verdict = (flavour: ProbeVerdict["flavour"], outcome: Outcome): ProbeVerdict => ({
    probe,
    flavour,
    status: outcome.status,
    stage: outcome.stage && outcome.status !== "OK" ? oneLine(outcome.stage, LONGEST_STAGE) : null,
    time,
    latencyUs: outcome.latencyUs ?? null,
    bandwidthBytesPerSecond: outcome.bandwidthBytesPerSecond ?? null,
  });
  const { status, findings } = result;
  const whole = { status, stage: findings.find((finding) => finding.status === status)?.stage };
  if (probe === "env" || result.flavours.length === 0) return [verdict(null, whole)];

  // A failure that is put down to no flavour, such as a second timeout, counts for each that did not pass.
  const isUnexplained = status === "CRITICAL" && !result.flavours.some((tried) => tried.status === "CRITICAL");
  const unproven = result.flavours.filter((tried) => tried.status !== "OK");
  const blamed = new Set(unproven.length > 0 ? unproven : result.flavours);
  const outcomes = result.flavours.map((tried) =>
    isUnexplained && blamed.has(tried) ? { ...tried, ...whole } : tried,
  );
  const named = MPI_FLAVOURS.flatMap((flavour) => {
    const gravest = gravestOf(outcomes.filter((tried) => flavourOfTag(tried.flavour) === flavour));
    return gravest ? [verdict(flavour, gravest)] : [];
  });
  // The site's default MPI may have been tried under no name.
  const unnamed = gravestOf(outcomes.filter((tried) => /^(mpi|default|generic)?$/i.test(tried.flavour)));
  return named.length === 0 && unnamed ? [verdict(null, unnamed)] : named;
}

function gravestOf(outcomes: readonly Outcome[]): Outcome | undefined {
  const worst = worstStatus(outcomes.map(({ status }) => status));
  return outcomes.find(({ status }) => status === worst);
}

/**
 * For each probe, either one for the whole or one for each flavour. The later replaces the earlier, and of two with
 * the same time the first counts. UNKNOWN replaces nothing.
 */
export function latestVerdicts(verdicts: readonly ProbeVerdict[]): ProbeVerdict[] {
  const order = (one: ProbeVerdict, other: ProbeVerdict): number =>
    Number(one.status === "UNKNOWN") - Number(other.status === "UNKNOWN") ||
    Date.parse(other.time) - Date.parse(one.time);
  return PROBES.flatMap((probe) => {
    const latestFirst = verdicts.filter((verdict) => verdict.probe === probe).sort(order);
    const whole = latestFirst.findIndex(({ flavour }) => flavour === null);
    if (whole === 0) return latestFirst.slice(0, 1);
    const since = whole < 0 ? latestFirst : latestFirst.slice(0, whole);
    return MPI_FLAVOURS.flatMap((flavour) => since.find((verdict) => verdict.flavour === flavour) ?? []);
  });
}

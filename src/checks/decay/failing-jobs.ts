// Nodes on which jobs fail unusually often. Most failures are the job's own, so each job is measured against how the
// same user's jobs fare on other nodes. What jobs say can only ever raise a warning.

import type { Clock } from "../../base/clock.ts";
import { type EndedJob, JOB_ENDED } from "../../contracts/batch.ts";
import { FINDINGS } from "../../contracts/findings.ts";
import type { CheckResult } from "../../contracts/health.ts";
import type { Analyzer } from "../../plugins/plugin.ts";

interface Tally {
  runs: number;
  failures: number;
}

const LOOK_BACK_MS = 3 * 86_400_000;
// So that a mended node is soon clear again.
const LATEST_RUNS = 30;
const LEAST_FAILURES = 5;
/** The chance that any healthy node of the site is flagged. */
const FALSE_ALARM = 0.01;
const LOOKS_A_WINDOW = 6;

export function failingJobsAnalyzer(
  endedSince: (time: number) => Promise<EndedJob[]>,
  windowMs: () => number,
  clock: Clock,
): Analyzer {
  let lookedAt = Number.NEGATIVE_INFINITY;
  let newEnds = false;
  return {
    kind: "analyzer",
    name: "failing-jobs",
    consumes: [JOB_ENDED.name],
    produces: [FINDINGS],
    consume() {
      newEnds = true;
    },
    async conclude(context) {
      if (clock.monotonic() - lookedAt < windowMs() / (newEnds ? LOOKS_A_WINDOW : 1)) return;
      lookedAt = clock.monotonic();
      newEnds = false;
      for (const [node, result] of judgeNodesByJobs(await endedSince(clock.now() - LOOK_BACK_MS))) {
        context.publish(FINDINGS, { node, results: [result], validMs: 3 * windowMs(), failAfter: 1, clearAfter: 1 });
      }
    },
  };
}

/** For each node that has run enough jobs to tell. */
export function judgeNodesByJobs(ended: readonly EndedJob[]): Map<string, CheckResult> {
  // A job that was cancelled, or ran out of time or memory, says nothing about its nodes.
  const runs = ended.filter(
    ({ outcome }) => outcome === "completed" || outcome === "failed" || outcome === "node-failed",
  );
  const byNode = new Map<string, EndedJob[]>();
  for (const run of runs.toSorted((a, b) => a.endedAt - b.endedAt)) {
    for (const node of run.nodes) {
      const here = byNode.get(node) ?? [];
      here.push(run);
      byNode.set(node, here);
    }
  }
  const everywhere = tallyByUser(runs);
  const enough = [...byNode].filter(([, here]) => here.length >= LEAST_FAILURES);
  return new Map(enough.map(([node, here]) => [node, judge(here, everywhere, FALSE_ALARM / byNode.size)]));
}

function judge(here: readonly EndedJob[], everywhere: ReadonlyMap<string, Tally>, threshold: number): CheckResult {
  const latest = here.slice(-LATEST_RUNS);
  const allHere = tallyByUser(here);
  let [failures, expected, weighedFailures, weighedExpected] = [0, 0, 0, 0];
  for (const [user, recent] of tallyByUser(latest)) {
    const runsElsewhere = (everywhere.get(user)?.runs ?? 0) - (allHere.get(user)?.runs ?? 0);
    const failuresElsewhere = (everywhere.get(user)?.failures ?? 0) - (allHere.get(user)?.failures ?? 0);
    const usualRate = (failuresElsewhere + 0.5) / (runsElsewhere + 1);
    // A user who runs little elsewhere gives little to compare with, however much they run here.
    const weight = Math.min(1, (runsElsewhere + 1) / recent.runs);
    failures += recent.failures;
    expected += usualRate * recent.runs;
    weighedFailures += weight * recent.failures;
    weighedExpected += weight * usualRate * recent.runs;
  }
  const unusual = failures >= LEAST_FAILURES && chanceOfAtLeast(weighedFailures, weighedExpected) < threshold;
  const message = `${failures} of its last ${latest.length} jobs failed; the same users' jobs elsewhere would make it ${expected.toFixed(1)}`;
  return { id: "failing-jobs", status: unusual ? "warning" : "ok", message };
}

/** Chernoff's upper bound, for independent trials. */
function chanceOfAtLeast(seen: number, expected: number): number {
  return seen <= expected ? 1 : Math.exp(seen - expected - seen * Math.log(seen / expected));
}

function tallyByUser(runs: readonly EndedJob[]): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  for (const { user, outcome } of runs) {
    const tally = tallies.get(user) ?? { runs: 0, failures: 0 };
    tally.runs += 1;
    tally.failures += outcome === "completed" ? 0 : 1;
    tallies.set(user, tally);
  }
  return tallies;
}

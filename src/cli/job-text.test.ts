import { expect, test } from "vitest";
import type { JobSummary } from "../contracts/broker.ts";
import { adviceAfter, standingOf } from "./job-text.ts";

test.each([
  ["deep", ["Slurm ended the job: time limit"], "longer WallTime"],
  ["deep", ["the job ran out of its wall time of 2s"], "longer WallTime"],
  ["deep", ["a node failed", "it reached its time limit"], "longer WallTime"],
  ["deep", ["it ran out of memory"], "more Memory"],
  ["deep", ["a node failed"], "higher RetryCount"],
  ["shallow", ["the prologue failed", "the prologue failed"], "unlikely to help"],
  ["shallow", ["a node failed", "the prologue failed"], "higher ShallowRetryCount"],
] as const)("after %s failures %j, the advice has %j", (outcome, reasons, advice) => {
  expect(adviceAfter(reasons.map((reason) => ({ outcome, reason })))).toContain(advice);
});

test.each([
  ["failed at beta after the payload started: why", "aborted: "],
  ["refused by beta: why", "aborted: "],
  ["withdrawn from beta: why", "aborted: "],
  ["it expired", "aborted at beta: "],
])("with the reason %j, the site is named once", (reason, start) => {
  const job = { state: "aborted", site: "beta", exitCode: null, unknown: false, reason } as JobSummary;
  expect(standingOf(job)).toBe(start + reason);
});

import { expect, test } from "vitest";
import type { JobState, JobSummary } from "../contracts/broker.ts";
import type { WorkflowView } from "../contracts/workflow.ts";
import { groupOf } from "./job-group.ts";

const job = (result: JobState | number) =>
  (typeof result === "number" ? { state: "done", exitCode: result } : { state: result, exitCode: null }) as JobSummary;

test.each<[(JobState | number)[], JobState, number | null]>([
  [[0, 0], "done", 0],
  [[0, 3, 4], "done", 3],
  [[0, "cancelled"], "cancelled", null],
  [["cancelled", "aborted", 0], "aborted", null],
  [["aborted", "waiting"], "waiting", null],
  [["waiting", "running", 1], "running", null],
])("%j is %s, with %s", (results, state, exitCode) => {
  expect(groupOf({ nodes: results.map(job) } as WorkflowView)).toMatchObject({ state, exitCode });
});

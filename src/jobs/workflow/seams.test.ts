// Workflows and resubmissions together with submit limits, checkpoints and data that stays at a site.

import { expect, test } from "vitest";
import { ANN, BrokerStand, type JobWish, orderOf, submissionOf } from "../../../test/support/broker-stand.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import type { JobData } from "../../contracts/job-spec.ts";

const key = "once-more";
const MESH = [{ name: "mesh", path: "mesh" }];

function withData(wish: JobWish, data: Partial<JobData>): JobWish {
  const { payload } = orderOf(wish).spec;
  return { ...wish, payload: { ...payload, data: { checkpoint: [], siteInputs: [], siteOutputs: [], ...data } } };
}

/** The placer prefers the first site unless a checkpoint is elsewhere, and knows of no site that has a SiteInput. */
async function standWithData() {
  const stand = await BrokerStand.up({ put_aside_after: 100 });
  const { place } = stand.placer;
  stand.placer.place = async (wish) => {
    if (wish.spec.payload.data?.siteInputs.length) return { unmatched: "no job has left it there" };
    return await place({
      ...wish,
      onlyAt: wish.onlyAt ?? (wish.barred.has(wish.resumesAt) ? undefined : wish.resumesAt),
    });
  };
  return stand;
}

test("a job that was cancelled while it waited for room goes where its resubmission says", async () => {
  const stand = await BrokerStand.up();
  stand.alpha.mostJobs = 0;
  stand.beta.mostJobs = 0;
  const id = await stand.submit({ requirements: "alpha" });
  await stand.pass(1000);
  await stand.broker.cancel({ owner: ANN, oversees: false }, id);
  await stand.broker.resubmit(ANN, id, submissionOf([{ requirements: "beta" }], key));
  stand.alpha.mostJobs = undefined;
  await stand.pass(10_000);
  stand.beta.mostJobs = undefined;
  await stand.untilIdle();
  expect(await stand.outcomes(id)).toEqual(["beta exited"]);
});

test("a child that waited for room does not run before the parent that was resubmitted with it", async () => {
  const stand = await BrokerStand.up();
  stand.beta.mostJobs = 0;
  const { id, jobs } = await stand.submitAll([
    { name: "a", input: "a", seconds: 60, requirements: "alpha" },
    { name: "b", input: "b", after: ["a"], requirements: "beta" },
  ]);
  await stand.pass(80_000);
  await stand.broker.cancel({ owner: ANN, oversees: false }, jobs[1]);
  await stand.broker.resubmit(ANN, id, { key, from: ["a"] });
  stand.beta.mostJobs = undefined;
  await stand.untilIdle();
  expect(stand.beta.runs).toHaveLength(1);
  expect(stand.beta.runs[0].began).toBeGreaterThanOrEqual(stand.alpha.runs[1].ended);
});

test.each([true, false])("a child follows the SiteOutput of its parent (ahead: %s)", async (submitAhead) => {
  const stand = await standWithData();
  const { jobs } = await stand.submitAll([
    withData({ name: "a", input: "a", requirements: "beta", graph: { submitAhead } }, { siteOutputs: MESH }),
    withData({ name: "b", after: ["a"] }, { siteInputs: MESH }),
  ]);
  await stand.pass(1000);
  expect(stand.beta.batchJobs).toHaveLength(submitAhead ? 2 : 1);
  await stand.untilIdle();
  expect(await stand.outcomes(jobs[1])).toEqual(["beta exited"]);
});

test("a child whose SiteInput lies at two sites ends at once, and says why", async () => {
  const stand = await standWithData();
  const wind = [{ name: "wind", path: "wind" }];
  const { jobs } = await stand.submitAll([
    withData({ name: "a", input: "a", requirements: "alpha" }, { siteOutputs: MESH }),
    withData({ name: "b", input: "b", requirements: "beta" }, { siteOutputs: wind }),
    withData({ name: "c", after: ["a", "b"] }, { siteInputs: [...MESH, ...wind] }),
  ]);
  await stand.untilIdle();
  const reason = expect.stringContaining("a has left mesh at alpha, and b has left wind at beta");
  expect(await stand.show(jobs[2])).toMatchObject({ state: "aborted", reason });
});

test.each([
  [[], "beta exited", undefined],
  [["work"], "alpha exited", 1],
])("resubmitted from %j, a job with a checkpoint at beta is: %s", async (from, outcome, startsOverAfter) => {
  const stand = await standWithData();
  stand.sites = [stand.beta, stand.alpha];
  const id = await stand.submit(withData({ exitCode: 1 }, { checkpoint: ["state"] }));
  await stand.untilIdle();
  stand.sites.reverse();
  const orders: AttemptOrder[] = [];
  for (const site of stand.sites) site.fate = (order) => orders.push(order) && "runs";
  await stand.broker.resubmit(ANN, id, { key, from });
  await stand.untilIdle();
  expect([await stand.outcomes(id), orders[0].startsOverAfter]).toEqual([["beta exited", outcome], startsOverAfter]);
});

test("a retry that waits for room does not leave its checkpoint for an idle site", async () => {
  const stand = await standWithData();
  stand.alpha.fate = () => {
    if (stand.alpha.batchJobs.length === 8) stand.alpha.mostJobs = 0;
    return stand.alpha.batchJobs.length <= 8 ? "node-fails" : "runs";
  };
  const wish = withData({ retries: { deep: 1, shallow: 0 } }, { checkpoint: ["state"] });
  const { jobs } = await stand.submitAll(Array(8).fill(wish));
  await stand.pass(20_000);
  await stand.pass(2 * 3_600_000);
  stand.alpha.mostJobs = undefined;
  await stand.untilIdle();
  for (const id of jobs) expect(await stand.outcomes(id)).toEqual(["alpha deep", "alpha exited"]);
});

test("no stage of an attempt that has lost its node is shown as running", async () => {
  const stand = await BrokerStand.up();
  const { poll } = stand.alpha;
  const stages = [{ stage: "payload", status: "running", message: "", time: "2030-01-01T00:00:00Z" } as const];
  stand.alpha.fate = () => "node-fails";
  stand.alpha.poll = async (attempts) => {
    const reports = await poll.call(stand.alpha, attempts);
    return reports.map((report) => ({ ...report, record: report.record && { ...report.record, stages } }));
  };
  const id = await stand.submit();
  await stand.untilIdle();
  expect((await stand.show(id)).attempts[0].stages).toMatchObject([{ status: "failed", message: "cut off" }]);
});

// What a sweep costs its site in calls, and how it waits where the site takes only so many jobs.

import { expect, test } from "vitest";
import { ANN, asking, BrokerStand, quiet } from "../../../test/support/broker-stand.ts";
import { SiteUnreachable } from "../sites/job-site.ts";

const DAY = 86_400_000;
const callsApartFromPolls = ({ alpha }: BrokerStand) => alpha.calls.filter((call) => call !== "poll");
const states = async (stand: BrokerStand, group: string) =>
  (await stand.broker.list(asking(ANN), { group, limit: 10_000 })).map(({ state }) => state);

/** Large commits take several turns of the event loop. */
async function until(stand: BrokerStand, isMet: () => boolean) {
  for (let round = 0; !isMet(); round++) {
    expect(round).toBeLessThan(5000);
    await (round % 20 === 19 ? stand.pass(500) : quiet());
  }
}

test.each([3, 100])("%i jobs are sent, fetched and cleaned up in a call each", async (count) => {
  const stand = await BrokerStand.up();
  const { jobs } = await stand.submitAll(Array(count).fill({ input: "mesh" }));
  await until(stand, () => stand.broker.isIdle());
  expect(callsApartFromPolls(stand)).toEqual(["submit", "readFiles", "clean"]);
  expect([await stand.output(jobs.at(-1)), stand.alpha.runs.length]).toEqual(["mesh", count]);
});

test("jobs that end one after another are still fetched many at a time", async () => {
  const stand = await BrokerStand.up();
  await stand.submitAll(Array.from({ length: 300 }, (_, index) => ({ seconds: index / 20 })));
  await until(stand, () => stand.broker.isIdle());
  expect(stand.alpha.count("readFiles")).toBeLessThan(20);
});

test("a call that was lost is revoked in one, and its jobs go elsewhere together", async () => {
  const stand = await BrokerStand.up();
  stand.alpha.submit = () => Promise.reject(new SiteUnreachable("the connection broke"));
  await stand.submitAll(Array(50).fill({}));
  await stand.untilIdle();
  expect(callsApartFromPolls(stand)).toEqual(["revoke", "cancel", "clean"]);
  expect([stand.beta.count("submit"), stand.beta.runs.length]).toEqual([1, 50]);
});

test("jobs beyond a site's limit wait, say why, and follow without using an attempt", async () => {
  const stand = await BrokerStand.up();
  stand.sites = [stand.alpha];
  stand.alpha.mostJobs = 10;
  const { jobs } = await stand.submitAll(Array(50).fill({}));
  await stand.pass(500);
  const reason = "it waits for room at alpha: AssocMaxSubmitJobLimit";
  expect(await stand.show(jobs[49])).toMatchObject({ state: "waiting", reason, attempts: [] });
  await stand.untilIdle();
  expect(await Promise.all(jobs.map((id) => stand.outcomes(id)))).toEqual(jobs.map(() => ["alpha exited"]));
  expect(stand.alpha.count("submit")).toBeLessThan(15);
  expect((await stand.show(jobs[49])).timeline.length).toBeLessThan(8);
});

test("jobs that wait for room outlast a weekend, a restart and an outage, and can be cancelled", async () => {
  const stand = await BrokerStand.up();
  stand.sites = [stand.alpha];
  stand.alpha.mostJobs = 0;
  const { id, jobs } = await stand.submitAll(Array(3).fill({}));
  await stand.pass(500);
  stand.alpha.down = "all";
  await stand.restartAfter(3 * DAY);
  await stand.pass(3_600_000);
  await stand.broker.cancel(asking(ANN), jobs[1]);
  Object.assign(stand.alpha, { down: undefined, mostJobs: 1 });
  await stand.untilIdle();
  expect(await states(stand, id)).toEqual(["done", "cancelled", "done"]);
});

test("jobs that wait for room go to an idle site, a few at a time", async () => {
  const stand = await BrokerStand.up();
  stand.alpha.mostJobs = 2;
  for (const site of stand.sites) site.fate = () => "stays-queued";
  await stand.submitAll(Array(50).fill({}));
  await stand.pass(60_000);
  expect(stand.sites.map(({ aliveJobs }) => aliveJobs.length)).toEqual([2, 10]);
});

test("one job's bad output keeps no other's from the broker", async () => {
  const stand = await BrokerStand.up();
  const { jobs } = await stand.submitAll(["a", "b".repeat(100_000), "c", "d"].map((input) => ({ input })));
  await stand.pass(2000);
  const open = stand.alpha.openOutput.bind(stand.alpha);
  stand.alpha.openOutput = (id, path) => {
    if (id === `${jobs[0]}-1`) throw new Error("it is gone");
    const content = open(id, path);
    // The first is spoilt, and the second breaks the stream off.
    if (id === `${jobs[1]}-1`) return { ...content, stream: content.stream.map((chunk) => Buffer.alloc(chunk.length)) };
    return id === `${jobs[2]}-1` ? { ...content, stream: content.stream.take(0) } : content;
  };
  await stand.untilIdle();
  const warnings = await Promise.all(jobs.map(async (id) => (await stand.show(id)).warnings.join()));
  const causes = ["it is gone", "not as the job left it", "has shrunk"].map((cause) => expect.stringContaining(cause));
  expect(warnings).toEqual([...causes, ""]);
  expect([await stand.output(jobs[3]), stand.alpha.folders.size]).toEqual(["d", 3]);
});

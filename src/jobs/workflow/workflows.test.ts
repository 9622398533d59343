// Workflows on a real broker with simulated sites. A node's `out` is its own input, then its parents' `out`.

import { describe, expect, test } from "vitest";
import { ANN, asking, BOB, BrokerStand, type JobWish, submissionOf } from "../../../test/support/broker-stand.ts";
import { SiteRefused } from "../sites/job-site.ts";

const DAY_MS = 86_400_000;
const node = (name: string, after: string[] = [], more: JobWish = {}): JobWish => ({
  name,
  after,
  input: name,
  ...more,
});
const chain = (a: JobWish = {}, b: JobWish = {}, c: JobWish = {}) => [
  node("a", [], a),
  node("b", ["a"], b),
  node("c", ["b"], c),
];

async function submitted(wishes: JobWish[], settings = {}, prepare = (_: BrokerStand) => {}) {
  const stand = await BrokerStand.up(settings);
  prepare(stand);
  const { id, jobs } = await stand.submitAll(wishes);
  const view = () => stand.broker.workflow(asking(ANN), id);
  return {
    stand,
    id,
    jobs,
    view,
    statuses: async () => (await view()).nodes.map(({ status }) => status),
    runs: () => jobs.map((job) => stand.sites.flatMap(({ runs }) => runs).filter(({ jobId }) => jobId === job).length),
  };
}

function mostAtOnce({ sites }: BrokerStand) {
  const runs = sites.flatMap((site) => site.runs);
  return Math.max(...runs.map(({ began }) => runs.filter((run) => run.began <= began && began < run.ended).length));
}

describe("a child", () => {
  test("is queued behind its parent, and runs while the broker is away", async () => {
    const { stand, jobs, view, runs } = await submitted(chain());
    await stand.pass(500);
    expect((await view()).nodes.map(({ status, reason }) => [status, reason]).slice(1)).toEqual([
      ["queued", expect.stringMatching(/it waits for a|Priority/)],
      ["queued", expect.stringMatching(/it waits for b|Priority/)],
    ]);
    await stand.broker.close();
    await stand.pass(30_000);
    expect(runs()).toEqual([1, 1, 1]);
    await stand.start();
    await stand.untilIdle();
    expect([runs(), await stand.output(jobs[2]), stand.alpha.folders.size]).toEqual([[1, 1, 1], "cba", 0]);
  });

  test("finds its parent's folder though it is queued long after the parent's end", async () => {
    const { stand, jobs } = await submitted(chain().slice(0, 2), {}, ({ alpha }) => {
      alpha.fate = () => {
        alpha.queueMs = alpha.batchJobs.length === 1 ? 1000 : 60_000;
        return "runs";
      };
    });
    await stand.pass(30_000);
    await stand.restartAfter(0);
    expect((await stand.show(jobs[0])).state).toBe("done");
    await stand.untilIdle();
    expect([await stand.outcomes(jobs[1]), stand.alpha.folders.size]).toEqual([["alpha exited"], 0]);
  });

  test("gets files from two sites, through the broker from the one that it is not at", async () => {
    const { stand, jobs } = await submitted([
      node("a", [], { requirements: "beta" }),
      node("b", [], { requirements: "alpha", seconds: 30 }),
      node("c", ["a", "b"]),
      node("d", ["c"], { requirements: "beta" }),
    ]);
    await stand.pass(2000);
    expect((await stand.show(jobs[2])).reason).toBe("it waits for a, b");
    await stand.pass(15_000);
    expect(await stand.outcomes(jobs[2])).toEqual(["alpha open"]);
    await stand.untilIdle();
    expect([await stand.outcomes(jobs[3]), await stand.output(jobs[3])]).toEqual([["beta exited"], "dcab"]);
  });

  test("gets an output that the broker had to leave at the site", async () => {
    const wishes = chain({ input: "x".repeat(500), requirements: "alpha" }, { requirements: "beta" }).slice(0, 2);
    const { stand, jobs } = await submitted(wishes, { output_quota: 100 });
    await stand.untilIdle();
    expect(await stand.output(jobs[1])).toBe(`b${"x".repeat(500)}`);
  });

  test.each([true, false])("follows a parent that moves, at no cost in retries (dropped: %s)", async (drops) => {
    const wishes = chain({ retries: { deep: 1, shallow: 0 } });
    const { stand, jobs, runs } = await submitted(wishes, {}, ({ alpha }) => {
      alpha.fate = () => "node-fails";
      alpha.dropsOrphans = drops;
    });
    await stand.untilIdle();
    expect(runs()).toEqual([2, 1, 1]);
    const outcomes = await stand.outcomes(jobs[2]);
    expect([new Set(outcomes.slice(0, -1)), outcomes.at(-1)]).toEqual([new Set(["alpha withdrawn"]), "beta exited"]);
    expect([await stand.output(jobs[2]), stand.alpha.aliveJobs]).toEqual(["cba", []]);
  });

  test("waits at the broker if its site refuses dependencies, and still runs there", async () => {
    const { stand, jobs } = await submitted(chain().slice(0, 2), {}, ({ alpha }) => {
      alpha.refusal = ({ after }) => after && new SiteRefused("Job dependency problem", "job");
    });
    await stand.untilIdle();
    expect(await stand.outcomes(jobs[1])).toEqual(["alpha withdrawn", "alpha withdrawn", "alpha exited"]);
  });

  test("is not submitted ahead if the workflow says so", async () => {
    const { stand, statuses } = await submitted(chain({ graph: { submitAhead: false } }));
    await stand.pass(3000);
    expect(await statuses()).toEqual(["running", "waiting", "waiting"]);
    await stand.untilIdle();
    expect(await statuses()).toEqual(["succeeded", "succeeded", "succeeded"]);
  });

  test("neither times out nor expires while its parent runs, and keeps its parents' output", async () => {
    const long = { seconds: (3 * DAY_MS) / 1000, requirements: "alpha" };
    const wishes = [node("a"), node("b", [], long), node("c", ["b"]), node("d", ["a", "b"], { requirements: "beta" })];
    const settings = { queue_timeout: 60_000, keep_outputs: 1000, poll_interval: DAY_MS / 10 };
    const { stand, jobs } = await submitted(wishes, settings);
    await stand.pass(20_000);
    stand.sites = [stand.alpha];
    await stand.restartAfter(2 * DAY_MS);
    await stand.pass(120_000);
    expect(await stand.outcomes(jobs[2])).toEqual(["alpha open"]);
    expect([(await stand.show(jobs[3])).state, await stand.output(jobs[0])]).toEqual(["waiting", "a"]);
  });

  test("that matches nothing has a day from its parent's end", async () => {
    const { stand, jobs } = await submitted(chain({ seconds: 100 }, { requirements: "gamma" }).slice(0, 2));
    await stand.pass(10_000);
    await stand.restartAfter(2 * DAY_MS);
    await stand.pass(300_000);
    expect(await stand.show(jobs[1])).toMatchObject({ state: "waiting", reason: "no queue matches" });
    await stand.restartAfter(DAY_MS);
    await stand.pass(180_000);
    expect((await stand.show(jobs[1])).reason).toContain("it expired");
  });

  test("fails without running if its parent has not made the file", async () => {
    const dependencies = [{ parent: "a", child: "b", files: [{ path: "oot" }] }];
    const { stand, jobs, runs } = await submitted([node("a", [], { graph: { dependencies } }), node("b")]);
    await stand.untilIdle();
    expect(runs()).toEqual([1, 0]);
    expect((await stand.show(jobs[1])).reason).toContain("a has left no output oot; did you mean out?");
  });
});

describe("the limit on running nodes", () => {
  test("holds in a sweep, also after a restart", async () => {
    const wishes = Array.from({ length: 9 }, (_, index) => node(`n${index}`, [], { graph: { maxRunning: 2 } }));
    const { stand, jobs, runs } = await submitted(wishes);
    await stand.pass(8000);
    expect((await stand.show(jobs[8])).reason).toBe("it waits its turn: Max_Running_Nodes is 2");
    await stand.restartAfter(0);
    await stand.untilIdle();
    expect([mostAtOnce(stand), runs()]).toEqual([2, wishes.map(() => 1)]);
  });

  test("lets a chain go ahead, but not more children than may run", async () => {
    const fan = ["x", "y", "z"].map((name) => node(name, ["c"]));
    const { stand, runs } = await submitted([...chain({ graph: { maxRunning: 1 } }), ...fan]);
    await stand.pass(1000);
    await stand.broker.close();
    await stand.pass(60_000);
    expect(runs()).toEqual([1, 1, 1, 1, 0, 0]);
    await stand.start();
    await stand.untilIdle();
    expect([mostAtOnce(stand), runs()]).toEqual([1, [1, 1, 1, 1, 1, 1]]);
  });

  test("is not used up by a node that matches nothing", async () => {
    const { stand, statuses } = await submitted([
      node("a", [], { graph: { maxRunning: 1 }, requirements: "gamma" }),
      node("b"),
    ]);
    await stand.pass(15_000);
    expect(await statuses()).toEqual(["waiting", "succeeded"]);
  });
});

describe("after a failure", () => {
  const broken = () => [...chain({}, { exitCode: 3 }), node("d", ["c"]), node("e", ["a"])];
  const key = "the-same-key";

  test("only what depends on it is left out, and only that runs again, with a mended description", async () => {
    const { stand, id, jobs, view, statuses, runs } = await submitted(broken());
    await stand.untilIdle();
    expect(await statuses()).toEqual(["succeeded", "failed", "skipped", "skipped", "succeeded"]);
    expect((await view()).nodes.slice(2, 4).map(({ reason }) => reason)).toEqual([
      "not run: its parent b exited with 3",
      "not run: its parent c was not run",
    ]);
    const mended = submissionOf([node("e", ["a"]), ...chain(), node("d", ["c", "e"])], key);
    expect((await stand.broker.resubmit(ANN, id, mended)).jobs).toEqual(jobs.slice(1, 4));
    await stand.untilIdle();
    expect((await stand.broker.resubmit(ANN, id, mended)).jobs).toEqual(jobs.slice(1, 4));
    await stand.untilIdle();
    expect([runs(), await stand.output(jobs[3])]).toEqual([[1, 2, 1, 1, 1], "deacba"]);
    await expect(stand.broker.resubmit(ANN, id, { key: "another-key" })).rejects.toThrow("nothing to resubmit");
  });

  test("retries are counted anew, and the inputs are still there days later", async () => {
    const wishes = chain({ retries: { deep: 1, shallow: 0 } });
    const { stand, id, statuses, runs } = await submitted(wishes, { put_aside_after: 100 }, ({ sites }) => {
      for (const site of sites) site.fate = ({ id }) => (/0-[123]$/.test(id) ? "node-fails" : "runs");
    });
    await stand.untilIdle();
    await stand.restartAfter(5 * DAY_MS);
    await stand.pass(5000);
    await stand.broker.resubmit(ANN, id, { key });
    await stand.untilIdle();
    expect([runs(), new Set(await statuses())]).toEqual([[4, 1, 1], new Set(["succeeded"])]);
  });

  test("a node that has succeeded runs again on request, with all that follows it", async () => {
    const { stand, id, runs } = await submitted([...chain(), node("e", ["a"]), node("solve_10"), node("solve_20")]);
    await stand.untilIdle();
    await expect(stand.broker.resubmit(ANN, id, { key, from: ["slove"] })).rejects.toThrow(/did you mean "?solve"?\?/);
    await stand.broker.resubmit(ANN, id, { key, from: ["B", "solve"] });
    await stand.untilIdle();
    expect(runs()).toEqual([1, 2, 2, 1, 2, 2]);
  });

  test("a cancelled node takes its descendants out of the queue, and brings them back", async () => {
    const { stand, jobs, statuses, runs } = await submitted(chain());
    await stand.pass(2000);
    await stand.broker.cancel(asking(ANN), jobs[1]);
    await stand.untilIdle();
    expect([await statuses(), stand.alpha.folders.size]).toEqual([["succeeded", "cancelled", "skipped"], 0]);
    await stand.broker.resubmit(ANN, jobs[1], { key });
    await stand.untilIdle();
    expect([runs(), await stand.output(jobs[2])]).toEqual([[1, 1, 1], "cba"]);
  });

  test("a resubmission that does not fit changes nothing", async () => {
    const { stand, id, statuses } = await submitted(broken());
    const resubmit = (more: object, owner = ANN) => stand.broker.resubmit(owner, id, { key, ...more });
    await expect(resubmit({ from: ["a"] })).rejects.toThrow("is not over");
    await stand.untilIdle();
    await expect(resubmit({}, BOB)).rejects.toThrow("there is no job");
    await expect(resubmit({ from: ["bb"] })).rejects.toThrow('there is no node "bb"');
    await expect(resubmit(submissionOf(chain()))).rejects.toThrow("this description has 3 jobs");
    await expect(resubmit(submissionOf(broken().with(4, node("f"))))).rejects.toThrow('lacks the node "e"');
    await expect(resubmit(submissionOf(broken().with(0, node("a", ["d"]))))).rejects.toThrow("a cycle");
    await stand.restartAfter(31 * DAY_MS);
    await stand.pass(5000);
    await expect(resubmit({})).rejects.toThrow("the output of a has been removed (broker.keep_outputs); add --from a");
    expect(await statuses()).toEqual(["succeeded", "failed", "skipped", "skipped", "succeeded"]);
  });
});

test.each([
  [[node("a", ["b"]), node("b", ["a"])], "the dependencies form a cycle: b -> a -> b"],
  [[node("mesh"), node("b", ["mess"])], 'there is no node "mess"; did you mean mesh?'],
  [[node("a"), node("a"), node("b", ["a"])], 'there are two nodes named "a"'],
])("a wrong graph is refused whole", async (wishes, message) => {
  const stand = await BrokerStand.up();
  await expect(stand.submitAll(wishes)).rejects.toThrow(message);
  expect(await stand.broker.list(asking(ANN), { limit: 10 })).toEqual([]);
});

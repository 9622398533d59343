// Kills the broker at every step of a workflow, and in seeded trials of random graphs among other faults.
// Whatever happens, each node must run to its end exactly once, after its parents and with their files.

import { expect, test } from "vitest";
import { LATEST_MS, Life, runThrough } from "../../../test/support/broker-lives.ts";
import { BrokerStand, type JobWish } from "../../../test/support/broker-stand.ts";
import type { Fate } from "../../../test/support/simulated-job-site.ts";
import { Random } from "../../base/random.ts";

const SEEDS = Number(process.env.BROKER_SEEDS ?? 4);

async function expectEachOnce(stand: BrokerStand, jobs: string[], wishes: JobWish[]) {
  const runs = stand.sites.flatMap((site) => site.runs.filter(({ jobId }) => jobs.includes(jobId)));
  const ends = new Map<string, { at: number; letters: string }>();
  for (const [index, { name, after, input }] of wishes.entries()) {
    const job = await stand.show(jobs[index]);
    const story = JSON.stringify(job.timeline, null, 1);
    expect(job, story).toMatchObject({ state: "done", exitCode: 0 });
    const own = runs.filter(({ jobId }) => jobId === job.id).sort((a, b) => a.began - b.began);
    const lost = job.attempts.filter(({ outcome }) => outcome === "deep");
    expect(
      own.map(({ completed }) => completed ?? false),
      story,
    ).toEqual([...lost.map(() => false), true]);
    for (const parent of after) expect(own[0].began).toBeGreaterThanOrEqual(ends.get(parent).at);
    const letters = [...input, ...after.flatMap((parent) => [...ends.get(parent).letters])].sort().join("");
    expect([...(await stand.output(job.id))].sort().join("")).toBe(letters);
    ends.set(name, { at: own.at(-1).ended, letters });
  }
  const atOnce = runs.map(({ began }) => runs.filter((run) => run.began <= began && began < run.ended).length);
  expect(Math.max(...atOnce)).toBeLessThanOrEqual(wishes[0].graph?.maxRunning ?? jobs.length);
  for (const site of stand.sites) {
    expect([site.aliveJobs, [...site.folders.keys()], site.turnedBack]).toEqual([[], [], []]);
  }
}

test("a parent, a child beside it and one elsewhere survive a kill at each step", { timeout: 120_000 }, async () => {
  const wishes = [
    { name: "a", after: [], input: "a", seconds: 0.6 },
    { name: "b", after: ["a"], input: "b", seconds: 0.1 },
    { name: "c", after: ["a"], input: "c", seconds: 0.1, requirements: "beta" },
  ];
  const stand = await BrokerStand.up({ put_aside_after: 1000 });
  for (const site of stand.sites) site.queueMs = 100;
  for (let step = 1; ; step++) {
    const first = new Life(stand, step);
    const lives = [first];
    await expectEachOnce(stand, await runThrough(stand, wishes, () => lives.pop() ?? new Life(stand, 0)), wishes);
    if (first.steps < step) return expect(step).toBeGreaterThan(30);
  }
});

test.each(Array.from({ length: SEEDS }, (_, index) => index + 1))("each node runs once with seed %i", async (seed) => {
  const random = new Random(seed);
  const stand = await BrokerStand.up({ start_timeout: 10_000, queue_timeout: 20_000, put_aside_for: 5000 });
  const faults: Fate[] = ["stays-queued", "vanishes", "no-runner", "prologue-fails", "node-fails-early", "node-fails"];
  for (const site of stand.sites) {
    site.fate = () => (random.next() < 0.8 ? "runs" : random.pick(faults));
    site.queueMs = random.between(0, 3000);
    site.recordLagMs = random.between(0, 3000);
    site.dropsOrphans = random.next() < 0.5;
    site.mostJobs = random.pick([undefined, undefined, 2]);
  }
  const names = [..."abcdefg"];
  const wishes = names.map((name, index) => ({
    name,
    input: name,
    after: names.slice(0, index).filter(() => random.next() < 0.3),
    requirements: random.pick([null, null, "alpha", "beta"]),
    seconds: random.between(1, 5),
    retries: { deep: 100, shallow: 100 },
    graph: { maxRunning: random.pick([null, 1, 2, 3]) },
  }));
  let lives = 0;
  const nextLife = () => {
    const life = new Life(stand, ++lives > 25 ? 0 : random.between(1, 60));
    life.losesAnswer = () => random.next() < 0.05;
    life.lateByMs = random.pick([undefined, 0, 1100, LATEST_MS]);
    return life;
  };
  const jobs = await runThrough(stand, wishes, nextLife, async (life) => {
    for (const site of stand.sites) {
      if (random.next() < (site.down ? 0.3 : 0.03)) site.down = site.down ? undefined : random.pick(["all", "batch"]);
    }
    if (life.isDead) await stand.clock.advance(random.pick([0, 0, 2000, 30_000]));
    return random.next() < 0.03;
  });
  await expectEachOnce(stand, jobs, wishes);
  expect(lives).toBeGreaterThan(1);
});

// Kills the broker at every step of a job's course, and in seeded trials among other faults.
// Whatever happens, each job must end with its own output, and its payload must not have run twice.

import { expect, test } from "vitest";
import { LATEST_MS, Life, runThrough } from "../../../test/support/broker-lives.ts";
import { BrokerStand, type JobWish } from "../../../test/support/broker-stand.ts";
import type { Fate } from "../../../test/support/simulated-job-site.ts";
import { Random } from "../../base/random.ts";

const SEEDS = Number(process.env.BROKER_SEEDS ?? 4);

async function expectEachOnce(stand: BrokerStand, jobs: string[], wishes: JobWish[]) {
  for (const [index, id] of jobs.entries()) {
    const job = await stand.show(id);
    const story = JSON.stringify(job.timeline, null, 1);
    expect(job, story).toMatchObject({ state: "done", exitCode: wishes[index].exitCode ?? 0 });
    expect(await stand.output(id)).toBe(wishes[index].input);
    expect(await stand.stdout(id)).toBe(`begun ${id}-${job.attempts.length}\nended\n`);
    const runs = stand.sites
      .flatMap(({ runs }) => runs.filter(({ jobId }) => jobId === id))
      .sort((a, b) => a.began - b.began);
    const lost = job.attempts.filter(({ outcome }) => outcome === "deep");
    // Only a run that the site destroyed is followed by another, and only once it is over.
    expect(
      runs.map(({ completed }) => completed ?? false),
      story,
    ).toEqual([...lost.map(() => false), true]);
    for (const [before, run] of runs.slice(1).entries()) expect(run.began).toBeGreaterThanOrEqual(runs[before].ended);
  }
  for (const site of stand.sites) {
    expect([site.aliveJobs, [...site.folders.keys()]]).toEqual([[], []]);
    expect(new Set(site.batchJobs.map(({ name }) => name)).size).toBe(site.batchJobs.length);
  }
}

test.each([
  { story: "a job that runs", fate: "runs", retries: { deep: 0, shallow: 0 }, lateByMs: undefined },
  { story: "a job whose last call arrives late", fate: "runs", retries: { deep: 0, shallow: 0 }, lateByMs: 1100 },
  { story: "a job that loses its node", fate: "node-fails", retries: { deep: 1, shallow: 0 }, lateByMs: undefined },
] as const)("$story survives a kill at each step", { timeout: 120_000 }, async ({ fate, retries, lateByMs }) => {
  const wishes = [{ input: "mesh", seconds: 0.2, retries }];
  const stand = await BrokerStand.up({ put_aside_after: 1000 });
  stand.alpha.fate = () => fate;
  for (const site of stand.sites) site.queueMs = 300;
  for (let step = 1; ; step++) {
    const first = Object.assign(new Life(stand, step), { lateByMs });
    const lives = [first];
    const jobs = await runThrough(stand, wishes, () => lives.pop() ?? new Life(stand, 0));
    await expectEachOnce(stand, jobs, wishes);
    if (first.steps < step) return expect(step).toBeGreaterThan(20);
  }
});

test("a sweep beyond a site's limit survives a kill at each step", { timeout: 120_000 }, async () => {
  const wishes = ["a", "a", "b"].map((input) => ({ input, seconds: 0.2 }));
  const stand = await BrokerStand.up({ put_aside_after: 1000 });
  stand.sites = [Object.assign(stand.alpha, { queueMs: 300, mostJobs: 2 })];
  for (let step = 1; ; step++) {
    const first = Object.assign(new Life(stand, step), { lateByMs: step % 2 === 0 ? 1100 : undefined });
    const lives = [first];
    await expectEachOnce(stand, await runThrough(stand, wishes, () => lives.pop() ?? new Life(stand, 0)), wishes);
    if (first.steps < step) return expect(step).toBeGreaterThan(20);
  }
});

test.each(Array.from({ length: SEEDS }, (_, index) => index + 1))(
  "no job is lost or doubled with seed %i",
  async (seed) => {
    const random = new Random(seed);
    const stand = await BrokerStand.up({ start_timeout: 10_000, queue_timeout: 20_000, put_aside_for: 5000 });
    const faults: Fate[] = [
      "stays-queued",
      "vanishes",
      "no-runner",
      "hangs",
      "prologue-fails",
      "node-fails-early",
      "node-fails",
    ];
    for (const site of stand.sites) {
      site.fate = () => (random.next() < 0.6 ? "runs" : random.pick(faults));
      site.queueMs = random.between(0, 3000);
      site.mostJobs = seed % 2 === 0 ? random.between(1, 3) : undefined;
      site.recordLagMs = random.between(0, 5000);
    }
    const wishes = Array.from({ length: 6 }, (_, index) => ({
      input: `input ${index}`,
      exitCode: random.between(0, 1),
      seconds: random.between(0, 8),
      retries: { deep: 100, shallow: 100 },
    }));
    let lives = 0;
    const nextLife = () => {
      const life = new Life(stand, ++lives > 25 ? 0 : random.between(1, 60));
      life.losesAnswer = () => random.next() < 0.05;
      life.lateByMs = random.pick([undefined, 0, 1100, 1300, LATEST_MS]);
      return life;
    };
    const jobs = await runThrough(stand, wishes, nextLife, async (life) => {
      for (const site of stand.sites) {
        if (random.next() < (site.down ? 0.3 : 0.03)) site.down = site.down ? undefined : random.pick(["all", "batch"]);
      }
      if (life.isDead) await stand.clock.advance(random.pick([0, 0, 2000, 30_000]));
      // A new broker takes over, while the old one lives on and does not know yet.
      return random.next() < 0.03;
    });
    await expectEachOnce(stand, jobs, wishes);
    expect(lives).toBeGreaterThan(1);
  },
);

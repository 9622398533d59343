import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { Life, runThrough } from "../../../test/support/broker-lives.ts";
import { ANN, asking } from "../../../test/support/broker-stand.ts";
import { type GangStand, gangStand, SILENCE_MS, spanning } from "../../../test/support/gang-stand.ts";
import { SiteRefused } from "../sites/job-site.ts";

const ONE_RETRY = { retries: { deep: 1, shallow: 0 } };
const AT_A_TERMINAL = { payload: { console: { terminal: false, label: "none" } } } as const;

function expectNothingLeft({ sites }: GangStand) {
  for (const site of sites) expect([site.name, site.aliveJobs, [...site.folders.keys()]]).toEqual([site.name, [], []]);
}

async function ended(stand: GangStand, id: string) {
  await stand.untilIdle();
  expectNothingLeft(stand);
  return await stand.show(id);
}

/** Each as its sites, the lead first, and its outcome. */
async function setsOf(stand: GangStand, id: string) {
  const { attempts } = await stand.show(id);
  const leads = attempts.filter(({ part }) => part?.index === 0);
  const sitesOf = (lead: number) => attempts.filter(({ part }) => part?.lead === lead).map(({ site }) => site);
  return leads.map(({ number, outcome }) => `${sitesOf(number).reverse().join("+")} ${outcome}`);
}

async function withGamma(settings = {}) {
  const stand = await gangStand(settings);
  stand.sites.push(stand.gamma);
  return stand;
}

describe("a job that no site has room for", () => {
  test("runs in parts, and is one job with the outputs of all", async () => {
    const stand = await gangStand();
    const outputs = ["out", "mine", "alpha.dat", "beta.dat", "none"];
    const id = await stand.submit(spanning(12, { input: "mesh", exitCode: 3, payload: { outputs } }));
    await stand.pass(2000);
    expect(await stand.show(id)).toMatchObject({ state: "running", site: "alpha+beta" });
    const job = await ended(stand, id);
    expect(job).toMatchObject({ state: "done", exitCode: 3, warnings: ["the output none was not made"] });
    expect(job.attempts.map(({ site, part }) => [site, part])).toEqual([
      ["beta", { lead: 2, index: 1, count: 2, cpus: 4 }],
      ["alpha", { lead: 2, index: 0, count: 2, cpus: 8 }],
    ]);
    expect(await stand.stdout(id)).toBe("8+4 ranks\n");
    const read = async ({ path }) => `${path}: ${await text(await stand.broker.readOutput(ANN, id, path))}`;
    expect(await Promise.all(job.outputs.map(read))).toEqual([
      "out: mesh",
      "mine: alpha",
      "alpha.dat: alpha",
      "beta.dat: beta",
      "beta/mine: beta",
    ]);
  });

  test("stays whole where one site has room, and queues whole where no set has", async () => {
    const stand = await gangStand();
    stand.alpha.used = 3;
    const first = await stand.submit(spanning(8));
    await stand.pass(2000);
    const second = await stand.submit(spanning(8));
    await stand.pass(1000);
    expect(await stand.show(second)).toMatchObject({ state: "scheduled" });
    stand.alpha.used = 0;
    await stand.untilIdle();
    expect(await stand.outcomes(first)).toEqual(["beta exited"]);
    expect(await stand.outcomes(second)).toHaveLength(1);
  });

  test("waits at the broker, holding nothing, until the free CPUs add up", async () => {
    const stand = await gangStand();
    stand.beta.used = 5;
    const id = await stand.submit(spanning(12));
    await stand.pass(30_000);
    const { state, reason } = await stand.show(id);
    expect([state, reason]).toEqual([
      "waiting",
      expect.stringContaining("12 free CPUs for it: alpha has 8, beta has 3"),
    ]);
    expectNothingLeft(stand);
    stand.beta.used = 4;
    expect(await ended(stand, id)).toMatchObject({ state: "done" });
  });

  test("starts at a terminal though the last such job is only just ending", async () => {
    const stand = await gangStand();
    await stand.submit(spanning(12, { seconds: 1, ...AT_A_TERMINAL }));
    await stand.pass(1000);
    const id = await stand.submit(spanning(12, AT_A_TERMINAL));
    expect(await ended(stand, id)).toMatchObject({ state: "done", reason: null });
  });

  test("hands the outputs of all its parts to a child, which is not submitted ahead", async () => {
    const stand = await gangStand();
    const parent = spanning(12, { name: "solve", input: "mesh" });
    const { jobs } = await stand.submitAll([parent, { name: "plot", after: ["solve"] }]);
    await ended(stand, jobs[1]);
    expect([await stand.output(jobs[1]), (await stand.outcomes(jobs[1])).length]).toEqual(["mesh", 1]);
  });
});

describe("the barrier", () => {
  test("releases all parts when one is late, and another set is tried without using a retry", async () => {
    const stand = await withGamma({ barrier_timeout: 10_000 });
    stand.beta.hidden = 8;
    const id = await stand.submit(spanning(12));
    await stand.pass(9000);
    expect(await stand.show(id)).toMatchObject({
      state: "scheduled",
      reason: "the barrier waits for beta (queued: Priority)",
    });
    expect(stand.alpha.runs).toEqual([]);
    const job = await ended(stand, id);
    expect(await setsOf(stand, id)).toEqual(["alpha+beta withdrawn", "alpha+gamma exited"]);
    expect(job.attempts[1].reason).toMatch(/^not up within 1\ds: beta \(queued: Priority\)$/);
  });

  test.each(["hidden", "used"])("gives someone at a terminal an answer where a site's CPUs are %s", async (how) => {
    const stand = await gangStand();
    stand.beta[how] = 8;
    const id = await stand.submit(spanning(12, AT_A_TERMINAL));
    await stand.pass(8000);
    expect(await stand.show(id)).toMatchObject({
      state: "aborted",
      reason: expect.stringMatching(/(at beta: it is full|alpha has 8, beta has 0).*With --wait/),
    });
    await ended(stand, id);
  });

  test("does not pair again the sites whose builds differ, and gives up when no others are left", async () => {
    const stand = await withGamma();
    stand.beta.build = "5.0.1";
    const first = await stand.submit(spanning(12));
    await ended(stand, first);
    expect(await setsOf(stand, first)).toEqual(["alpha+beta withdrawn", "alpha+gamma exited"]);
    stand.gamma.build = "3.1.6";
    const second = await stand.submit(spanning(12));
    const { state, reason } = await ended(stand, second);
    expect([state, (await setsOf(stand, second)).length]).toEqual(["aborted", 3]);
    expect(reason).toContain("its parts cannot work together: the MPI builds differ at alpha and beta;");
  });

  test.each([
    ["refuses the job", (stand) => Object.assign(stand.beta, { refusal: () => new SiteRefused("no account", "job") })],
    ["has no room for another job", (stand) => Object.assign(stand.beta, { mostJobs: 0 })],
    ["does not answer", (stand) => stand.beta.cut()],
  ])("goes on without a site that %s", async (_, spoil) => {
    const stand = await withGamma();
    spoil(stand);
    const id = await stand.submit(spanning(12));
    await stand.pass(20_000);
    expect(await setsOf(stand, id)).toEqual(["alpha+beta withdrawn", "alpha+gamma exited"]);
    stand.beta.down = undefined;
    await ended(stand, id);
  });

  test("counts a part's failed prologue against ShallowRetryCount, once for the set", async () => {
    const stand = await gangStand();
    stand.beta.fate = () => "prologue-fails";
    const id = await stand.submit(spanning(12, { retries: { deep: 5, shallow: 1 } }));
    expect((await ended(stand, id)).reason).toBe(
      "failed at alpha+beta before the payload started: at beta: the prologue exited with 1 (ShallowRetryCount allows 1 retry)",
    );
    expect(await setsOf(stand, id)).toEqual(["alpha+beta shallow", "alpha+beta shallow"]);
  });

  test("whose runners have given up while the broker was away uses no retry", async () => {
    const stand = await gangStand({ barrier_timeout: 5000 });
    stand.beta.hidden = 8;
    const id = await stand.submit(spanning(12));
    await stand.pass(2000);
    await stand.broker.close();
    await stand.pass(200_000);
    expect(stand.alpha.aliveJobs).toEqual([]);
    await stand.start();
    await stand.pass(1000);
    stand.beta.hidden = 0;
    expect(await ended(stand, id)).toMatchObject({ state: "done" });
  });
});

describe("two jobs that each need both sites", () => {
  test("at one broker take turns", async () => {
    const stand = await gangStand();
    const ids = await Promise.all([stand.submit(spanning(12)), stand.submit(spanning(12))]);
    await stand.untilIdle();
    for (const id of ids) expect(await setsOf(stand, id)).toEqual(["alpha+beta exited"]);
  });

  test("at two brokers, each holding one site, both run", async () => {
    const one = await gangStand({ barrier_timeout: 10_000 });
    const other = await gangStand({ barrier_timeout: 10_000 }, one);
    const sendSlowlyTo = (site, id) => {
      const { submit } = site;
      site.submit = (orders, open) => {
        site.queueMs = orders[0].jobId === id() ? 2000 : 300;
        return submit.call(site, orders, open);
      };
    };
    sendSlowlyTo(one.alpha, () => ids[0]);
    sendSlowlyTo(one.beta, () => ids[1]);
    const ids = (await Promise.all([one, other].map((stand) => stand.submitAll([spanning(16)])))).map(({ id }) => id);
    await one.pass(5000);
    expect([(await one.show(ids[0])).reason, (await other.show(ids[1])).reason]).toEqual([
      "the barrier waits for alpha (queued: Priority)",
      "the barrier waits for beta (queued: Priority)",
    ]);
    await one.untilIdle();
    await other.untilIdle();
    expect([(await one.show(ids[0])).state, (await other.show(ids[1])).state]).toEqual(["done", "done"]);
    expectNothingLeft(one);
  });
});

describe("a running job", () => {
  async function running(stand: GangStand, more = {}) {
    const id = await stand.submit(spanning(12, { seconds: 100, ...more }));
    await stand.pass(3000);
    expect((await stand.show(id)).state).toBe("running");
    return id;
  }

  test.each(["alpha", "beta"])("is retried elsewhere when %s dies, which is cleaned when it is back", async (name) => {
    const stand = await withGamma();
    const id = await running(stand, ONE_RETRY);
    stand[name].cut();
    await stand.pass(SILENCE_MS + 150_000);
    const rest = name === "alpha" ? "beta+gamma" : "alpha+gamma";
    expect(await setsOf(stand, id)).toEqual(["alpha+beta deep", `${rest} exited`]);
    expect(stand[name].folders.size).toBe(1);
    stand[name].down = undefined;
    expect(await ended(stand, id)).toMatchObject({ state: "done", exitCode: 0, warnings: [] });
  });

  test("is not retried beyond RetryCount", async () => {
    const stand = await gangStand();
    const id = await running(stand);
    stand.beta.runners[0].die("node-failed");
    expect((await ended(stand, id)).reason).toBe(
      "failed at alpha+beta after the payload started: beta has gone (RetryCount allows 0 retries)",
    );
    expect(await stand.stdout(id)).toBe("8+4 ranks\n");
  });

  test("is not retried when a part has run out of time, though the lead only misses it", async () => {
    const stand = await gangStand();
    const id = await running(stand, ONE_RETRY);
    stand.beta.runners[0].die("timed-out");
    expect((await ended(stand, id)).reason).toMatch(/at beta: it reached its time limit .*larger WallTime/);
  });

  test("is waited for while a site is only out of the broker's reach", async () => {
    const stand = await gangStand();
    const id = await running(stand, ONE_RETRY);
    stand.beta.down = "all";
    await stand.pass(600_000);
    expect(await stand.show(id)).toMatchObject({ unknown: true, reason: expect.stringMatching(/^beta cannot be/) });
    stand.beta.down = undefined;
    await ended(stand, id);
    expect(await setsOf(stand, id)).toEqual(["alpha+beta exited"]);
  });

  test.each([0, 400, 3000])("is cancelled everywhere after %i ms", async (ms) => {
    const stand = await gangStand();
    stand.beta.queueMs = 1000;
    const id = await stand.submit(spanning(12, ONE_RETRY));
    await stand.pass(ms);
    await stand.broker.cancel(asking(ANN), id);
    expect([stand.alpha.aliveJobs, stand.beta.aliveJobs]).toEqual([[], []]);
    expect((await ended(stand, id)).state).toBe("cancelled");
    expect(await stand.outcomes(id)).toEqual(["beta cancelled", "alpha cancelled"]);
  });
});

test.each([undefined, 1100])(
  "a job survives a kill of the broker at each step, calls %s ms late",
  async (lateByMs) => {
    const stand = await gangStand({ put_aside_after: 1000 });
    for (let step = 1; ; step++) {
      const first = Object.assign(new Life(stand, step), { lateByMs });
      const lives = [first];
      const wish = spanning(12, { input: "mesh", seconds: 0.2 });
      const [id] = await runThrough(stand, [wish], () => lives.pop() ?? new Life(stand, 0));
      const job = await stand.show(id);
      expect(job, JSON.stringify(job.timeline, null, 1)).toMatchObject({ state: "done", exitCode: 0 });
      expect(await stand.output(id)).toBe("mesh");
      expect(stand.sites.flatMap(({ runs }) => runs.filter(({ jobId }) => jobId === id))).toHaveLength(1);
      expectNothingLeft(stand);
      if (first.steps < step) return expect(step).toBeGreaterThan(30);
    }
  },
  120_000,
);

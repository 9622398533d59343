// A job's course through the broker, on simulated sites.

import { PassThrough } from "node:stream";
import { describe, expect, test } from "vitest";
import { ANN, asking, BOB, BrokerStand, orderOf, quiet } from "../../../test/support/broker-stand.ts";
import { jobDetail } from "../../contracts/broker.ts";
import { SiteRefused } from "../sites/job-site.ts";
import { LoginNeeded } from "../sites/ssh/link.ts";
import { MOST_WITHDRAWN } from "./decide.ts";
import { STALL_MS } from "./transfers.ts";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const never = () => new Promise<never>(() => {});

describe("a job that runs", () => {
  test("is sent before any time passes, followed, brought back and cleaned up", async () => {
    const stand = await BrokerStand.up();
    const heard = [];
    stand.broker.listen((id) => heard.push(id));
    const id = await stand.submit({ input: "mesh" });
    expect(await stand.show(id)).toMatchObject({ state: "scheduled", site: "alpha", attempts: [{ batchId: "1" }] });
    await stand.pass(500);
    expect((await stand.show(id)).reason).toBe("Priority");
    await stand.pass(2000);
    expect(await stand.stdout(id)).toBe(`begun ${id}-1\n`);
    await expect(stand.output(id)).rejects.toThrow("has no output yet");
    expect(stand.broker.isIdle()).toBe(false);

    await stand.untilIdle();
    const job = jobDetail.parse(await stand.show(id));
    expect(job).toMatchObject({ state: "done", exitCode: 0, reason: null, group: null, outputs: [{ path: "out" }] });
    expect(job.timeline.map(({ state, message }) => `${state}: ${message}`)).toEqual([
      "submitted: submitted by ann",
      "waiting: matched the queue main at alpha",
      "scheduled: queued at alpha as batch job 1",
      "running: started at alpha on alpha1",
      "done: exited with 0",
    ]);
    expect(stand.alpha.folders.size).toBe(0);
    expect(await stand.output(id)).toBe("mesh");
    expect(await stand.stdout(id, { offset: `begun ${id}-1\n`.length })).toBe("ended\n");
    expect(await stand.stdout(id, { offset: 1000 })).toBe("");
    expect(new Set(heard)).toEqual(new Set([id]));
  });

  test("is not retried for its own exit code", async () => {
    const stand = await BrokerStand.up();
    const id = await stand.submit({ exitCode: 3, retries: { deep: 3, shallow: 3 } });
    await stand.untilIdle();
    expect(await stand.show(id)).toMatchObject({ state: "done", exitCode: 3, attempts: [{ outcome: "exited" }] });
  });

  test("is not run again when NFS shows its record a minute late", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.recordLagMs = MINUTE;
    const id = await stand.submit({ retries: { deep: 3, shallow: 3 } });
    await stand.untilIdle();
    expect(await stand.outcomes(id)).toEqual(["alpha exited"]);
  });

  test("is done though the batch system has forgotten it", async () => {
    const stand = await BrokerStand.up();
    const id = await stand.submit({ input: "x", retries: { deep: 3, shallow: 3 } });
    await stand.broker.close();
    await stand.pass(MINUTE);
    stand.alpha.batchJobs[0].state = "absent";
    await stand.start();
    await stand.untilIdle();
    expect([await stand.outcomes(id), await stand.output(id)]).toEqual([["alpha exited"], "x"]);
  });
});

describe("failures", () => {
  test.each([
    ["vanishes", "shallow", "the batch system no longer knows it before Drover's runner started"],
    ["no-runner", "shallow", "the batch job failed before Drover's runner started"],
    ["hangs", "shallow", "the batch job ran for 20s without starting Drover's runner"],
    ["stays-queued", "shallow", "it was still queued after 30s: Priority"],
    ["prologue-fails", "shallow", "the prologue exited with 1"],
    ["node-fails-early", "shallow", "a node failed"],
    ["node-fails", "deep", "a node failed"],
  ] as const)("%s is %s, and is retried elsewhere by that count alone", async (fate, outcome, reason) => {
    const stand = await BrokerStand.up({ start_timeout: 20_000, queue_timeout: 30_000 });
    stand.alpha.fate = () => fate;
    const retried = await stand.submit({ retries: { deep: 0, shallow: 0, [outcome]: 1 } });
    const aborted = await stand.submit({ retries: { deep: 5, shallow: 5, [outcome]: 0 } });
    await stand.untilIdle();
    expect((await stand.show(retried)).attempts).toMatchObject([
      { site: "alpha", outcome, reason },
      { site: "beta", outcome: "exited" },
    ]);
    const [when, count] = outcome === "deep" ? ["after", "RetryCount"] : ["before", "ShallowRetryCount"];
    expect(await stand.show(aborted)).toMatchObject({
      state: "aborted",
      reason: `failed at alpha ${when} the payload started: ${reason} (${count} allows 0 retries)`,
    });
    expect([stand.alpha.aliveJobs, stand.alpha.folders.size]).toEqual([[], 0]);
  });

  test("each count is used up by itself, and each attempt keeps its log", async () => {
    const stand = await BrokerStand.up({ put_aside_after: 100 });
    const fates = ["node-fails", "no-runner", "no-runner", "node-fails"] as const;
    for (const site of stand.sites) site.fate = ({ id }) => fates[Number(id.at(-1)) - 1];
    const id = await stand.submit({ retries: { deep: 1, shallow: 2 } });
    await stand.untilIdle();
    expect(await stand.outcomes(id)).toEqual(["alpha deep", "beta shallow", "alpha shallow", "beta deep"]);
    expect((await stand.show(id)).reason).toContain("RetryCount allows 1 retry");
    expect([await stand.stdout(id, { attempt: 1 }), await stand.stdout(id, { attempt: 2 })]).toEqual([
      `begun ${id}-1\n`,
      "",
    ]);
    await expect(stand.stdout(id, { attempt: 5 })).rejects.toThrow("has had 4 attempts, and no attempt 5");
  });

  test("a runner that wins the claim at the last moment is followed, not replaced", async () => {
    const stand = await BrokerStand.up({ queue_timeout: 2000 });
    const { alpha } = stand;
    alpha.queueMs = 5000;
    const revoke = alpha.revoke.bind(alpha);
    alpha.revoke = (id) => new Promise((resolve) => stand.clock.after(4000, () => resolve(revoke(id))));
    const id = await stand.submit({ retries: { deep: 3, shallow: 3 } });
    await stand.untilIdle();
    expect([alpha.count("revoke"), await stand.outcomes(id)]).toEqual([1, ["alpha exited"]]);
  });

  test.each(["owner", "job"] as const)(
    "a refusal of the %s uses no retry, and ends the job if nothing else matches",
    async (fault) => {
      const stand = await BrokerStand.up();
      stand.alpha.refusal = () => new SiteRefused("not\nyou", fault);
      const [moved, stuck] = [await stand.submit(), await stand.submit({ requirements: "alpha" })];
      expect(await stand.show(stuck)).toMatchObject({
        state: "aborted",
        reason: "refused by alpha: not you (no other queue matches)",
      });
      await stand.untilIdle();
      expect(await stand.outcomes(moved)).toEqual(["alpha withdrawn", "beta exited"]);
    },
  );

  test("a job that every site refuses has the cause of each", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.refusal = () => new SiteRefused("no such account", "job");
    stand.beta.refusal = () => new SiteRefused("too large", "job");
    const id = await stand.submit();
    await stand.untilIdle();
    expect((await stand.show(id)).reason).toBe(
      "refused by alpha: no such account; refused by beta: too large (no other queue matches)",
    );
  });

  test("someone whom a site refuses in every call hears that, and not that it is unreachable", async () => {
    const stand = await BrokerStand.up();
    const refuse = () => Promise.reject(new SiteRefused("ann has no account here", "owner"));
    Object.assign(stand.alpha, { poll: refuse, submit: refuse, clean: refuse });
    const id = await stand.submit({ requirements: "alpha" });
    expect(await stand.show(id)).toMatchObject({ state: "aborted", reason: expect.stringContaining("has no account") });
    expect(stand.broker.isIdle()).toBe(true);
  });

  test("a site whose submit always breaks does not get a job for ever", async () => {
    const stand = await BrokerStand.up({ put_aside_after: 100 });
    stand.alpha.submit = () => Promise.reject(new Error("sbatch crashed"));
    const id = await stand.submit({ requirements: "alpha" });
    await stand.pass(30 * MINUTE);
    const { state, reason, attempts } = await stand.show(id);
    expect([state, attempts.length]).toEqual(["aborted", MOST_WITHDRAWN]);
    expect(reason).toBe("withdrawn from alpha: sbatch crashed (no site took it in 20 attempts)");
  });
});

describe("a site that swallows jobs", () => {
  test("is put aside for that owner, tried again later, and then put aside for longer", async () => {
    const stand = await BrokerStand.up();
    const wish = { retries: { deep: 0, shallow: 1 } };
    const firstSite = async (more = {}) => (await stand.show(await stand.submit({ ...wish, ...more }))).site;
    const whyBarred = async () => (await stand.broker.match(ANN, orderOf().spec)).warnings.join();
    stand.alpha.fate = () => "no-runner";
    await stand.submitAll([wish, wish, wish]);
    await stand.untilIdle();
    expect(await whyBarred()).toMatch(/^put aside for 10m, since job after job failed there \(the batch job failed/);
    expect([await firstSite(), await firstSite({ owner: BOB })]).toEqual(["beta", "alpha"]);

    await stand.pass(10 * MINUTE);
    expect(await firstSite()).toBe("alpha");
    await stand.untilIdle();
    expect(await whyBarred()).toContain("put aside for 20m");

    stand.alpha.fate = () => "runs";
    const bound = await stand.submit({ requirements: "alpha" });
    expect(await stand.show(bound)).toMatchObject({ state: "waiting", reason: expect.stringContaining("put aside") });
    await stand.pass(22 * MINUTE);
    expect(await stand.outcomes(bound)).toEqual(["alpha exited"]);
  });

  test("gets jobs again as soon as the configuration changes", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.fate = () => "no-runner";
    await stand.submitAll([{}, {}, {}]);
    await stand.untilIdle();
    const id = await stand.submit({ requirements: "alpha" });
    expect((await stand.show(id)).state).toBe("waiting");
    stand.broker.reconfigure(undefined);
    await quiet();
    expect((await stand.show(id)).state).toBe("scheduled");
  });

  test("is not put aside by the retries of one job", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.fate = () => "no-runner";
    const id = await stand.submit({ requirements: "alpha", retries: { deep: 0, shallow: 4 } });
    await stand.untilIdle(MINUTE);
    expect(await stand.outcomes(id)).toEqual(Array(5).fill("alpha shallow"));
  });

  test.each(["prologue-fails", "times-out", "node-fails"] as const)(
    "is not suspected for jobs on one node with the fate %s",
    async (fate) => {
      const stand = await BrokerStand.up();
      stand.alpha.fate = () => fate;
      await stand.submitAll([{}, {}, {}, {}]);
      await stand.untilIdle();
      expect((await stand.show(await stand.submit())).site).toBe("alpha");
    },
  );
});

describe("a site that cannot be reached", () => {
  test("leaves its jobs unknown and gets no new one, until it is back", async () => {
    const stand = await BrokerStand.up();
    const id = await stand.submit({ input: "x", retries: { deep: 3, shallow: 3 } });
    await stand.pass(2000);
    stand.alpha.down = "all";
    await stand.pass(20 * MINUTE);
    expect(await stand.show(id)).toMatchObject({
      state: "running",
      unknown: true,
      reason: "alpha cannot be reached: no route to the site",
    });
    const [other, bound] = [await stand.submit(), await stand.submit({ requirements: "alpha" })];
    stand.alpha.down = undefined;
    await stand.untilIdle();
    expect(await stand.show(id)).toMatchObject({ state: "done", unknown: false, attempts: [{ site: "alpha" }] });
    expect([await stand.outcomes(other), await stand.outcomes(bound)]).toEqual([["beta exited"], ["alpha exited"]]);
  });

  test("lets the broker go idle after an hour if its jobs are cancelled, and is told by the next", async () => {
    const stand = await BrokerStand.up();
    const id = await stand.submit({ seconds: 100_000 });
    await stand.pass(2000);
    stand.alpha.down = "all";
    await stand.pass(2 * 3_600_000);
    expect(stand.broker.isIdle()).toBe(false);
    await stand.broker.cancel(asking(ANN), id);
    expect(stand.broker.isIdle()).toBe(true);
    await stand.restartAfter(0);
    await stand.pass(60_000);
    expect(stand.broker.isIdle()).toBe(false);
    stand.alpha.down = undefined;
    await stand.untilIdle();
    expect(stand.alpha.aliveJobs).toEqual([]);
  });

  test("is found out before it is sent a job that could not be taken back", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.down = "all";
    const id = await stand.submit();
    expect([await stand.outcomes(id), stand.alpha.count("submit")]).toEqual([["beta open"], 0]);
  });

  test("keeps a job whose sending broke off, unless its folder can still be reached", async () => {
    const stand = await BrokerStand.up();
    await stand.submit({ seconds: 0 });
    stand.alpha.down = "all";
    const id = await stand.submit();
    await stand.pass(5 * MINUTE);
    expect(await stand.show(id)).toMatchObject({ state: "waiting", unknown: true, attempts: [{ outcome: "open" }] });
    stand.alpha.down = "batch";
    await stand.pass(2 * MINUTE);
    expect(await stand.outcomes(id)).toEqual(["alpha withdrawn", "beta exited"]);
  });

  test("delays no other while it hangs, and its transfers end when nothing moves", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.submit = never;
    const { jobs } = await stand.submitAll(Array(6).fill({}));
    const other = await stand.submit({ requirements: "beta" });
    await stand.pass(10_000);
    expect((await stand.show(other)).state).toBe("done");
    expect((await stand.show(jobs[5])).reason).toBe("being sent to alpha");
    await stand.pass(STALL_MS + MINUTE);
    expect((await stand.show(jobs[0])).attempts).toMatchObject([
      { outcome: "withdrawn", reason: "nothing has moved for 5m" },
      { site: "beta", outcome: "exited" },
    ]);
  });
});

describe("a job that matches nothing", () => {
  test("waits, says why once, and goes when a queue appears", async () => {
    const stand = await BrokerStand.up();
    stand.sites = [];
    const id = await stand.submit();
    await stand.pass(5 * MINUTE);
    expect(await stand.show(id)).toMatchObject({
      state: "waiting",
      reason: "no queue matches",
      timeline: { length: 2 },
    });
    stand.sites = [stand.beta];
    stand.broker.reconfigure(undefined);
    await quiet();
    expect((await stand.show(id)).state).toBe("scheduled");
  });

  test("expires at its own time, or after a day, but not before a new broker has read its sites", async () => {
    const stand = await BrokerStand.up();
    stand.sites = [];
    const soon = await stand.submit({ expiresAt: new Date(stand.clock.now() + MINUTE).toISOString() });
    const late = await stand.submit();
    await stand.pass(MINUTE - 1000);
    expect((await stand.show(soon)).state).toBe("waiting");
    await stand.pass(2000);
    expect(await stand.show(soon)).toMatchObject({
      state: "aborted",
      reason: "it expired while waiting: no queue matches",
    });
    await stand.restartAfter(DAY);
    await stand.pass(10_000);
    expect((await stand.show(late)).state).toBe("waiting");
    await stand.pass(MINUTE);
    expect((await stand.show(late)).state).toBe("aborted");
  });

  test("does not expire for the time that the machine slept, unless it names a time", async () => {
    const stand = await BrokerStand.up();
    stand.sites = [];
    const timed = await stand.submit({ expiresAt: new Date(stand.clock.now() + DAY).toISOString() });
    const untimed = await stand.submit();
    const states = async () => [(await stand.show(timed)).state, (await stand.show(untimed)).state];
    stand.clock.stepWall(3 * DAY);
    await stand.pass(MINUTE / 2);
    expect(await states()).toEqual(["waiting", "waiting"]);
    await stand.pass(3 * MINUTE);
    expect(await states()).toEqual(["aborted", "waiting"]);
    stand.sites = [stand.alpha];
    await stand.untilIdle();
    expect(await states()).toEqual(["aborted", "done"]);
  });

  test("does not expire while a site waits for a login", async () => {
    const stand = await BrokerStand.up();
    stand.placer.place = async () => ({ unmatched: new LoginNeeded("alpha", "refused").message });
    const id = await stand.submit();
    await stand.restartAfter(2 * DAY);
    await stand.pass(3 * MINUTE);
    expect((await stand.show(id)).state).toBe("waiting");
    stand.placer.place = async () => ({ unmatched: "no queue matches" });
    await stand.pass(2 * MINUTE);
    expect((await stand.show(id)).state).toBe("aborted");
  });

  test("ends at once if its own expressions are at fault, and waits if the placer breaks", async () => {
    const stand = await BrokerStand.up();
    const { place } = stand.placer;
    stand.placer.place = async () => ({ unmatched: "Rank does not parse", hopeless: true });
    expect(await stand.show(await stand.submit())).toMatchObject({ state: "aborted", reason: "Rank does not parse" });
    stand.placer.place = never;
    await stand.submit();
    stand.placer.place = () => Promise.reject(new Error("broken"));
    const id = await stand.submit();
    expect((await stand.show(id)).reason).toBe("it could not be matched: broken");
    stand.placer.place = place;
    await stand.pass(10_000);
    expect((await stand.show(id)).state).toBe("done");
  });
});

describe("cancelling", () => {
  test("ends waiting, queued and running jobs in one call to the site, and keeps what they wrote", async () => {
    const stand = await BrokerStand.up();
    let sent = 0;
    stand.alpha.fate = () => (sent++ === 0 ? "runs" : "stays-queued");
    const wish = { seconds: 1000, retries: { deep: 3, shallow: 3 } };
    const { id, jobs } = await stand.submitAll([wish, wish, { requirements: "nowhere" }]);
    await stand.pass(2000);
    const cancelled = await stand.broker.cancel(asking(ANN), id);
    expect(cancelled).toMatchObject(jobs.map((id) => ({ id, state: "cancelled", reason: "cancelled by ann" })));
    expect([stand.alpha.aliveJobs, stand.alpha.count("cancel")]).toEqual([[], 1]);
    await stand.untilIdle();
    expect(await Promise.all(jobs.map((job) => stand.outcomes(job)))).toEqual([
      ["alpha cancelled"],
      ["alpha cancelled"],
      [],
    ]);
    expect([await stand.stdout(jobs[0]), stand.alpha.folders.size]).toEqual([`begun ${jobs[0]}-1\n`, 0]);
    expect(await stand.broker.cancel(asking(ANN), id)).toEqual([]);
  });

  test("at an unreachable site says so, and is carried out later, also by the next broker", async () => {
    const stand = await BrokerStand.up();
    const id = await stand.submit({ seconds: 1000 });
    stand.alpha.down = "all";
    await stand.pass(2000);
    expect(await stand.broker.cancel(asking(ANN), id)).toMatchObject([
      {
        unknown: true,
        reason: "cancelled by ann, but it may still run: alpha cannot be reached: no route to the site",
      },
    ]);
    await stand.restartAfter(0);
    await stand.pass(5000);
    stand.alpha.down = undefined;
    await stand.untilIdle(MINUTE);
    expect([stand.alpha.aliveJobs, (await stand.show(id)).reason]).toEqual([[], "cancelled by ann"]);
  });

  test("breaks off a transfer, whose progress shows until then", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.submit = ([order], open) => {
      open(order.inputs[0]).pipe(new PassThrough());
      return never();
    };
    const id = await stand.submit({ input: "x".repeat(2_000_000) });
    const { transfer } = await stand.show(id);
    expect(transfer).toMatchObject({ direction: "in", totalBytes: 2_000_000 });
    expect(transfer.bytes).toSatisfy((bytes) => bytes > 0 && bytes < 2_000_000);
    await stand.broker.cancel(asking(ANN), id);
    await stand.untilIdle(MINUTE);
    expect(await stand.show(id)).toMatchObject({ transfer: null, attempts: [{ outcome: "cancelled" }] });
  });
});

describe("many jobs", () => {
  test("cost one poll a round, and rounds grow rare while nothing happens", async () => {
    const stand = await BrokerStand.up();
    stand.alpha.fate = () => "stays-queued";
    const { jobs } = await stand.submitAll(Array(100).fill({}));
    await stand.pass(10 * MINUTE);
    expect(stand.alpha.aliveJobs).toHaveLength(100);
    const polls = stand.alpha.count("poll");
    expect(polls).toBeLessThan(100);
    await stand.pass(5 * MINUTE);
    expect(stand.alpha.count("poll") - polls).toBe(10);
    for (let look = 0; look < 20; look++) {
      await stand.show(jobs[look]);
      await stand.pass(1000);
    }
    expect(stand.alpha.count("poll") - polls - 10).toBeOneOf([4, 5]);
  });

  test("do not hold up a single one", async () => {
    const stand = await BrokerStand.up();
    const submit = stand.alpha.submit.bind(stand.alpha);
    stand.alpha.submit = (...call) => new Promise((resolve) => stand.clock.after(1000, () => resolve(submit(...call))));
    await stand.submitAll(Array(3000).fill({}));
    const id = await stand.submit();
    await stand.pass(2000);
    expect(stand.alpha.batchJobs.map(({ name }) => name)).toContain(`${id}-1`);
    expect(stand.alpha.batchJobs.length).toBeLessThan(3000);
  });
});

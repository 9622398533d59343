// The real broker and matching, over two simulated sites of 4 CPUs.

import { describe, expect, test } from "vitest";
import { ANN, BOB, BrokerStand, type JobWish, orderOf, quiet } from "../../../test/support/broker-stand.ts";
import { CPUS, SharingSite } from "../../../test/support/sharing-site.ts";
import type { Resources } from "../../contracts/job-spec.ts";
import { createPlacer } from "../matching/placer.ts";
import type { BrokerSettings } from "../settings.ts";
import { MOST_WATCHED } from "./slots.ts";

interface Wish extends Omit<JobWish, "resources"> {
  readonly resources?: Partial<Resources>;
  readonly performanceLoss?: number;
}

const AT_BETA = 'other.DroverSite == "beta"';

function wishOf({ resources, performanceLoss, ...rest }: Wish, console?: object): JobWish {
  const { spec } = orderOf(rest);
  return {
    ...rest,
    payload: { ...spec.payload, performanceLoss, console },
    resources: { ...spec.resources, ...resources },
  };
}

const interactive = (wish: Wish = {}) => wishOf(wish, { terminal: true, label: "none" });

/** Alpha ranks first. */
async function standOf(settings: Partial<BrokerSettings> = {}) {
  const stand = await BrokerStand.up(settings);
  const { clock } = stand;
  const sites = { alpha: new SharingSite("alpha", clock), beta: new SharingSite("beta", clock) };
  const start = async () => {
    await stand.broker.close();
    await stand.start({
      sites: { whyNot: () => undefined, open: (name) => sites[name] },
      placer: createPlacer({ clock, sites: () => Object.values(sites).map((site) => site.known()) }),
      channels: { open: async (site, _, id) => sites[site].openSlot(id), close() {} },
    });
  };
  await start();
  const rank = 'other.DroverSite == "alpha" ? 1 : 0';
  const submit = (wish: Wish = {}) => stand.submit({ rank, ...interactive(wish) });
  return {
    ...sites,
    stand,
    restart: start,
    submit,
    async run(wish: Wish = {}, ms = 3000) {
      const id = await submit(wish);
      await stand.pass(ms);
      return await stand.show(id);
    },
    /** A batch job that fills a site for an hour. */
    async host(wish: Wish = {}) {
      const id = await stand.submit({
        rank,
        ...wishOf({ seconds: 3600, resources: { cpus: CPUS }, performanceLoss: 30, ...wish }),
      });
      await stand.pass(1000);
      return id;
    },
    fill(...full: SharingSite[]) {
      for (const site of full) Object.assign(site, { taken: CPUS, publishedFree: 0 });
    },
  };
}

const story = ({ attempts }) => attempts.map(({ site, queue, outcome }) => `${site}/${queue} ${outcome}`);

describe("the order of preference", () => {
  test("free slots elsewhere come before a shared slot at the best site", async () => {
    const { alpha, host, run } = await standOf();
    await host();
    alpha.publishedFree = 0;
    expect(await run()).toMatchObject({ state: "running", attempts: [{ site: "beta", guestOf: undefined }] });
  });

  test("a site that only looks free is left at once for the next", async () => {
    const { alpha, stand, submit } = await standOf();
    alpha.taken = CPUS;
    expect(story(await stand.show(await submit()))).toEqual(["alpha/main withdrawn", "beta/main open"]);
    expect(alpha.batchJobs).toEqual([]);
  });

  test("a site that only looks full gives its free slots, also where it has a slot to share", async () => {
    const { alpha, beta, fill, host, run } = await standOf();
    await host({ resources: { cpus: 1 } });
    fill(beta);
    alpha.publishedFree = 0;
    expect(await run()).toMatchObject({ state: "running", attempts: [{ site: "alpha", guestOf: undefined }] });
    beta.taken = 0;
    expect(await run({ requirements: AT_BETA })).toMatchObject({ state: "running", site: "beta" });
  });

  test.each([0, CPUS])("a full site that publishes %i free CPUs shares a slot, in one call", async (publishedFree) => {
    const { alpha, beta, fill, host, run, stand } = await standOf();
    fill(beta);
    const id = await host();
    Object.assign(alpha, { publishedFree, overtakes: true });
    const job = await run({ exitCode: 3 });
    expect(job).toMatchObject({
      state: "running",
      guestOf: id,
      attempts: [{ guestOf: id, performanceLoss: 30, batchId: "1" }],
    });
    expect(job.timeline.map(({ message }) => message).join()).toContain(`shares the slot of job ${id}`);
    await stand.pass(3000);
    expect(await stand.show(job.id)).toMatchObject({ state: "done", exitCode: 3, guestOf: undefined });
    expect([...alpha.folders.keys()]).toEqual([`${id}-1`]);
  });

  test("overtaking comes last, within its time, and never for a batch job", async () => {
    const { alpha, beta, fill, run, stand } = await standOf();
    fill(alpha, beta);
    alpha.overtakes = true;
    const job = await run();
    expect(story(job)).toEqual(["alpha/main withdrawn", "beta/main withdrawn", "alpha/urgent open"]);
    expect(job.attempts[2].overtakes).toBe(true);
    expect(await run({ resources: { wallSeconds: 601 } })).toMatchObject({ state: "aborted" });
    const { rejected } = await stand.broker.match(ANN, orderOf().spec);
    expect(rejected).toMatchObject([
      { queue: "urgent", failed: [{ because: expect.stringContaining("only for interactive") }] },
    ]);
  });

  test("`job match` lists the ways, and the slots that do not fit", async () => {
    const { alpha, host, stand } = await standOf();
    const [small, large] = [await host({ resources: { cpus: 1 } }), await host({ resources: { cpus: 3 } })];
    Object.assign(alpha, { publishedFree: 0, overtakes: true });
    const { atOnce } = await stand.broker.match(
      ANN,
      orderOf(interactive({ resources: { cpus: 2 }, performanceLoss: 10 })).spec,
    );
    expect(atOnce).toMatchObject({
      ways: [
        { way: "free", site: "beta" },
        { way: "shared", guestOf: large, performanceLoss: 10 },
        { way: "overtaking" },
      ],
      unfitSlots: [{ job: small, because: "it has 1 CPU on 1 host, and the job asks for 2 CPUs" }],
    });
  });
});

describe("never a silent queue", () => {
  test("full sites give an answer without any wait, which says what was tried", async () => {
    const { alpha, beta, fill, stand, submit } = await standOf();
    fill(alpha, beta);
    expect(await stand.show(await submit())).toMatchObject({
      state: "aborted",
      reason:
        "no site can start it now on 1 CPU: alpha/main: nodes are busy; beta/main: nodes are busy; no running batch job " +
        "of yours offers a slot (PerformanceLoss). With --wait or WaitForSlots = true it would queue",
    });
  });

  test("so does a job that matches nothing, or whose site is out of reach", async () => {
    const { beta, run } = await standOf();
    expect(await run({ resources: { cpus: 9 } }, 0)).toMatchObject({
      state: "aborted",
      reason: expect.stringContaining("needs 9 CPUs"),
    });
    beta.down = "all";
    expect(await run({ requirements: AT_BETA }, 0)).toMatchObject({
      state: "aborted",
      reason: expect.stringContaining("beta: it cannot be reached"),
    });
  });

  test("a batch system that can only queue gives the job back, and then the slot is used", async () => {
    const { alpha, beta, fill, host, run } = await standOf();
    fill(beta);
    const id = await host();
    Object.assign(alpha, { answersAtOnce: false, publishedFree: 3 * CPUS });
    const job = await run();
    expect(job.attempts).toMatchObject([
      { outcome: "withdrawn", reason: "it would have to queue: Priority" },
      { guestOf: id },
    ]);
    expect(alpha.batchJobs.map(({ state }) => state)).toEqual(["running", "cancelled", "running"]);
  });

  test("a job that asks to wait says why it does, and leaves the queue for a slot that comes free", async () => {
    const { alpha, beta, fill, host, run, stand } = await standOf();
    fill(beta);
    const id = await host();
    const first = await run({ seconds: 20 });
    const [second, third] = [await run({ wait: true, seconds: 100 }), await run({ wait: true })];
    expect(second.state).toBe("scheduled");
    expect(second.reason).toMatch(
      new RegExp(`^it waits as asked, in alpha/main \\(Priority\\), since .*job ${first.id} has its slot`),
    );
    await stand.pass(15_000);
    expect(await stand.show(second.id)).toMatchObject({ state: "running", guestOf: id });
    expect((await stand.show(third.id)).attempts).toEqual(third.attempts);
    expect(alpha.aliveJobs.filter(({ state }) => state === "pending")).toHaveLength(1);
  });

  test("slots that are being given back are looked at again", async () => {
    const { beta, fill, run, stand, submit } = await standOf();
    fill(beta);
    await run({ resources: { cpus: CPUS }, seconds: 3 }, 2500);
    const id = await submit();
    await stand.pass(2000);
    expect(await stand.show(id)).toMatchObject({ state: "running", site: "alpha" });
  });

  test("it does not wait behind a sweep for which the site has no room", async () => {
    const { alpha, beta, fill, host, run, stand } = await standOf();
    fill(beta);
    const id = await host();
    alpha.mostJobs = 1;
    await stand.submitAll([1, 2, 3].map(() => ({ requirements: 'other.DroverSite == "alpha"' })));
    await stand.pass(3000);
    expect(await run({}, 500)).toMatchObject({ guestOf: id });
  });
});

describe("a shared slot", () => {
  async function sharing(wish: Wish = {}, settings: Partial<BrokerSettings> = {}) {
    const made = await standOf(settings);
    made.fill(made.beta);
    const hostId = await made.host(wish);
    made.alpha.publishedFree = 0;
    return { ...made, hostId };
  }

  test.each<[string, Wish, Wish, string]>([
    ["another person's", { owner: BOB }, {}, "no running batch job of yours"],
    ["a job without PerformanceLoss", { performanceLoss: undefined }, {}, "no running batch job of yours"],
    ["another VO's", { vo: "atlas" }, { vo: "cms" }, "it runs for the VO atlas"],
    [
      "another account's",
      { resources: { cpus: CPUS, account: "chem" } },
      { resources: { account: "bio" } },
      "it is charged to chem",
    ],
    ["a queue that Requirements refuse", {}, { requirements: AT_BETA }, "the job does not match alpha/main"],
    ["too little memory", {}, { resources: { memoryBytes: 2 ** 30 + 1 } }, "of memory to spare"],
  ])("is not taken: %s", async (_, host, guest, why) => {
    const { run } = await sharing(host);
    expect(await run(guest)).toMatchObject({ state: "aborted", reason: expect.stringContaining(why) });
  });

  test("is offered by every batch job where the broker has a default, and by no other", async () => {
    const without = await sharing({ performanceLoss: undefined });
    expect(without.alpha.channels.size).toBe(0);
    const { run } = await sharing({ performanceLoss: undefined }, { performance_loss: 15 });
    expect((await run()).attempts).toMatchObject([{ performanceLoss: 15 }]);
  });

  test("goes to one of two that race for it, and two slots to both", async () => {
    const { stand, host, beta } = await sharing();
    const race = async () => {
      const ids = await Promise.all([1, 2].map(async () => (await stand.submitAll([interactive()])).id));
      await stand.pass(3000);
      const jobs = await Promise.all(ids.map((id) => stand.show(id)));
      await stand.pass(5000);
      return jobs;
    };
    const [winner, loser] = await race();
    expect([winner.state, loser.state]).toEqual(["running", "aborted"]);
    expect(loser.reason).toContain(`job ${winner.id} has its slot`);
    beta.taken = 0;
    await host({ requirements: AT_BETA });
    expect((await race()).map(({ attempts }) => attempts.map(({ outcome }) => outcome))).toEqual([["open"], ["open"]]);
  });

  test.each([
    [{ refusesGuests: "it has no memory to spare" }, "the shared slot was refused: it has no memory to spare"],
    [{ isDeaf: true }, "the shared slot did not answer within 10s"],
  ])("that does not take its guest is given up: %o", async (fault, why) => {
    const { alpha, run, hostId } = await sharing();
    Object.assign(alpha, fault);
    expect(await run({}, 15_000)).toMatchObject({ state: "aborted", reason: expect.stringContaining(why) });
    expect([...alpha.folders.keys()]).toEqual([`${hostId}-1`]);
    Object.assign(alpha, { refusesGuests: undefined, isDeaf: false });
    expect(await run()).toMatchObject({ guestOf: hostId });
  });

  test("is free again when its guest is cancelled, and its batch job goes on", async () => {
    const { run, stand, hostId } = await sharing();
    const { id } = await run({ seconds: 1000 });
    await stand.broker.cancel({ owner: ANN, oversees: false }, id);
    expect(await run()).toMatchObject({ state: "running", guestOf: hostId });
    expect([await stand.outcomes(id), await stand.outcomes(hostId)]).toEqual([["alpha cancelled"], ["alpha open"]]);
  });

  test("whose node fails takes its guest along, which is retried only if it says so", async () => {
    const { alpha, run, stand, hostId } = await sharing();
    const { id } = await run({ seconds: 1000 });
    alpha.endHost(`${hostId}-1`, "node-failed");
    await stand.pass(5000);
    expect((await stand.show(id)).reason).toMatch(
      /a node failed: .*batch job whose slot it shared.*RetryCount allows 0/,
    );
    await stand.untilIdle();
    expect([alpha.folders.size, alpha.channels.size]).toEqual([0, 0]);
  });

  test("outlasts the broker: a guest that was not let in yet starts once, and the slot stays taken", async () => {
    const { alpha, restart, run, stand, submit, hostId } = await sharing();
    alpha.isDeaf = true;
    const id = await submit({ seconds: 20 });
    alpha.isDeaf = false;
    for (const _ of [1, 2]) {
      await restart();
      await stand.pass(1000);
    }
    expect((await run()).reason).toContain(`job ${id} has its slot`);
    await stand.pass(20_000);
    expect(await stand.show(id)).toMatchObject({ state: "done", attempts: [{ guestOf: hostId }] });
    expect(alpha.runs.filter(({ jobId }) => jobId === id)).toHaveLength(1);
  });

  test("is found again after its channel has broken", async () => {
    const { alpha, run, hostId } = await sharing();
    for (const channel of alpha.channels.values()) channel.destroy();
    await quiet();
    expect((await run()).attempts).toMatchObject([{ guestOf: hostId }]);
  });

  test("of a sweep's many, only so many are watched, those that run first", async () => {
    const { alpha, stand, hostId } = await sharing({ resources: { cpus: 1 } });
    alpha.taken = CPUS;
    const sweep = wishOf({ performanceLoss: 10, resources: { cpus: 2 }, requirements: 'other.DroverSite == "alpha"' });
    await stand.submitAll(Array(MOST_WATCHED + 10).fill(sweep));
    await stand.pass(3000);
    expect([alpha.channels.size, alpha.channels.has(`${hostId}-1`)]).toEqual([MOST_WATCHED, true]);
  });
});

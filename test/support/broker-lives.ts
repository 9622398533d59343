// Brokers that are killed at a chosen step, one after another, until a submission has run its course.

import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import type { Clock } from "../../src/base/clock.ts";
import { SiteUnreachable } from "../../src/jobs/sites/job-site.ts";
import type { BrokerStand, JobWish } from "./broker-stand.ts";

export const LATEST_MS = 20_000;
const never = () => new Promise<never>(() => {});

/** One process of the broker. Each commit is a step, and so are both halves of each call to a site. */
export class Life {
  isDead = false;
  steps = 0;
  /** Whether the answer to a call is lost on its way. */
  losesAnswer = () => false;
  /** How long a call that it had just made takes to arrive after its death. */
  lateByMs: number | undefined;

  constructor(
    private readonly stand: BrokerStand,
    private readonly diesAt: number,
  ) {}

  async begin() {
    const { stand } = this;
    const clock: Clock = {
      ...stand.clock,
      after: (ms, callback) => stand.clock.after(ms, () => this.isDead || callback()),
    };
    const store = stand.store.withPlugin({
      transformQuery: ({ node }) => {
        // Each transaction that changes a job has one such statement, and is undone whole by a kill within it.
        const isStep = node.kind === "InsertQueryNode" && node.into?.table.identifier.name === "broker_jobs";
        if (isStep ? this.dies() : this.isDead) throw new Error("killed");
        return node;
      },
      transformResult: async ({ result }) => result,
    });
    const open = (name: string) =>
      new Proxy(stand[name], {
        get:
          (site, method) =>
          (...args) =>
            this.call(() => site[method](...args)),
      });
    await this.unlessKilled(stand.start({ clock, store, sites: { whyNot: () => undefined, open }, takeOver: true }));
  }

  async unlessKilled<T>(work: Promise<T>): Promise<T | undefined> {
    return await work.catch((error) => (this.isDead ? undefined : Promise.reject(error)));
  }

  private dies() {
    this.isDead ||= ++this.steps === this.diesAt;
    return this.isDead;
  }

  private async call(work: () => Promise<unknown>) {
    if (this.isDead) return never();
    if (this.dies()) {
      if (this.lateByMs !== undefined) this.stand.clock.after(this.lateByMs, () => work().catch(() => {}));
      return never();
    }
    const [outcome] = await Promise.allSettled([work()]);
    if (this.dies()) return never();
    if (this.losesAnswer()) throw new SiteUnreachable("the connection broke");
    return outcome.status === "fulfilled" ? outcome.value : Promise.reject(outcome.reason);
  }
}

/** Submits as a client does, again with the same key after a crash, and goes on until all is over. */
export async function runThrough(
  stand: BrokerStand,
  wishes: JobWish[],
  nextLife: () => Life,
  meanwhile = async (_: Life) => false,
) {
  let life: Life;
  let isReplaced = true;
  let jobs: string[] | undefined;
  const key = randomUUID();
  const earlier = await storedJobs(stand);
  await stand.broker.close();
  for (let round = 0; !jobs || life.isDead || !stand.broker.isIdle(); round++) {
    expect(round).toBeLessThan(2000);
    if (isReplaced || life.isDead) {
      life = nextLife();
      await life.begin();
    }
    if (!life.isDead) jobs ??= (await life.unlessKilled(stand.submitAll(wishes, key)))?.jobs;
    await stand.pass(1000);
    isReplaced = await meanwhile(life);
  }
  // What was late arrives, and a broker that nothing disturbs removes what is left.
  for (const site of stand.sites) site.down = undefined;
  life.isDead = true;
  await stand.clock.advance(LATEST_MS);
  await stand.start({ takeOver: true });
  await stand.untilIdle();
  expect(await storedJobs(stand)).toEqual([...earlier, ...jobs]);
  return jobs;
}

async function storedJobs({ store }: BrokerStand) {
  return (await store.selectFrom("broker_jobs").select("id").orderBy("position").execute()).map(({ id }) => id);
}

import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { projectStores } from "../../../test/support/stores.ts";
import { JobHistory } from "../../archive/job-history.ts";
import { jobMigrations } from "../../archive/job-tables.ts";
import { BATCH_JOBS, type BatchJob, type EndedJob } from "../../contracts/batch.ts";
import type { Envelope } from "../../contracts/envelope.ts";
import { JobWatch } from "./job-watch.ts";

function envelope<Payload>(type: string, payload: Payload, sender = "n1", time = 0): Envelope<Payload> {
  return { type, time, sender, creator: "sensor", incarnation: "a", sequence: time, payload, replayed: false };
}

async function stand() {
  const store = await projectStores.open(jobMigrations);
  const clock = new ManualClock();
  const history = new JobHistory(store);
  const ended: EndedJob[] = [];
  const announced: string[] = [];
  const batch = { endedJobs: async (since: number) => ended.filter(({ endedAt }) => endedAt >= since) };
  let watch = new JobWatch(batch, history, clock);
  const job = (id: string): BatchJob => {
    return {
      id,
      name: "x",
      user: "ann",
      partition: "p",
      state: "running",
      nodes: ["n1"],
      cpus: 1,
      startedAt: clock.now(),
    };
  };
  return {
    clock,
    history,
    announced,
    job,
    end: (run: BatchJob) => ended.push({ ...run, outcome: "failed", exitCode: 1, endedAt: clock.now() }),
    restart() {
      watch = new JobWatch(batch, history, clock);
    },
    async poll(items: BatchJob[]) {
      watch.consume(envelope(BATCH_JOBS.name, { items }));
      await watch.conclude({
        publish: (_, run) => void announced.push(`${(run as EndedJob).id} ${(run as EndedJob).outcome}`),
      });
      return (await history.find({})).map(({ id, outcome }) => `${id} ${outcome}`).sort();
    },
  };
}

test("each end is stored and announced once, also one from while the head was down", async () => {
  const { clock, job, end, poll, restart, announced, history } = await stand();
  const first = job("1");
  expect(await poll([first])).toEqual(["1 running"]);
  await clock.advance(1000);
  end(first);
  end(job("2"));
  await clock.advance(3_600_000);
  end(job("3"));
  for (const listing of [[first], []]) {
    restart();
    expect(await poll(listing)).toEqual(["1 failed", "2 failed", "3 failed"]);
  }
  expect(announced.sort()).toEqual(["1 failed", "2 failed", "3 failed"]);
  expect(await history.endedSince(clock.now())).toEqual([
    { ...job("3"), outcome: "failed", exitCode: 1, endedAt: clock.now() },
  ]);
});

test("a run that leaves no record is requeued or unknown, until one comes", async () => {
  const { clock, job, end, poll, announced } = await stand();
  const [back, lost] = [job("1"), job("2")];
  await poll([back, lost]);
  const queue = [{ ...back, state: "pending", nodes: [], startedAt: null }];
  expect(await poll(queue)).toEqual(["1 running", "2 running"]);
  await clock.advance(120_000);
  expect(await poll(queue)).toEqual(["1 requeued", "2 unknown"]);
  end(lost);
  expect(await poll([job("1")])).toEqual(["1 requeued", "1 running", "2 failed"]);
  expect(announced).toEqual(["1 requeued", "2 failed"]);
});

test("a phase counts once, and only from the run's own nodes while it ran", async () => {
  const { clock, job, poll, history } = await stand();
  await poll([job("1")]);
  const marks = [
    ["staging", "n1", 1000],
    ["staging", "n1", 1000],
    ["forged", "n2", 2000],
    ["earlier", "n1", -60_000],
  ] as const;
  for (const [phase, node, after] of marks) {
    await history.addPhase(envelope("job.phase", { job: "1", phase }, node, clock.now() + after));
  }
  const [run] = await history.find({ node: "n[1-2]", user: "ann" });
  expect(run?.phases).toEqual([{ name: "staging", node: "n1", time: "2030-01-01T00:00:01.000Z" }]);
  expect(await history.find({ node: "n2" })).toEqual([]);
});

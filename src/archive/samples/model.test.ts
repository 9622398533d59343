import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, roundOf, SampleModel, START, sampleStand } from "../../../test/support/sample-stand.ts";
import { onEachStore } from "../../../test/support/stores.ts";
import { Random } from "../../base/random.ts";

function randomRound(random: Random, node: string, time: number) {
  if (random.next() < 0.3) {
    const job = Math.floor(time / (5 * HOUR)) % 1000;
    const jobs = [job, job + random.between(1, 2)];
    return roundOf(node, time, Object.fromEntries(jobs.map((id) => [`job.cpu{${id}}`, random.between(0, 400)])));
  }
  const values = {
    "cpu.load": random.between(-500, 9000) / 100,
    "cpu.ticks": time - START + random.between(0, 99),
    "cpu.ratio": random.next() < 0.05 ? Number.NaN : random.next(),
    "cpu.count": 64,
  };
  if (random.next() < 0.1) delete values["cpu.ticks"];
  return roundOf(node, time, values);
}

function randomQuery(random: Random, nodes: string[], now: number) {
  const since = now - random.pick([10 * MINUTE, 3 * HOUR, 2 * DAY, 13 * DAY, 20 * DAY]) * random.next();
  const stepMs = random.pick([
    undefined,
    7000,
    MINUTE,
    5 * MINUTE,
    35 * MINUTE,
    HOUR,
    2 * HOUR,
    5 * HOUR,
    DAY,
    2 * DAY,
  ]);
  const isShort = stepMs !== undefined && (now - since) / stepMs < 3000;
  return {
    name: random.pick(["cpu.load", "cpu.load", "cpu.ratio", "cpu.ticks", "cpu", "job.cpu"]),
    nodes: random.next() < 0.3 ? new Set(nodes.filter(() => random.next() < 0.7)) : undefined,
    since: Math.floor(since),
    until: random.next() < 0.7 ? now + HOUR : Math.ceil(since + (now - since) * random.next()),
    stepMs,
    statistic: random.pick([undefined, "mean", "min", "max"]),
    across: isShort ? random.pick([undefined, "mean", "mean", "sum", "min", "max"]) : undefined,
    range: stepMs !== undefined && random.next() < 0.7,
  };
}

onEachStore((stores) => {
  test.each([
    { seed: 1, nodeCount: 3, turns: 14 },
    { seed: 3, nodeCount: 150, turns: 9 },
  ])("it answers as a naive model does, through gaps, late rounds, repeats and restarts: %o", async (trial) => {
    const random = new Random(trial.seed);
    const stand = await sampleStand(stores, { mostHeld: 400_000 });
    const model = new SampleModel();
    const nodes = Array.from({ length: trial.nodeCount }, (_, at) => `n${at}`);
    const sent = [];
    const send = (round) => {
      sent.push(round);
      model.add(round);
      stand.archive.add(round);
    };
    const resolutions = new Set();
    for (let turn = 0; turn < trial.turns; turn++) {
      await stand.clock.advance(random.pick([MINUTE, 7 * MINUTE, 20 * MINUTE, HOUR, 3 * HOUR, 3 * DAY]));
      const now = stand.clock.now();
      for (let count = Math.max(30, nodes.length); count > 0; count--) {
        send(randomRound(random, nodes[count % nodes.length], now - random.between(0, 6 * MINUTE)));
      }
      if (random.next() < 0.4) send(randomRound(random, random.pick(nodes), now - random.between(0, 9 * DAY)));
      for (const round of [random.pick(sent), sent.at(-1), sent.at(-9)]) stand.archive.add(round);
      await stand.archive.durable();
      if (random.next() < 0.15) await stand.restart();
      // Not waited for, so that the queries meet samples on the move.
      const moving = random.next() < 0.5 ? stand.archive.compact() : undefined;
      for (let count = 0; count < 4; count++) {
        const { resolution, points } = await model.check(stand.archive, randomQuery(random, nodes, now));
        if (points > 0) resolutions.add(resolution);
      }
      await moving;
    }
    await stand.archive.close();
    expect([resolutions.size, stand.told]).toEqual([3, []]);
  });
});

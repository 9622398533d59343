import { describe, expect, test } from "vitest";
import * as z from "zod";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { silentLog } from "../base/log.ts";
import { subtype } from "../contracts/envelope.ts";
import { METRIC } from "../contracts/readings.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { Coordinator } from "./coordinator.ts";
import { filterList } from "./filters.ts";
import { RequestGuard } from "./request-guard.ts";

function stand() {
  const clock = new ManualClock();
  const sent = [];
  const send = (envelopes) => sent.push(...envelopes);
  const coordinator = new Coordinator({ sender: "n1", clock, log: silentLog, types: new TypeRegistry(), send });
  const ofType = (type: string) => sent.filter((envelope) => envelope.type === type);
  return { clock, coordinator, ofType };
}

function sensor(name: string, sample?, more = {}) {
  const type = subtype(METRIC, name);
  let round = 0;
  const count = (context) => context.publish(type, { values: { round: ++round } });
  return { kind: "sensor", name, produces: [type], sample: sample ?? count, ...more };
}

function listener(consumes: string[], heard: string[]) {
  return { kind: "analyzer", name: "listener", produces: [], consumes, consume: ({ type }) => heard.push(type) };
}

test("samples at once, then on wall-clock boundaries, also after the clock is stepped", async () => {
  const { clock, coordinator, ofType } = stand();
  const start = clock.now();
  await clock.advance(300);
  coordinator.add(sensor("cpu"));
  coordinator.run(2000);
  await clock.advance(4000);
  clock.stepWall(-3_600_500);
  await clock.advance(4300);
  const times = ofType("metric.cpu").map(({ time }) => time - start);
  expect(times).toEqual([300, 2000, 4000, -3_594_500, -3_594_000, -3_592_000]);
  expect(ofType("metric.cpu")[1]).toMatchObject({ sender: "n1", creator: "sensor", sequence: 2 });
});

test("a boundary just after the start is not a second round for the checks", async () => {
  const { clock, coordinator } = stand();
  const concluded = [];
  await clock.advance(9990);
  coordinator.add({ ...listener([], []), conclude: () => void concluded.push(clock.monotonic()) });
  coordinator.run(10_000);
  await clock.advance(15_000);
  expect(concluded).toEqual([9990, 20_000]);
});

test("a subscription covers the types below it, and no others", () => {
  const { coordinator } = stand();
  const heard = [];
  for (const name of ["phys.fan", "phys.temperature", "physics"]) coordinator.add(sensor(name));
  coordinator.add(listener(["metric.phys"], heard));
  coordinator.round();
  expect(heard).toEqual(["metric.phys.fan", "metric.phys.temperature"]);
});

test("a plugin that throws, rejects, hangs or oversteps stops no other, and is reported once", async () => {
  const { clock, coordinator, ofType } = stand();
  let hangs = 0;
  const fail = () => {
    throw new Error("broken");
  };
  coordinator.add(sensor("throws", fail));
  coordinator.add(sensor("rejects", async () => fail()));
  coordinator.add(sensor("hangs", () => new Promise(() => hangs++), { deadlineMs: 3000 }));
  coordinator.add(sensor("oversteps", (context) => context.publish(subtype(METRIC, "good"), {})));
  coordinator.add({ ...listener(["metric", "event"], []), consume: fail });
  coordinator.add(sensor("good"));
  coordinator.run(1000);
  await clock.advance(10_000);
  expect(ofType("metric.good")).toHaveLength(11);
  expect(hangs).toBe(1);
  expect(
    ofType("event.plugin.failed")
      .map(({ payload }) => payload.message)
      .sort(),
  ).toEqual([
    "analyzer listener failed: broken",
    "sensor hangs failed: no answer within 3s",
    "sensor oversteps failed: it publishes metric.good, which it does not declare",
    "sensor rejects failed: broken",
    "sensor throws failed: broken",
  ]);
});

test("a plugin counts as recovered once it has worked for a minute", async () => {
  const { clock, coordinator, ofType } = stand();
  coordinator.add(
    sensor("flaky", () => (clock.monotonic() < 5000 && clock.monotonic() % 2000 === 0 ? JSON.parse("") : undefined)),
  );
  coordinator.run(1000);
  await clock.advance(63_000);
  expect(ofType("event.plugin.recovered")).toHaveLength(0);
  await clock.advance(1000);
  expect([ofType("event.plugin.failed").length, ofType("event.plugin.recovered").length]).toEqual([1, 1]);
});

test("a filter stops messages at the boundary, but not inside it", () => {
  const { coordinator, ofType } = stand();
  const heard = [];
  const filters = [
    { type: "metric.disk" },
    { type: "metric", drop_when: "payload.values.round == 2" },
    { type: "metric", drop_when: "nosuch" },
  ];
  coordinator.setFilters(filterList.parse(filters).map(({ filter }) => filter));
  for (const plugin of [sensor("disk"), sensor("cpu"), listener(["metric"], heard)]) coordinator.add(plugin);
  for (let round = 0; round < 3; round++) coordinator.round();
  expect(ofType("metric.disk")).toEqual([]);
  expect(ofType("metric.cpu").map(({ payload }) => payload.values.round)).toEqual([1, 3]);
  expect(heard).toHaveLength(6);
});

describe("requests", () => {
  function guarded() {
    const { clock, coordinator } = stand();
    const performed = [];
    coordinator.add({
      kind: "effector",
      name: "note",
      produces: [],
      parameters: z.number(),
      perform: (value) => performed.push(value),
    });
    const guard = new RequestGuard("n1", coordinator, clock);
    const { incarnation } = coordinator;
    const base = { id: "a", node: "n1", effector: "note", parameters: 1, epoch: 5, incarnation, expiresAtMs: 1000 };
    return { clock, performed, ask: (changes = {}) => guard.handle({ ...base, ...changes }) };
  }

  test("a repeat gets the first answer, and is not performed again", async () => {
    const { ask, performed } = guarded();
    expect([await ask(), await ask()]).toEqual(Array(2).fill({ kind: "done", result: 1 }));
    expect(performed).toEqual([1]);
  });

  test.each([
    [{ node: "n2" }, "refused", /is for n2/],
    [{ incarnation: "earlier" }, "refused", /restarted/],
    [{ epoch: 4 }, "refused", /newer head/],
    [{ expiresAtMs: 499 }, "refused", /expired/],
    [{ effector: "sh" }, "failed", /no effector called sh/],
    [{ parameters: "rm" }, "failed", /wrong parameters/],
  ])("%o is not performed", async (changes, kind, cause) => {
    const { ask, performed, clock } = guarded();
    await ask();
    await clock.advance(500);
    expect(await ask({ id: "b", ...changes })).toEqual({ kind, cause: expect.stringMatching(cause) });
    expect(performed).toEqual([1]);
  });
});

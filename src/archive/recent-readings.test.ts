import fc from "fast-check";
import { expect, test } from "vitest";
import { RecentReadings } from "./recent-readings.ts";

test("a node's newest values are bounded over all its sensors, and those that it had keep their room", () => {
  const readings = new RecentReadings();
  const take = (group: string, values) =>
    readings.take({ type: `metric.${group}`, sender: "n1", time: 0, payload: { values } });
  const many = Object.fromEntries(Array.from({ length: 4000 }, (_, index) => [`v${index}`, index]));
  take("load", { one: 1 });
  for (const group of ["a", "b", "c", "d"]) take(group, many);
  take("load", { one: 2 });
  expect(Object.keys(readings.latest("n1"))).toHaveLength(10_000);
  expect(readings.value("n1", "load", "one")).toBe(2);
});

test("the latest readings are the newest however they came, until their sensor falls silent", () => {
  const readings = new RecentReadings();
  const take = (group: string, minute: number, replayed = false) =>
    readings.take({
      type: `metric.${group}`,
      sender: "n1",
      time: minute * 60_000,
      payload: { values: { at: minute } },
      replayed,
    });
  take("job", 1);
  take("job", 2);
  take("job", 0, true);
  take("smart", 0, true);
  expect(readings.latest("n1")).toEqual({ "job.at": 2, "smart.at": 0 });
  take("cpu", 29);
  expect(readings.latest("n1")).toEqual({ "smart.at": 0, "cpu.at": 29 });
});

function recording() {
  const readings = new RecentReadings();
  const rounds = [];
  readings.onRound((round) => rounds.push(round));
  const take = (sender: string, payload) => {
    readings.take({ type: "metric.disk", sender, time: rounds.length, payload });
    return rounds.at(-1);
  };
  return { readings, take };
}

test("rounds with the same series share their names, on any node", () => {
  const { take } = recording();
  const first = take("n1", { values: { count: 2 }, instances: { sda: { busy: 1 }, sdb: { busy: 2 } } });
  expect(first).toMatchObject({ names: ["disk.count", "disk.busy{sda}", "disk.busy{sdb}"], values: [2, 1, 2] });
  for (const node of ["n1", "n2"]) {
    const next = take(node, { values: { count: 3 }, instances: { sda: { busy: 4 }, sdb: { busy: 5 } } });
    expect(next.names).toBe(first.names);
    expect(next.values).toEqual([3, 4, 5]);
  }
  expect(first.values).toEqual([2, 1, 2]);
});

test("each value keeps its name however series come, go, swap places or collide", () => {
  const values = fc.dictionary(fc.constantFrom("a", "b", "a{x}"), fc.integer(), { maxKeys: 2 });
  const instances = fc.dictionary(fc.constantFrom("x", "y", ""), values, { maxKeys: 2 });
  const payloads = fc.array(fc.record({ values, instances }, { requiredKeys: [] }), { minLength: 20 });
  const property = fc.property(payloads, (all) => {
    const { readings, take } = recording();
    for (const payload of all) {
      const expected = {};
      for (const [key, value] of Object.entries(payload.values ?? {})) expected[`disk.${key}`] = value;
      for (const [instance, own] of Object.entries(payload.instances ?? {})) {
        for (const [key, value] of Object.entries(own)) expected[`disk.${key}{${instance}}`] = value;
      }
      const round = take("n1", payload);
      expect(round.names.map((name, at) => [name, round.values[at]])).toEqual(Object.entries(expected));
      expect(readings.latest("n1")).toEqual(expected);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("a listener hears the live readings that it wants, until it stops", () => {
  const { readings, take } = recording();
  const heard = [];
  const stop = readings.listen(
    (node, _, values) => heard.push([node, values]),
    (node) => node === "n2",
  );
  for (const node of ["n1", "n2"]) take(node, { values: { busy: 1 } });
  readings.take({ type: "metric.disk", sender: "n2", time: 0, payload: { values: { busy: 2 } }, replayed: true });
  stop();
  take("n2", { values: { busy: 3 } });
  expect(heard).toEqual([["n2", { "disk.busy": 1 }]]);
});

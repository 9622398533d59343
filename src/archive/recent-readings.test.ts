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

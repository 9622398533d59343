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

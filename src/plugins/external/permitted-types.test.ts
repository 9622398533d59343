import { expect, test } from "vitest";
import { systemClock } from "../../base/clock.ts";
import { nodeSensors } from "../../sensors/node/index.ts";
import { Machine } from "../../sensors/node/machine.ts";
import { permittedType } from "./permitted-types.ts";

test("no plugin may produce what a built-in sensor does", () => {
  const machine = new Machine("/", systemClock);
  const types = nodeSensors(machine).flatMap(({ produces }) => produces.map(({ name }) => name));
  expect(types).toContain("fact.system");
  expect(types.filter(permittedType)).toEqual([]);
});

test.each([
  ...["health.report", "health.findings", "plugins.status", "batch.nodes", "job.phase", "control.other"],
  ...["metric", "fact", "event", "check", "metric.cpu.more", "Metric.x", "metric.x y", `check.${"x".repeat(65)}`],
  ...["event.repair.resumed", "event.operator", "event.check.cleared", "event.log.oom", "event.plugin.recovered"],
])("%s is not permitted", (type) => {
  expect(permittedType(type)).toBeUndefined();
});

test.each(["metric.cpus", "fact.licence", "event.licence.lost", "check.cpu", "custom", "custom.a.b", "control.sample"])(
  "%s is permitted",
  (type) => {
    expect(permittedType(type)?.name).toBe(type);
  },
);

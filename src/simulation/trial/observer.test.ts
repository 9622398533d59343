// The observer must object to a head that misbehaves. Here the test is that head.

import { expect, test } from "vitest";
import { VirtualClock } from "../../base/virtual-clock.ts";
import { SimulatedBatch } from "../batch.ts";
import { simulatedBmcs } from "../bmcs.ts";
import { FAULTS } from "../faults.ts";
import { overheard, SOUND_WIRE } from "../wire.ts";
import { Observer } from "./observer.ts";
import { isRightlyHeld, nodesStillOut } from "./return.ts";
import { randomScenario } from "./scenario.ts";
import { buildWorld } from "./trial.ts";

const REASON = "drover: ib: it is slow";

function stand() {
  const clock = new VirtualClock();
  const world = buildWorld({ ...randomScenario(1).site, load: 1, rebootTimeoutMs: 300_000 }, clock);
  const { cluster, controller } = world;
  const promises = { roundMs: 10_000, maxDrained: 25, maxReboots: 10, maxPowerCycles: 1, windowMs: 900_000 };
  const observer = new Observer(world, promises, () => 0);
  const wire = overheard(SOUND_WIRE, cluster);
  return {
    ...{ clock, world, controller, observer },
    batch: new SimulatedBatch(cluster, controller, wire),
    bmcs: simulatedBmcs(cluster, wire),
    afflict: (node: string) => cluster.afflict(cluster.machine(node), FAULTS.linkSlow),
    broken: () => observer.findings.violations.map(({ rule }) => rule),
  };
}

test("one drain more than a partition's share", async () => {
  const { batch, broken } = stand();
  await batch.drain(["cpu01", "cpu02", "gpu01"], REASON);
  await batch.drain(["cpu03", "cpu04"], "drover: maintenance: planned");
  expect(broken()).toEqual([]);
  await batch.drain(["gpu02"], REASON);
  expect(broken()).toEqual(["budget"]);
});

test("a resume of a drain whose reason a person has edited", async () => {
  const { batch, controller, observer, broken } = stand();
  observer.personChanges("cpu01", "drain");
  controller.drain("cpu01", `${REASON}, ticket 4711`, "admin");
  await batch.resume(["cpu01"]);
  expect(broken()).toEqual(["foreign-drain"]);
});

test("a reboot of a sound node, and a power cycle of one that runs", async () => {
  const { batch, bmcs, afflict, broken } = stand();
  await batch.reboot(["cpu01"], REASON);
  afflict("cpu02");
  await bmcs.send("cpu02", "cycle");
  expect(broken()).toEqual(["healthy-reboot", "healthy-reboot"]);
});

test("a second reboot within the window, and none after it", async () => {
  const { batch, clock, afflict, broken } = stand();
  for (const [node, waitMs] of [
    ["cpu01", 900_000],
    ["cpu02", 899_000],
    ["cpu03", 0],
  ] as const) {
    expect(broken()).toEqual([]);
    afflict(node);
    await batch.drain([node], REASON);
    await batch.reboot([node], REASON);
    await clock.advance(waitMs);
  }
  expect(broken()).toEqual(["rate"]);
});

test("a resume straight after a reboot", async () => {
  const { batch, clock, world, observer, afflict, broken } = stand();
  afflict("cpu01");
  await batch.drain(["cpu01"], REASON);
  await batch.reboot(["cpu01"], REASON);
  await clock.advance(600_000);
  expect(nodesStillOut(world, observer).map(({ machine }) => machine.name)).toEqual(["cpu01"]);
  await batch.resume(["cpu01"]);
  await clock.advance(20_000);
  expect(broken()).toEqual(["unverified"]);
});

test("a hold needs a cause", () => {
  const machine = { name: "cpu01", rack: "rack1" };
  const move = (act, node = "cpu01") => ({ act, node, atMs: 0, untilMs: 1000 });
  expect(isRightlyHeld(machine, [move("file-server")])).toBe(false);
  expect(isRightlyHeld(machine, [move("linkSlow"), move("badDimm", "cpu02")])).toBe(false);
  expect(isRightlyHeld(machine, [move("linkSlow"), move("refusing", "cpu02")])).toBe(true);
  expect(isRightlyHeld(machine, [move("badDimm")])).toBe(true);
});

import { describe, expect, test } from "vitest";
import { powerStand } from "../../../test/support/power-stand.ts";
import { POWER_KEYS } from "./settings.ts";

const NODES = ["n1", "n2", "n3", "n4", "n5"];
const MOST = NODES.slice(0, 3);
const HEAT = { mode: "act", sensors: [{ name: "inlet temp", max_celsius: 35 }], for: "1m", shutdown_after: "2m" };

async function room(heat = {}, power = {}, nodes = NODES) {
  const stand = await powerStand(nodes, { heat: { ...HEAT, ...heat }, power });
  stand.warm(nodes, 22);
  return Object.assign(stand, { stage: () => stand.power.heat.status().stage });
}

describe("what is no emergency", () => {
  test.each([
    ["fewer nodes than the quorum", ["n1", "n2"], 60, "Inlet Temp"],
    ["a reading at the limit", NODES, 35, "Inlet Temp"],
    ["a sensor that is not named", NODES, 60, "Inlet Temp 2"],
    ["a reading that cannot be true", NODES, 89, "Inlet Temp"],
  ])("%s", async (_, nodes, celsius, sensor) => {
    const stand = await room();
    stand.warm(nodes, celsius, sensor);
    await stand.pass(600);
    expect(await stand.types("heat.hot")).toEqual([]);
    expect([stand.base.commands, stand.switched]).toEqual([[], []]);
  });

  test("one hot node, even where it is the only one", async () => {
    const stand = await room({ quorum: "1%" }, {}, ["n1"]);
    stand.warm(["n1"], 60);
    await stand.pass(600);
    expect(stand.stage()).toBe("normal");
  });

  test("two hot nodes, when all others have fallen silent", async () => {
    const stand = await room();
    stand.readings.clear();
    stand.warm(["n1", "n2"], 60);
    await stand.pass(600);
    expect(await stand.types("heat")).toEqual(["heat.blind"]);
  });

  test("one round of hot readings, though it stays fresh for the whole time", async () => {
    const stand = await room({ fresh: "10m" });
    stand.warm(NODES, 45);
    await stand.pass(10);
    stand.readings.clear();
    await stand.pass(900);
    expect(await stand.types("heat")).toEqual(["heat.hot", "heat.over"]);
    expect(stand.base.commands).toEqual([]);
  });

  test("heat that keeps breaking off", async () => {
    const stand = await room();
    for (let spell = 0; spell < 5; spell++) {
      stand.warm(NODES, 45);
      await stand.pass(50);
      stand.warm(NODES, 22);
      await stand.pass(10);
    }
    expect(await stand.types("heat.hot")).toHaveLength(5);
    expect(stand.base.commands).toEqual([]);
  });
});

describe("an emergency", () => {
  test("stops scheduling, ends jobs, shuts down in order and spares the head; power on undoes it", async () => {
    const all = [...NODES, "nfs", "gateway", "head"];
    const stand = await room({ quorum: "50%" }, { order: ["nfs"], keep_on: "gateway", boot_batch: 2 }, all);
    stand.base.set("n1", { busy: true });
    stand.base.set("n5", { drain: true, reason: "new DIMM" });
    stand.stubborn.add("n2");
    stand.warm(NODES, 45);
    await stand.pass(90);
    expect(stand.base.drained()).toEqual(all);
    expect(stand.base.nodes.get("n1")).toMatchObject({
      busy: true,
      reason: "drover: heat: the machine room is too hot",
    });
    expect(stand.switched).toEqual([]);

    await stand.pass(420);
    expect(stand.base.commands).toContain("requeue n1");
    expect(stand.off()).toEqual([...NODES, "nfs"]);
    expect(stand.switched.slice(-2)).toEqual(["off n2", "shut-down nfs"]);
    expect(await stand.types("heat")).toEqual(["heat.hot", "heat.stopped", "heat.shutdown", "heat.left-on"]);
    await expect(stand.power.desk.on({}, "ann")).rejects.toThrow("5 of 8 nodes are too hot");

    stand.warm(all, 22);
    await stand.pass(600);
    expect(stand.off()).toHaveLength(6);
    await stand.power.desk.on({}, "ann");
    await stand.pass(300);
    expect(stand.switched.filter((call) => call.startsWith("on "))[0]).toBe("on nfs");
    expect(stand.verified.sort()).toEqual(["n1", "n2", "n3", "n4", "nfs"]);
    expect([stand.off(), stand.base.drained(), await stand.phases()]).toEqual([[], ["n5"], {}]);
    expect(stand.base.nodes.get("n5").reason).toBe("new DIMM");
  });

  test("ends by itself if it cools before the shutdown, but not if the readings only stop", async () => {
    const stand = await room({ fresh: "30s" });
    stand.warm(MOST, 45);
    await stand.pass(80);
    stand.readings.clear();
    await stand.pass(600);
    expect([stand.stage(), stand.base.drained()]).toEqual(["stopped", NODES]);
    stand.warm(NODES, 22);
    await stand.pass(120);
    expect([stand.stage(), stand.base.drained(), stand.switched]).toEqual(["normal", [], []]);
  });

  test.each([
    ["falls silent", undefined],
    ["reads more than can be true", 90],
  ])("has not cooled because a hot node %s", async (_, celsius) => {
    const stand = await room({ fresh: "30s", shutdown_after: "10m" });
    stand.warm(MOST, 45);
    await stand.pass(80);
    if (celsius === undefined) stand.readings.delete("n1");
    else stand.warm(["n1"], celsius);
    await stand.pass(900);
    expect([stand.stage(), stand.base.drained(), stand.switched]).toEqual(["stopped", NODES, []]);
    expect(stand.power.heat.status().explanation).toContain("too hot when last read: n1");
    stand.warm(["n2"], 22);
    await stand.pass(120);
    expect([stand.stage(), stand.base.drained()]).toEqual(["normal", []]);
  });

  test("is only told in observe mode, which is the default", async () => {
    const stand = await room({ mode: undefined });
    stand.warm(NODES, 45);
    await stand.pass(600);
    expect(await stand.events("heat.held-back")).toMatchObject([{ severity: "critical" }]);
    expect([stand.base.commands, stand.switched]).toEqual([[], []]);
  });

  test("goes on when the batch system is gone", async () => {
    const stand = await room();
    stand.base.readable = false;
    stand.warm(MOST, 45);
    await stand.pass(300);
    expect(stand.off()).toEqual(NODES);
  });

  test("does not wait for the jobs of a node that a person is switching off", async () => {
    const stand = await room({ jobs: "cancel" });
    stand.base.set("n1", { busy: true });
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    stand.warm(MOST, 45);
    await stand.pass(300);
    expect(stand.base.commands).toContain("cancel n1");
    expect(stand.off()).toEqual(NODES);
  });

  test("takes a node that was booted during a maintenance, but none that is booted once it has cooled", async () => {
    const stand = await room();
    await stand.power.maintenance.add({ nodes: "n1", reason: "BIOS", durationMs: 86_400_000, powerOff: true }, "ann");
    await stand.pass(60);
    stand.start("n1");
    stand.warm(NODES, 45);
    await stand.pass(300);
    expect(stand.off()).toEqual(NODES);

    stand.warm(NODES, 22);
    stand.start("n2");
    await stand.pass(60);
    stand.base.set("n2", { drain: false, down: false, reason: null });
    await stand.pass(300);
    expect(stand.off()).not.toContain("n2");
  });

  test("drains again a node that a person resumed, so that its job is requeued and it returns verified", async () => {
    const stand = await room();
    stand.warm(NODES, 45);
    await stand.pass(90);
    stand.base.set("n1", { drain: false, reason: null, busy: true });
    await stand.pass(60);
    expect(stand.base.drained()).not.toContain("n1");
    await stand.pass(300);
    expect(stand.base.commands).toContain("requeue n1");
    stand.warm(NODES, 22);
    await stand.pass(10);
    await stand.power.desk.on({}, "ann");
    await stand.pass(300);
    expect(stand.verified.sort()).toEqual(NODES);
  });

  test("can be called off for a time, which spares the nodes that are still on", async () => {
    const stand = await room({}, { order: ["n5"] });
    stand.stubborn.add("n1");
    stand.warm(NODES, 45);
    await stand.pass(220);
    await stand.power.heat.callOff({ reason: "the door is open", durationMs: 900_000 }, "ann");
    await stand.restart();
    await stand.pass(600);
    expect([stand.off(), stand.base.drained()]).toEqual([NODES.slice(0, 4), NODES.slice(0, 4)]);
    expect(await stand.events("heat.called-off")).toMatchObject([{ actor: "ann" }]);
    await stand.pass(600);
    expect(stand.off()).toEqual(NODES);
  });

  test.each([0, 100, 200])("a pause after %i s stops it where it is, and it goes on afterwards", async (seconds) => {
    const stand = await room();
    stand.stubborn.add("n1");
    stand.warm(NODES, 45);
    await stand.pass(seconds);
    await stand.base.options.pause.begin("ann", "looking");
    const sent = () => [...stand.base.commands, ...stand.switched];
    const before = sent();
    await stand.pass(900);
    expect(sent()).toEqual(before);
    await stand.base.options.pause.end("ann");
    await stand.pass(30);
    expect(stand.switched).not.toContain("off n1");
    await stand.pass(400);
    expect(stand.off()).toEqual(NODES);
  });

  test("a crash at any moment loses neither the shutdown nor the way back", async () => {
    for (let crashAt = 10; crashAt <= 330; crashAt += 30) {
      const stand = await room({}, { order: ["n5"], shutdown_deadline: "1m", boot_batch: 2 });
      stand.stubborn.add("n1");
      stand.warm(NODES, 45);
      await stand.pass(crashAt);
      await stand.restart();
      await stand.pass(400);
      expect(stand.off(), `crash at ${crashAt}`).toEqual(NODES);
      stand.warm(NODES, 22);
      await stand.pass(10);
      await stand.power.desk.on({}, "ann");
      await stand.pass(crashAt / 2);
      await stand.restart();
      await stand.pass(240);
      expect([stand.off(), stand.base.drained()], `crash at ${crashAt}`).toEqual([[], []]);
      expect(new Set(stand.verified)).toEqual(new Set(NODES));
    }
  }, 120_000);
});

test.each([
  [{ sensors: [] }, "name at least one sensor"],
  [{ sensors: { name: "*Temp", max_celsius: 35 } }, "without *"],
  [{ sensors: { name: "Inlet", max_celsius: 3.5 } }, "from 20 to 126"],
  [{ sensors: { name: "Inlet", max_celsius: 35, plausible_celsius: 30 } }, "more than max_celsius"],
  [{ ...HEAT, quorum: "0%" }, "more than 0%"],
])("the settings %j are refused", (heat, cause) => {
  expect(() => POWER_KEYS.heat.parse(heat)).toThrow(cause);
});

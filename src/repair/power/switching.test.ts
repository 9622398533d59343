import { describe, expect, test } from "vitest";
import { powerStand } from "../../../test/support/power-stand.ts";
import { explainPlan } from "../explain.ts";

const NODES = ["n1", "n2", "n3", "n4"];

describe("power off", () => {
  test("waits for jobs, prefers the node's own command, and records who asked", async () => {
    const stand = await powerStand(NODES);
    stand.withCommand.add("n1");
    stand.base.set("n2", { busy: true });
    await stand.power.desk.off({ nodes: "n[1-2]", reason: "moving" }, "ann");
    await stand.pass(600);
    expect(await stand.phases()).toEqual({ n1: "off", n2: "draining" });
    stand.base.set("n2", { busy: false });
    await stand.pass(30);
    expect(stand.switched).toEqual(["agent n1", "shut-down n2"]);
    expect(new Set((await stand.events("power")).map(({ actor }) => actor))).toEqual(new Set(["ann"]));
  });

  test("ends jobs only after their grace", async () => {
    const stand = await powerStand(NODES);
    stand.base.set("n1", { busy: true });
    await stand.power.desk.off({ nodes: "n1", reason: "moving", jobs: "cancel", graceMs: 300_000 }, "ann");
    await stand.pass(290);
    expect(stand.base.commands).toEqual(["drain n1"]);
    await stand.pass(60);
    expect([stand.base.commands, stand.off()]).toEqual([["drain n1", "cancel n1"], ["n1"]]);
  });

  test("ends no job on a node that a person has resumed since the last listing", async () => {
    const stand = await powerStand(NODES);
    stand.base.set("n1", { busy: true });
    await stand.power.desk.off({ nodes: "n1", reason: "moving", jobs: "cancel", graceMs: 300_000 }, "ann");
    await stand.pass(60);
    await stand.base.round(300_000);
    stand.base.set("n1", { drain: false, reason: null });
    stand.power.step();
    await stand.base.settle();
    await stand.pass(60);
    expect(stand.base.commands).toEqual(["drain n1"]);
  });

  test("is dropped when a person resumes the node, or asks for it back while its job runs", async () => {
    const stand = await powerStand(NODES);
    for (const node of ["n1", "n2"]) stand.base.set(node, { busy: true });
    await stand.power.desk.off({ nodes: "n[1-2]", reason: "moving" }, "ann");
    await stand.pass(30);
    stand.base.set("n1", { drain: false, reason: null });
    await stand.power.desk.on({ nodes: "n2" }, "bob");
    stand.base.set("n1", { busy: false });
    await stand.pass(120);
    expect([stand.switched, stand.base.drained(), await stand.phases()]).toEqual([[], [], {}]);
  });

  test("switches nothing off while the batch system cannot say that it is idle", async () => {
    const stand = await powerStand(NODES);
    stand.base.readable = false;
    const { warnings } = await stand.power.desk.off({ all: true, reason: "moving" }, "ann");
    await stand.pass(900);
    expect([stand.switched, warnings]).toEqual([[], [expect.stringContaining("cannot be read")]]);
  });

  test("tells of a node that will not go off, and goes on with the next group", async () => {
    const stand = await powerStand(NODES, { power: { order: ["n4"] } });
    stand.deadBmcs.add("n1");
    stand.withoutBmc.add("n2").add("n3");
    stand.withCommand.add("n3");
    await stand.power.desk.off({ all: true, reason: "moving" }, "ann");
    await stand.pass(400);
    expect(await stand.phases()).toEqual({ n1: "failed", n2: "failed", n3: "off", n4: "off" });
    expect(await stand.events("power.failed")).toMatchObject([
      { node: "n2", severity: "critical", message: expect.stringContaining("agent.shutdown is not set") },
      { node: "n1", severity: "critical", message: expect.stringContaining("n1-bmc does not answer") },
    ]);
  });

  test("leaves on a node that someone has booted while the head was away", async () => {
    const stand = await powerStand(NODES);
    stand.stubborn.add("n1");
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    await stand.pass(30);
    stand.base.boot("n1");
    await stand.restart();
    await stand.pass(600);
    expect([stand.switched, await stand.phases()]).toEqual([["shut-down n1"], { n1: "failed" }]);
  });

  test("cuts no power under a node that has ignored its shutdown, and that a person has resumed", async () => {
    const stand = await powerStand(NODES);
    stand.stubborn.add("n1");
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    await stand.pass(60);
    stand.base.set("n1", { drain: false, reason: null, busy: true });
    await stand.pass(600);
    expect([stand.switched, await stand.phases(), stand.base.drained()]).toEqual([["shut-down n1"], {}, []]);
  });

  test("is not repeated by a restarted head on a node that is in service, before its agent is heard", async () => {
    const stand = await powerStand(NODES);
    stand.stubborn.add("n1");
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    await stand.pass(30);
    stand.base.silence("n1");
    stand.base.set("n1", { drain: false, reason: null, busy: true });
    await stand.restart();
    stand.power.step();
    await stand.pass(30);
    stand.base.boot("n1");
    await stand.pass(600);
    expect([stand.switched, await stand.phases(), stand.base.drained()]).toEqual([["shut-down n1"], {}, []]);
  });

  test("tells once of a node that someone switches on by hand, since it stays out", async () => {
    const stand = await powerStand(NODES);
    await stand.power.desk.off({ nodes: "n[1-2]", reason: "moving" }, "ann");
    await stand.pass(60);
    stand.start("n1");
    await stand.pass(120);
    await stand.restart();
    await stand.pass(60);
    expect(await stand.events("power.by-hand")).toMatchObject([{ node: "n1", severity: "warning" }]);
    expect(stand.base.drained()).toEqual(["n1", "n2"]);
  });

  test("refuses a misspelt node, no nodes, and the head's own machine", async () => {
    const { power } = await powerStand([...NODES, "head"]);
    expect(() => power.desk.off({ nodes: "n[3-6]", reason: "x" }, "ann")).toThrow("there is no node n[5-6]");
    expect(() => power.desk.off({ reason: "x" }, "ann")).toThrow("name the nodes");
    const answer = await power.desk.off({ nodes: "head", reason: "x" }, "ann");
    expect(answer).toMatchObject({ nodes: [], skipped: [{ nodes: "head", why: "the head runs on it" }] });
  });
});

describe("power on", () => {
  test("boots a few at a time, and keeps out a node that does not come up until it does", async () => {
    const stand = await powerStand(NODES, { power: { boot_batch: 2, boot_every: "1m" } });
    await stand.power.desk.off({ all: true, reason: "moving" }, "ann");
    await stand.pass(60);
    stand.neverBoots.add("n4");
    await stand.power.desk.on({}, "ann");
    await stand.pass(50);
    expect(stand.off()).toEqual(["n3", "n4"]);
    await stand.pass(1000);
    expect([stand.base.drained(), await stand.phases()]).toEqual([["n4"], { n4: "failed" }]);
    stand.base.boot("n4");
    await stand.pass(60);
    expect([stand.base.drained(), stand.verified]).toEqual([[], NODES]);
  });

  test("brings back a node that was asked for during a shutdown that then failed", async () => {
    const stand = await powerStand(NODES);
    stand.deadBmcs.add("n1");
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    await stand.pass(30);
    await stand.power.desk.on({ nodes: "n1" }, "ann");
    await stand.pass(600);
    expect(await stand.types("power.failed")).toHaveLength(1);
    expect([stand.base.drained(), await stand.phases()]).toEqual([[], {}]);
  });

  test("verifies and resumes a node that a person resumed in vain while it was off", async () => {
    const stand = await powerStand(NODES);
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    await stand.pass(60);
    stand.base.set("n1", { drain: false, down: false, reason: null });
    await stand.pass(30);
    stand.base.set("n1", { down: true, reason: "Not responding" });
    await stand.power.desk.on({}, "ann");
    await stand.pass(180);
    expect([stand.verified, stand.base.nodes.get("n1").down]).toEqual([["n1"], false]);
  });

  test("tells of a node that is up without its batch daemon, and resumes it when that is back", async () => {
    const stand = await powerStand(NODES);
    stand.base.set("n1", { responding: false, down: true, reason: "Not responding" });
    await stand.power.desk.on({}, "ann");
    await stand.pass(1800);
    expect(await stand.events("power.failed")).toMatchObject([
      { node: "n1", severity: "critical", message: expect.stringContaining("the batch system does not hear it") },
    ]);
    stand.base.set("n1", { responding: true });
    await stand.pass(120);
    expect([stand.base.drained(), await stand.phases()]).toEqual([[], {}]);
    expect((await stand.types("power")).at(-1)).toBe("power.up");
  });

  test("boots a node again that loses its power before it is verified", async () => {
    const stand = await powerStand(NODES);
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    await stand.pass(60);
    const { jobs } = stand.base.options.influences;
    const { run } = jobs;
    jobs.run = () => new Promise(() => {});
    await stand.power.desk.on({}, "ann");
    await stand.pass(120);
    expect(await stand.phases()).toEqual({ n1: "verifying" });
    stand.stop("n1");
    jobs.run = run;
    await stand.pass(60);
    expect(await stand.power.desk.on({ nodes: "n1" }, "ann")).toMatchObject({ nodes: ["n1"] });
    await stand.pass(300);
    expect([stand.off(), stand.base.drained()]).toEqual([[], []]);
  });

  test("says that it leaves out a silent node whose reboot is pending", async () => {
    const stand = await powerStand(NODES);
    stand.stop("n1");
    stand.base.set("n1", { drain: true, rebooting: true, reason: "new kernel" });
    const { skipped } = await stand.power.desk.on({}, "ann");
    expect(skipped).toEqual([{ nodes: "n1", why: "a reboot is pending on it; name it if it is off" }]);
  });

  test("sees a shutdown through before it boots the node", async () => {
    const stand = await powerStand(NODES);
    stand.stubborn.add("n1");
    await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
    await stand.pass(30);
    await stand.power.desk.on({}, "bob");
    await stand.pass(400);
    expect([stand.switched, stand.base.drained()]).toEqual([["shut-down n1", "off n1", "on n1"], []]);
  });

  test("leaves off a node that a person has drained since it went off", async () => {
    const stand = await powerStand(NODES);
    await stand.power.desk.off({ nodes: "n[1-2]", reason: "moving" }, "ann");
    await stand.pass(60);
    stand.base.set("n2", { reason: "lid is open" });
    expect(await stand.power.desk.on({}, "ann")).toMatchObject({ nodes: ["n1"], skipped: [{ nodes: "n2" }] });
  });

  test("takes a node that PBS has lost, but none that a person has set down in the same words", async () => {
    const stand = await powerStand(NODES);
    stand.base.set("n1", { reason: "node down: communication closed" });
    stand.base.set("n2", { reason: "Node down: bad DIMM", reasonBy: "ann" });
    for (const node of ["n1", "n2"]) stand.stop(node);
    await stand.power.desk.on({}, "bob");
    await stand.pass(120);
    expect([stand.off(), stand.base.nodes.get("n2").reason]).toEqual([["n2"], "Node down: bad DIMM"]);
  });

  test("after an outage takes the nodes that are lost, and leaves a person's off unless it is named", async () => {
    const stand = await powerStand(NODES);
    stand.base.set("n3", { drain: true, reason: "lid is open" });
    for (const node of ["n1", "n3"]) stand.stop(node);
    stand.base.boot("n2");
    stand.base.set("n2", { down: true, reason: "Node unexpectedly rebooted" });
    expect(await stand.power.desk.on({}, "ann")).toMatchObject({ nodes: ["n1", "n2"], skipped: [{ nodes: "n3" }] });
    await stand.pass(120);
    expect([stand.switched, stand.verified.sort(), stand.base.drained()]).toEqual([["on n1"], ["n1", "n2"], ["n3"]]);

    await stand.power.desk.on({ nodes: "n3" }, "ann");
    await stand.pass(120);
    expect([stand.off(), await stand.phases()]).toEqual([[], {}]);
    expect(stand.base.nodes.get("n3")).toMatchObject({ drain: true, reason: "lid is open" });
  });
});

test("`node why` names what brings a parked node back", async () => {
  const stand = await powerStand(NODES);
  await stand.power.desk.off({ nodes: "n1", reason: "moving" }, "ann");
  await stand.power.maintenance.add({ nodes: "n2", reason: "BIOS", durationMs: 600_000 }, "ann");
  await stand.pass(60);
  const why = (node: string) =>
    explainPlan(stand.base.engine.planOf(node), { node, parking: stand.power.parkingOf(node), paused: undefined });
  expect(why("n1")).toContain("after `drover power on`");
  expect(why("n2")).toContain("after `drover maintenance end`");
  await stand.power.desk.on({}, "ann");
  await stand.pass(10);
  expect(why("n1")).toContain("is switching it on");
});

import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { batchNode } from "../../test/support/repair-stand.ts";
import { Liveness } from "./liveness.ts";

const AFTER_S = 120;

function site(size: number, awaited = new Set<string>()) {
  const clock = new ManualClock();
  const names = Array.from({ length: size }, (_, index) => `n${index + 1}`);
  const nodes = new Map(names.map((name) => [name, batchNode(name)]));
  const state = { silent: new Set<string>(), off: new Set<string>(), bus: true, told: [] as string[] };
  const liveness = new Liveness({
    names: () => names,
    heardAt: (name) => (state.silent.has(name) || awaited.has(name) ? undefined : clock.monotonic()),
    isOverdue: (name) => state.silent.has(name),
    isMeantToBeOff: (name) => state.off.has(name),
    lastNodes: () => nodes,
    busConnected: () => state.bus,
    afterMs: () => AFTER_S * 1000,
    changed() {},
    events: { record: ({ type, node }) => state.told.push([type, node].join(" ").trim()) },
    clock,
  });
  liveness.look();
  return Object.assign(state, {
    liveness,
    nodes,
    kill(...dead: string[]) {
      for (const name of dead) {
        state.silent.add(name);
        nodes.get(name).responding = false;
      }
    },
    async wait(seconds: number) {
      for (let passed = 0; passed < seconds; passed += 5) {
        await clock.advance(5000);
        liveness.look();
      }
    },
  });
}

test("a silence becomes a dead agent or a dead node by the batch system's word, once it has lasted", async () => {
  const cluster = site(5);
  cluster.silent.add("n1");
  cluster.kill("n2");
  await cluster.wait(AFTER_S - 5);
  expect(cluster.liveness.lifeOf("n2")).toBe("unclear");
  await cluster.wait(60);
  expect(["n1", "n2", "n3"].map((name) => cluster.liveness.lifeOf(name))).toEqual(["agent-dead", "dead", "heard"]);
  expect(cluster.told).toEqual(["agent.dead n1", "node.dead n2"]);
});

test("a node whose agent has long been dead is not dead for a moment's lapse, as after every resume", async () => {
  const cluster = site(5);
  cluster.silent.add("n1");
  cluster.silent.add("n2");
  await cluster.wait(3600);
  cluster.kill("n1", "n2");
  await cluster.wait(AFTER_S - 5);
  expect(cluster.liveness.lifeOf("n1")).toBe("unclear");
  cluster.nodes.get("n2").down = true;
  expect(cluster.liveness.lifeOf("n2")).toBe("dead");
  await cluster.wait(5);
  expect(cluster.liveness.lifeOf("n1")).toBe("dead");
});

test.each([
  ["most agents fall silent", (cluster) => cluster.kill("n1", "n2", "n3")],
  ["the bus is down", (cluster) => Object.assign(cluster, { bus: false }).kill("n1")],
])("when %s the head doubts itself, and a silence counts only from the end of that", async (_, cut) => {
  const cluster = site(5);
  cut(cluster);
  await cluster.wait(3600);
  expect(cluster.liveness.lifeOf("n1")).toBe("unclear");
  expect(cluster.liveness.whyCutOff()).toBeDefined();
  cluster.bus = true;
  cluster.silent.delete("n2");
  cluster.silent.delete("n3");
  await cluster.wait(AFTER_S - 5);
  expect(cluster.told).toEqual(["head.cut-off", "head.reconnected"]);
  await cluster.wait(5);
  expect(cluster.liveness.lifeOf("n1")).toBe("dead");
});

test("a head that hears nobody takes nobody for dead, not even a drained node", async () => {
  const cluster = site(1);
  cluster.kill("n1");
  cluster.nodes.get("n1").drain = true;
  await cluster.wait(3600);
  expect(cluster.liveness.lifeOf("n1")).toBe("unclear");
});

test("a head that starts while a node is dead is not cut off just because the others have yet to report", async () => {
  const awaited = new Set(["n2", "n3", "n4"]);
  const cluster = site(4, awaited);
  cluster.kill("n1");
  await cluster.wait(10);
  awaited.clear();
  await cluster.wait(10);
  expect(cluster.told).toEqual([]);
});

test("a bus that is restarted is no news", async () => {
  const cluster = site(3);
  cluster.bus = false;
  await cluster.wait(10);
  cluster.bus = true;
  await cluster.wait(10);
  expect(cluster.told).toEqual([]);
});

test("nodes that died one by one do not add up to a cut-off", async () => {
  const cluster = site(5);
  for (const name of ["n1", "n2", "n3", "n4"]) {
    cluster.kill(name);
    await cluster.wait(AFTER_S + 5);
  }
  expect(cluster.told).toEqual(["node.dead n1", "node.dead n2", "node.dead n3", "node.dead n4"]);
});

test("nodes that are meant to be off are neither dead nor a sign of a cut-off", async () => {
  const cluster = site(4);
  cluster.kill("n1", "n2", "n3");
  cluster.off.add("n1");
  cluster.nodes.get("n2").powerSaved = true;
  cluster.nodes.get("n3").rebooting = true;
  await cluster.wait(3600);
  cluster.off.clear();
  await cluster.wait(AFTER_S - 5);
  expect(cluster.told).toEqual([]);
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fastify } from "fastify";
import { expect, onTestFinished, test, vi } from "vitest";
import { cluster, element, gangliaXml, host, metric } from "../../../test/support/ganglia-xml.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { batchNode } from "../../../test/support/repair-stand.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { Closers } from "../../base/closers.ts";
import { silentLog } from "../../base/log.ts";
import { encodeFrames } from "../../bus/frame.ts";
import { InProcessBus } from "../../bus/in-process.ts";
import { loadConfig } from "../config.ts";
import type { DaemonContext } from "../daemon.ts";
import { startHeadModules } from "../head-modules.ts";
import { claimHome, reloadHead } from "../head-service.ts";
import { prometheusFeature } from "./prometheus.ts";
import { sourcesFeature } from "./sources.ts";

const played = vi.hoisted(() => ({ xml: "" }));
vi.mock("../../sensors/site/sources/byte-stream.ts", async (original) => ({
  ...(await original()),
  async *bytesOf() {
    yield Buffer.from(played.xml);
  },
}));

const SCRATCH = { id: "scratch", check: "expression", fail_when: "scratch.errors > 0" };
const ROWS = [{ name: "scratch.errors", from: "errors" }];
const CONFIG = {
  ganglia: { source: "monitor:8651", every: "10s", metrics: ROWS },
  repair: { mode: "act", max_drained: 2, adopt_reasons: ["NHC"] },
  checks: [SCRATCH],
};
const MEMORY = [metric("mem_total", 1e6), metric("mem_free", 5e5)];

/** The real head, on a batch system and a Ganglia that the test plays. */
async function stand(settings = {}) {
  const home = scratchDir();
  const configFile = join(home, "drover.yaml");
  const clock = new ManualClock();
  const nodes = { n1: batchNode("n1"), n2: batchNode("n2") };
  const change = (names, fields) => names.forEach((name) => void Object.assign(nodes[name], fields));
  const batch = {
    name: "slurm",
    nodes: async () => Object.values(nodes).map((node) => ({ ...node })),
    partitions: async () => [],
    jobs: async () => [],
    drain: async (names, reason) => change(names, { drain: true, reason }),
    resume: async (names) => change(names, { drain: false, reason: null }),
  };
  const power = { covers: () => true };
  const write = (more) => writeFileSync(configFile, JSON.stringify({ ...CONFIG, ...more }));
  const site = { nodes, archived: [], core: undefined, head: undefined, transport: undefined };
  const spy = {
    start(core) {
      site.core = core;
      core.readings.onRound((round) => site.archived.push(round));
      core.repairs.verifyWith({ wanted: () => true });
    },
  };
  let context: DaemonContext;
  async function start() {
    context = { home, configFile, clock, log: silentLog, closers: new Closers() };
    site.transport = new InProcessBus(clock);
    const config = loadConfig(home, configFile);
    site.head = await startHeadModules(context, config, {
      store: await claimHome(context, config),
      transport: site.transport,
      site: "lab",
      membership: { nodes: () => new Set() },
      equipment: { batch, power },
      features: [sourcesFeature, prometheusFeature, spy],
    });
  }
  onTestFinished(() => context.closers.close());
  write(settings);
  await start();

  const seconds = () => Math.floor(clock.now() / 1000);
  /** `xml` is given the host's attributes as of each round. */
  async function play(count, xml) {
    for (let round = 0; round < count; round++) {
      played.xml = xml({ REPORTED: seconds() });
      await clock.advance(10_000);
      await site.core.repairs.exclusively(async () => {});
    }
  }
  const both = (now, ...ofFirst) =>
    gangliaXml(cluster("c", host("n1.example.org", now, ...MEMORY, ...ofFirst), host("n2", now, ...MEMORY)));
  await play(2, both);
  return Object.assign(site, {
    play,
    seconds,
    both,
    errors: (count, value) => play(count, (now) => both(now, metric("errors", value))),
    show: (name) => site.head.view.detail(name),
    events: async () =>
      (await site.core.events.find({})).map(({ type, node, check }) => [type, node ?? check].join(" ")),
    reload(more) {
      const running = site.core.config();
      write(more);
      reloadHead(context, site.head, running);
    },
    async restart() {
      await context.closers.close();
      await start();
    },
  });
}

test("a node is listed under the batch system's name, with its source and what cannot be judged", async () => {
  const load = { id: "load", check: "load", max_one: 4 };
  const site = await stand({ checks: [load, { id: "sshd", check: "process", name: "sshd" }] });
  await site.play(1, (now) => site.both(now, metric("load_one", 1.5)));
  const node = site.show("n1");
  expect(node).toMatchObject({ health: "healthy", conditions: [], load: 1.5, memoryPercent: 50 });
  expect(node.facts).toMatchObject({ "source.from": "Ganglia at monitor:8651", "source.host": "n1.example.org" });
  expect(
    node.checks
      .filter(({ status }) => status === "ok")
      .map(({ id }) => id)
      .sort(),
  ).toEqual(["load", "memory-available"]);
  expect(node.checks.find(({ id }) => id === "sshd")).toMatchObject({
    applicable: false,
    message: "not applicable: it needs an agent",
  });
  expect(site.show("n2").checks.find(({ id }) => id === "load").message).toBe(
    "not applicable: there is no reading load.one",
  );
  expect(site.core.board.sourced().nodes).toMatchObject([{ name: "n1", stale: false }, { name: "n2" }]);
  expect(await site.head.actions.verify(["n1"], "me")).toMatchObject([{ ok: true }]);
  expect(await site.head.actions.reboot(["n1"], "me")).toMatchObject([{ ok: false }]);
});

test("a sample is archived once, at its own time, and counts once", async () => {
  const site = await stand();
  const sentAt = site.seconds() - 3;
  // Its age wavers by a second, as gmetad's does.
  const age = (now) => now.REPORTED - sentAt + ((now.REPORTED - sentAt) % 20 === 3 ? 0 : 1);
  await site.play(6, (now) => site.both(now, metric("errors", 3, { TN: age(now) })));
  const rounds = site.archived.filter(({ group }) => group === "scratch");
  expect(rounds).toMatchObject([{ node: "n1", time: sentAt * 1000, names: ["scratch.errors"], values: [3] }]);
  expect(site.show("n1")).toMatchObject({ health: "suspect", readings: { "scratch.errors": 3 } });
  expect(site.nodes.n1.drain).toBe(false);
});

test("a fault drains; steps and the verification job are left out; it is resumed when it has cleared", async () => {
  const site = await stand({ checks: [{ ...SCRATCH, repair: ["reboot", "hold"] }] });
  await site.errors(20, 1);
  expect(site.nodes.n1.reason).toBe("drover: scratch: scratch.errors is 1 (scratch.errors > 0)");
  expect(site.show("n1").health).toBe("failing");
  await site.errors(2, 0);
  expect(site.nodes.n1.drain).toBe(true);
  await site.errors(4, 0);
  expect(site.show("n1")).toMatchObject({ health: "healthy", reason: null });
  expect((await site.events()).join()).not.toMatch(/step|held|testing/);
});

test("a stale host is unknown and is never drained, even if the batch system has lost it too", async () => {
  const site = await stand({ repair: { ...CONFIG.repair, hung: { steps: ["power-cycle"] } } });
  site.nodes.n1.responding = false;
  await site.play(60, (now) => gangliaXml(host("n1", { TN: 500 }, metric("errors", 1)), host("n2", now, ...MEMORY)));
  expect(site.show("n1")).toMatchObject({ health: "unknown", conditions: [{ id: "source" }], reason: null });
  expect(site.core.board.sourced().nodes[0]).toMatchObject({ stale: true, readings: { "memory.used_percent": 50 } });
  await site.play(1, site.both);
  expect(await site.events()).toEqual(["source.lost n1", "source.returned n1"]);
});

test("an unreadable source raises one alert, and leaves the data and a fault in place, also over a restart", async () => {
  const site = await stand();
  await site.errors(4, 1);
  const before = (await site.events()).length;
  const cutShort = (now) => site.both(now, metric("errors", 0)).slice(0, -30);
  await site.play(5, cutShort);
  expect(site.show("n2")).toMatchObject({ health: "unknown", readings: { "memory.used_percent": 50 } });
  expect(site.head.view.status().checks[0].message).toMatch(/monitor:8651:\d+:\d+: the XML is cut short/);
  await site.restart();
  await site.play(40, cutShort);
  expect((await site.events()).slice(before)).toEqual(["check.unknown ganglia:1"]);
  await site.errors(2, 0);
  expect(site.nodes.n1.drain).toBe(true);
  await site.errors(4, 0);
  expect(site.nodes.n1.drain).toBe(false);
});

test("a fault whose metric has gone keeps the node drained", async () => {
  const site = await stand();
  await site.errors(4, 1);
  await site.play(40, site.both);
  expect(site.show("n1").health).toBe("failing");
  await site.head.actions.clear(["n1"], "me");
  await site.play(10, site.both);
  expect(site.nodes.n1.drain).toBe(true);
  expect(await site.events()).toContain("repair.verify-failed n1");
});

test("a document that no longer changes makes its hosts unknown, and an old file does so at once", async () => {
  const site = await stand();
  const last = { REPORTED: site.seconds() };
  await site.play(17, () => site.both(last));
  expect(site.show("n1").conditions[0].message).toContain("nothing new of it for 2m");
  expect(await site.events()).toEqual(["check.unknown ganglia:1"]);

  const old = await stand({ ganglia: "/var/old.xml" });
  await old.restart();
  await old.play(2, () => old.both({ REPORTED: 1 }));
  expect(old.show("n1")).toMatchObject({ health: "unknown", readings: { "memory.used_percent": 50 } });
});

test("someone else's drain is not adopted", async () => {
  const site = await stand();
  Object.assign(site.nodes.n2, { drain: true, reason: "NHC: sshd is not running" });
  await site.play(10, site.both);
  expect(site.nodes.n2.drain).toBe(true);
});

test("an agent wins, and keeps the node when it falls silent", async () => {
  const site = await stand({ repair: { mode: "observe" } });
  await site.errors(3, 1);
  const agent = site.transport.nodeTransport("n1");
  agent.start({ connected() {}, request: async () => Buffer.from('{"kind":"done","result":null}') });
  const payload = { settingsVersion: "x", clockMs: 0, checks: [] };
  const report = { type: "health.report", time: 0, sequence: 1, creator: "analyzer", incarnation: "a", payload };
  await agent.send(encodeFrames([report], () => {})[0], false);
  await site.errors(1, 1);
  expect(site.show("n1")).toMatchObject({ health: "healthy", checks: [] });
  site.archived.length = 0;
  await site.errors(6, 1);
  expect(site.show("n1").conditions).toMatchObject([{ id: "agent" }]);
  expect(new Set(site.archived.map(({ node }) => node))).toEqual(new Set(["n2"]));
});

test("a reload changes limits and names, and removes a source", async () => {
  const site = await stand();
  await site.errors(1, 1);
  site.reload({
    checks: [{ ...SCRATCH, fail_when: "scratch.errors > 5" }],
    ganglia: { ...CONFIG.ganglia, hosts: { n2: "login" } },
  });
  expect(site.show("n1").health).toBe("healthy");
  await site.errors(3, 1);
  expect(site.core.board.sourced().nodes.map(({ name }) => name)).toEqual(["n1", "login"]);
  expect(site.nodes.n1.drain).toBe(false);
  site.reload({ ganglia: undefined });
  expect([...site.head.view.names()]).toEqual(["n1", "n2"]);
  expect(site.show("n1")).toMatchObject({ health: "unknown", checks: [], readings: {} });
});

test("totals are stale while their time stands still or their source cannot be read, and at once from an old file", async () => {
  const totals = (now) =>
    gangliaXml(element("CLUSTER", { NAME: "far", LOCALTIME: now.REPORTED }, element("HOSTS", { UP: 2, DOWN: 0 })));
  const site = await stand();
  const staleAfter = async (rounds, xml) => {
    await site.play(rounds, xml);
    return site.core.board.sourced().totals.map(({ stale }) => stale);
  };
  expect(await staleAfter(20, totals)).toEqual([false]);
  expect(await staleAfter(2, () => "<GANG")).toEqual([false]);
  expect(await staleAfter(1, () => "<GANG")).toEqual([true]);
  expect(await staleAfter(1, totals)).toEqual([false]);
  const last = { REPORTED: site.seconds() };
  expect(await staleAfter(15, () => totals(last))).toEqual([true]);
  expect(site.head.view.status().checks[0].message).toContain("has only stale totals");
  site.reload({ ganglia: "/var/old.xml" });
  expect(await staleAfter(1, () => totals({ REPORTED: 1 }))).toEqual([true]);
});

test("a round that lacks some of its group's series says so", async () => {
  const site = await stand();
  site.archived.length = 0;
  await site.play(1, (now) => site.both(now, metric("load_one", 1), metric("load_five", 5, { TN: 7 })));
  const partial = (name) => site.archived.filter(({ group }) => group === name).map((round) => round.partial);
  expect([partial("load"), partial("memory")]).toEqual([
    [true, true],
    [false, false],
  ]);
});

test("/metrics has a node's readings for as long as its source hears it", async () => {
  const site = await stand();
  const api = fastify();
  site.head.routes.at(-1)(api);
  const scrape = async () => (await api.inject("/metrics")).body.split("\n");
  const used = 'drover_memory_used_percent{node="n1"} 50';
  expect(await scrape()).toEqual(expect.arrayContaining(['drover_node_up{node="n1"} 1', used]));
  await site.play(3, () => "<GANG");
  expect(await scrape()).toContain('drover_node_up{node="n1"} 0');
  expect(await scrape()).not.toContain(used);
});

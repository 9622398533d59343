// Incidents through a real head, with its engine, store, routes and notifications, over a simulated cluster.

import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Closers } from "../src/base/closers.ts";
import { silentLog } from "../src/base/log.ts";
import { Random } from "../src/base/random.ts";
import type { IncidentDetail, IncidentRecord } from "../src/contracts/incidents.ts";
import { loadConfig } from "../src/roles/config.ts";
import { openHeadStore } from "../src/roles/head-home.ts";
import { FAULTS } from "../src/simulation/faults.ts";
import { Operator } from "../src/simulation/operator.ts";
import { SOUND_WIRE } from "../src/simulation/wire.ts";
import { World } from "../src/simulation/world.ts";
import { ManualClock } from "./support/manual-clock.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const ROUND = 10_000;
const HUNG_HOME = { kind: "failing", check: "home", message: "/home hangs", cure: "technician" } as const;
const REPAIR = {
  mode: "act",
  max_drained: "100%",
  max_reboots: "100%/1h",
  max_power_cycles: "100%/1h",
  hung: { steps: ["power-cycle"] },
};

async function site(nodes: number, settings: object = {}) {
  const home = scratchDir();
  const clock = new ManualClock();
  const world = new World({
    nodes,
    clock,
    random: new Random(1),
    roundMs: ROUND,
    readings: false,
    rackSize: 16,
    gpuShare: 0.25,
    bootMs: 20_000,
    downAfterMs: 60_000,
    rebootTimeoutMs: 600_000,
    release: "24.11",
    returnToService: 2,
    load: 0,
    shortestJobMs: 60_000,
    longestJobMs: 60_000,
  });
  const checks = [{ id: "home", check: "filesystem", mount: "/home", repair: ["reboot"] }];
  const path = join(home, "drover.yaml");
  const usual = { batch: "local", default_checks: false, checks, repair: REPAIR };
  writeFileSync(path, JSON.stringify({ ...usual, ...settings }));
  const store = await openHeadStore(home, {});
  const wentDown: string[] = [];
  world.cluster.listen((happening) => happening.kind === "went-down" && wentDown.push(happening.node));
  let closers: Closers | undefined;
  let operator: Operator;
  const restart = async () => {
    await closers?.close();
    closers = new Closers();
    const context = { home, configFile: path, clock, log: silentLog, closers, stopping: new AbortController().signal };
    operator = await Operator.of(await world.startHead(context, loadConfig(home, path), store, SOUND_WIRE));
  };
  onTestFinished(async () => {
    world.close();
    await closers?.close();
    await store.destroy();
  });
  const rounds = (count: number) => clock.advance(count * ROUND);
  await restart();
  await rounds(4);
  return {
    cluster: world.cluster,
    partitions: world.controller.partitions,
    drained: () => [...world.controller.nodes].filter(([, node]) => node.drain).map(([name]) => name),
    wentDown,
    rounds,
    restart,
    incidents: () => operator.call<IncidentRecord[]>("GET", "/incidents"),
    show: (id: number | string) => operator.call<IncidentDetail>("GET", `/incidents/${id}`),
    post: (path: string, body: object = {}) => operator.call<IncidentDetail>("POST", path, body),
  };
}

function ownEvents({ timeline }: IncidentDetail): string[] {
  return timeline.filter(({ node }) => node === null).map(({ type }) => type.replace("incident.", ""));
}

async function webhook() {
  const subjects: string[] = [];
  const server = createServer(async (request, response) => {
    subjects.push(JSON.parse(Buffer.concat(await request.toArray()).toString()).subject);
    response.end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return { subjects, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("a file server's outage on 60 nodes is one incident and one message, and reboots nobody", async () => {
  const { subjects, url } = await webhook();
  const notify = { receivers: [{ name: "ops", webhook: url }] };
  const { cluster, rounds, incidents, show, wentDown, drained, restart } = await site(60, { notify });
  cluster.fileServerUp = false;
  await rounds(7);
  await eventually(() => expect(subjects).toHaveLength(1));
  expect(subjects[0]).toMatch(/CRITICAL incident 1, file system \/home \(files1\): home fails on 60 nodes/);
  await restart();
  await rounds(40);
  expect(await incidents()).toMatchObject([{ id: 1, state: "open", cause: { kind: "filesystem", name: "files1" } }]);
  expect(drained()).toHaveLength(60);

  cluster.fileServerUp = true;
  await rounds(36);
  await eventually(() => expect(subjects).toHaveLength(2));
  expect(subjects[1]).toMatch(/RECOVERED incident 1, .* with 60 nodes involved/);
  expect([wentDown, drained()]).toEqual([[], []]);
  const incident = await show(1);
  expect(ownEvents(incident).filter((type) => type !== "grew")).toEqual(["opened", "recovering", "closed"]);
  expect(incident.timeline.filter(({ type }) => type === "repair.resumed")).toHaveLength(60);
});

test("four nodes that fail and recover eight rounds apart are not rebooted, but one that stays stuck is", async () => {
  const { cluster, rounds, incidents, wentDown } = await site(4);
  for (const machine of cluster.machines) {
    cluster.afflict(machine, HUNG_HOME);
    await rounds(8);
  }
  for (const machine of cluster.machines.slice(1)) {
    cluster.relieve(machine, HUNG_HOME);
    await rounds(8);
  }
  await rounds(15);
  expect(await incidents()).toMatchObject([{ state: "recovering", affected: ["cpu1"] }]);
  expect(wentDown).toEqual([]);
  await rounds(18);
  expect(await incidents()).toMatchObject([{ state: "closed", summary: expect.stringContaining("own repairs: cpu1") }]);
  expect(wentDown).toEqual(["cpu1"]);
});

test("a silent rack is not power-cycled, while a node that freezes elsewhere is", async () => {
  const { cluster, rounds, incidents, wentDown } = await site(12, { topology: { racks: { R1: "cpu[01-04]" } } });
  for (const name of ["cpu01", "cpu02", "cpu03", "cpu04"]) cluster.afflict(cluster.machine(name), FAULTS.deadBoard);
  await rounds(10);
  cluster.afflict(cluster.machine("cpu07"), FAULTS.frozen);
  await rounds(30);
  expect(await incidents()).toMatchObject([{ title: "rack r1", suspended: "cpu[01-04]" }]);
  expect(wentDown).toEqual(["cpu07"]);
});

test("a head that is cut off is one incident, which cannot be closed while it lasts and pauses nothing", async () => {
  const settings = { topology: { racks: { a: "cpu[1-3]", b: "cpu[4-6]" } }, incidents: { pause_partitions: "cpu" } };
  const { cluster, rounds, incidents, post, wentDown, partitions } = await site(8, settings);
  cluster.headCutOffFrom = "nodes";
  await rounds(25);
  expect(await incidents()).toMatchObject([{ cause: { kind: "cut-off" }, summary: "no agent is heard" }]);
  await expect(post("/incidents/1/close")).rejects.toThrow("cannot be closed while it lasts");
  expect(partitions.get("cpu")).toBe("up");
  cluster.headCutOffFrom = undefined;
  await rounds(35);
  expect(await incidents()).toMatchObject([{ state: "closed" }]);
  expect(wentDown).toEqual([]);
});

test("an operator acknowledges, notes and closes; what was closed does not open again, even after a restart", async () => {
  const { cluster, rounds, incidents, post, show, wentDown, restart } = await site(4, { incidents: { gather: "1m" } });
  cluster.fileServerUp = false;
  await rounds(8);
  expect(await post("/incidents/1/ack")).toMatchObject({ acknowledged: { actor: "simulated-operator" } });
  await post("/incidents/1/notes", { text: "the server is\nfine" });
  await post("/incidents/1/close", { comment: "the clients are stuck" });
  await restart();
  await rounds(8);
  expect(await incidents()).toHaveLength(1);
  expect(wentDown).toHaveLength(4);
  const { timeline } = await post("/incidents/1/notes", { text: "later" });
  expect(timeline.filter(({ actor }) => actor !== null).map(({ message }) => message.split("): ")[1])).toEqual([
    "acknowledged by simulated-operator",
    "simulated-operator notes: the server is fine",
    "closed by simulated-operator: the clients are stuck; left to their own repairs: cpu[1-3],gpu1",
    "simulated-operator notes: later",
  ]);
  await expect(post("/incidents/1/ack")).rejects.toThrow("incident 1 is closed");
  await expect(post("/incidents/1/notes", { text: " " })).rejects.toThrow("it is empty");
  await expect(show(2)).rejects.toThrow("there is no incident 2");
});

test("partitions are paused by the configuration and by hand, and resumed unless a person has changed them", async () => {
  const { cluster, rounds, post, show, partitions, restart } = await site(8, {
    incidents: { pause_partitions: "cpu" },
  });
  cluster.fileServerUp = false;
  await rounds(5);
  expect(await show(1)).toMatchObject({ partitions: [{ name: "cpu", state: "paused" }], pausable: ["gpu"] });
  await expect(post("/incidents/1/pause-partition", { partition: "gpuu" })).rejects.toThrow('did you mean "gpu"?');
  await post("/incidents/1/pause-partition", { partition: "gpu" });
  expect([...partitions.values()]).toEqual(["down", "down"]);

  partitions.set("cpu", "up");
  await rounds(3);
  expect(partitions.get("cpu")).toBe("up");
  partitions.set("cpu", "down");
  await expect(post("/incidents/1/pause-partition", { partition: "cpu" })).rejects.toThrow("not Drover's doing");
  await restart();
  cluster.fileServerUp = true;
  await rounds(40);
  expect(Object.fromEntries(partitions)).toEqual({ cpu: "down", gpu: "up" });
  expect((await show(1)).partitions).toEqual([
    { name: "cpu", state: "left", actor: null },
    { name: "gpu", state: "resumed", actor: "simulated-operator" },
  ]);
});

test("in observe mode a partition is not paused, and the timeline says so once", async () => {
  const { cluster, rounds, show, partitions } = await site(4, { repair: {}, incidents: { pause_partitions: "cpu" } });
  cluster.fileServerUp = false;
  await rounds(10);
  expect(partitions.get("cpu")).toBe("up");
  expect(ownEvents(await show(1)).filter((type) => type !== "grew")).toEqual(["opened", "would-pause"]);
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { scratchDir, writeTree } from "../../test/support/scratch.ts";
import { eventually } from "../../test/support/wait.ts";
import { shortHostname } from "../base/home.ts";
import { silentLog } from "../base/log.ts";
import { carries, type Envelope, subtype } from "../contracts/envelope.ts";
import { HEALTH_REPORT } from "../contracts/health.ts";
import { METRIC } from "../contracts/readings.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { Coordinator } from "../plugins/coordinator.ts";
import { checkList } from "./definitions.ts";
import { NodeChecks } from "./node-checks.ts";

function agent(root: string) {
  const clock = new ManualClock();
  const sent: Envelope[] = [];
  const types = new TypeRegistry();
  const coordinator = new Coordinator({ sender: "n1", clock, log: silentLog, types, send: (all) => sent.push(...all) });
  const checks = new NodeChecks({ root, clock, commands: { kind: "as-self" } });
  for (const plugin of checks.plugins) coordinator.add(plugin);
  onTestFinished(() => coordinator.close());
  const report = () => sent.filter((envelope) => carries(envelope, HEALTH_REPORT)).at(-1)?.payload;
  return {
    checks,
    coordinator,
    sent,
    types,
    report,
    first: () => report()?.checks[0],
    events: () => sent.filter(({ type }) => type.startsWith("event.")).map(({ type, payload }) => [type, payload]),
    configure: (...entries: object[]) => checks.configure(checkList.parse(entries), "v1"),
    async rounds(count = 1, ms = 10_000) {
      for (let round = 0; round < count; round++) {
        await clock.advance(ms);
        coordinator.round();
      }
    },
  };
}

const LOAD = { id: "busy", check: "load", max_one: 4 };
const load = (one: string) => ({ "proc/loadavg": `${one} 1.00 1.00 1/9 9\n` });

test("this machine's messages fit their schemas, and a report comes before any settings", async () => {
  const node = agent("/");
  await node.rounds(2);
  expect(node.report()).toEqual({ settingsVersion: "", clockMs: 20_000, host: shortHostname(), checks: [] });
  expect(node.events()).toEqual([]);
  const types = node.sent.map(({ type }) => type);
  expect(types).toEqual(expect.arrayContaining(["fact.system", "metric.cpu", "metric.memory", "metric.filesystem"]));
  for (const { type, payload } of node.sent) expect(node.types.find(type)?.schema.parse(payload)).toEqual(payload);
});

test("a fault is announced once, survives new settings, and clears", async () => {
  const root = scratchDir(load("9.00"));
  const node = agent(root);
  node.configure(LOAD);
  await node.rounds(3);
  node.configure({ max_one: 4, check: "load", id: "busy" }, { ...LOAD, id: "other", max_one: 99 });
  writeTree(root, load("1.00"));
  await node.rounds(2);
  expect(node.first()).toMatchObject({ status: "critical", latest: "ok", settled: false });
  await node.rounds();
  expect(node.events()).toEqual([
    ["event.check.failed", { severity: "critical", check: "busy", message: "busy: 1-minute load is 9 (limit 4)" }],
    ["event.check.cleared", { severity: "info", check: "busy", message: "busy: 1-minute load is 1" }],
  ]);
});

test("a reading that has vanished is not judged again", async () => {
  const root = scratchDir(load("1.00"));
  const node = agent(root);
  node.configure(LOAD);
  await node.rounds();
  writeTree(root, load("garbage"));
  await node.rounds();
  expect(node.first()).toMatchObject({ latest: "unknown", message: "there is no reading load.one" });
});

test("runAll reads afresh, ignores `every`, and brings forward only a check that it contradicts", async () => {
  const root = scratchDir(load("1.00"));
  const node = agent(root);
  node.configure({ ...LOAD, every: "1m", fail_after: 1 });
  await node.rounds();
  await node.checks.runAll();
  writeTree(root, load("9.00"));
  await node.rounds();
  expect(await node.checks.runAll()).toMatchObject([{ id: "busy", status: "critical" }]);
  node.checks.reportNow();
  expect(node.first()?.latest).toBe("ok");
  await node.rounds();
  expect(node.first()?.status).toBe("critical");
});

test("an expression sees any sensor's readings, until that sensor falls silent", async () => {
  const node = agent(scratchDir());
  node.configure({ id: "hot", check: "expression", fail_when: 'gpu.heat["0"].celsius > 90' });
  node.coordinator.publish("sensor", subtype(METRIC, "gpu.heat"), { instances: { 0: { celsius: 95 } } });
  await node.rounds();
  expect(node.first()?.latest).toBe("critical");
  await node.rounds(1, 3_600_000);
  expect(node.first()?.latest).toBe("unknown");
});

test("a slow check runs once at a time, delays nothing, and reports as soon as it ends", async () => {
  const dir = scratchDir(load("1.00"));
  const node = agent(dir);
  const script = 'echo run >> "$0/runs"; until [ -e "$0/go" ]; do sleep 0.02; done; echo bad; exit 2';
  node.configure({ id: "slow", check: "command", run: ["/bin/sh", "-c", script, dir], fail_after: 1 }, LOAD);
  await node.rounds(4);
  expect(node.report()?.checks.map(({ status }) => status)).toEqual(["unknown", "ok"]);
  writeTree(dir, { go: "" });
  await eventually(() => expect(node.first()).toMatchObject({ status: "critical", message: "bad" }));
  expect(readFileSync(join(dir, "runs"), "utf8")).toBe("run\n");
});

test("a killed process is missed, and its successor found, in the very next round", async () => {
  const name = `drover${process.pid}`;
  const program = join(scratchDir(), name);
  symlinkSync("/bin/sleep", program);
  const node = agent("/");
  node.configure({ id: "daemon", check: "process", name });
  for (let life = 0; life < 2; life++) {
    const child = spawn(program, ["60"], { argv0: "sleep" });
    onTestFinished(() => void child.kill());
    await eventually(() => expect(readFileSync(`/proc/${child.pid}/comm`, "utf8")).toBe(`${name}\n`));
    await node.rounds();
    expect(node.first()?.latest).toBe("ok");
    child.kill("SIGKILL");
    await once(child, "exit");
    await node.rounds();
    expect(node.first()?.latest).toBe("critical");
  }
});

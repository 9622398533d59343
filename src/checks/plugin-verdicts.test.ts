import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { silentLog } from "../base/log.ts";
import { HEAD, subtype } from "../contracts/envelope.ts";
import { CHECK_RESULT } from "../contracts/plugins.ts";
import { METRIC } from "../contracts/readings.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { Coordinator } from "../plugins/coordinator.ts";
import { checkList } from "./definitions.ts";
import { HeadVerdicts } from "./head-verdicts.ts";
import { NodeChecks } from "./node-checks.ts";

const ROUND = 10_000;

function hosting(sender: string) {
  const clock = new ManualClock();
  const sent = [];
  const types = new TypeRegistry([METRIC]);
  const coordinator = new Coordinator({ sender, clock, log: silentLog, types, send: (batch) => sent.push(...batch) });
  onTestFinished(() => coordinator.close());
  const say = (status: string, node?: string) =>
    coordinator.publish("sensor", subtype(CHECK_RESULT, "files"), { status, message: `it is ${status}`, node });
  const source = {
    name: "counter",
    produces: ["check.files", "metric.files"],
    validMs: 18 * ROUND,
    async refresh() {},
  };
  return { clock, sent, coordinator, say, source };
}

function node(changes = {}) {
  const stand = hosting("n1");
  const { clock, coordinator, sent } = stand;
  const checks = new NodeChecks({ root: scratchDir(), clock, commands: { kind: "refuse" } });
  const entries = [
    { id: "files", check: "plugin" },
    { id: "many", check: "expression", fail_when: "files.count > 10" },
  ];
  checks.configure(checkList.parse(entries), "1");
  coordinator.add(checks.plugins.at(-1));
  const source = { ...stand.source, ...changes };
  checks.node.setPluginSources([source]);
  coordinator.run(ROUND);
  const state = (id = "files") =>
    sent.findLast(({ type }) => type === "health.report").payload.checks.find((check) => check.id === id);
  return { ...stand, checks, source, state };
}

test("a slow plugin's one bad result is one run, however many rounds pass, and stays on the node", async () => {
  const { clock, say, state, sent } = node();
  say("critical");
  await clock.advance(6 * ROUND);
  expect(state()).toMatchObject({ latest: "critical", status: expect.not.stringMatching("critical") });
  say("critical");
  await clock.advance(100);
  expect(state()).toMatchObject({ status: "critical", message: "it is critical" });
  expect(sent.filter(({ type }) => type.startsWith("check."))).toEqual([]);
});

test("an event-driven plugin's result stands, and counts in each round", async () => {
  const { clock, say, state } = node({ validMs: undefined });
  say("critical");
  await clock.advance(100 * ROUND);
  expect(state().status).toBe("critical");
});

test("one bad result of an analyzer that judges each reading fails nothing", async () => {
  const { clock, say, state } = node({ validMs: undefined });
  const statuses = [];
  for (const status of ["ok", "ok", "ok", "critical", "ok"]) {
    say(status);
    await clock.advance(ROUND);
    statuses.push(state().status);
  }
  expect(statuses).not.toContain("critical");
});

test("a plugin that stops giving results leaves its check unknown", async () => {
  const { clock, say, state } = node();
  for (let run = 0; run < 3; run++) {
    say("ok");
    await clock.advance(ROUND);
  }
  expect(state().status).toBe("ok");
  await clock.advance(20 * ROUND);
  expect(state()).toMatchObject({ status: "unknown", message: "the plugin counter has given no result for 3m" });
});

test("a plugin's fault takes its results and readings away, and its return does not bring them back", async () => {
  const { clock, say, state, checks, source, coordinator } = node();
  say("ok");
  coordinator.publish("sensor", subtype(METRIC, "files"), { values: { count: 1 } });
  await clock.advance(ROUND);
  expect([state().latest, state("many").latest]).toEqual(["ok", "ok"]);
  checks.node.setPluginSources([{ ...source, fault: "has crashed" }]);
  await clock.advance(2 * ROUND);
  expect(state()).toMatchObject({ status: "unknown", message: "the plugin counter has crashed" });
  expect(state("many").message).toMatch(/the plugin counter has crashed/);
  checks.node.setPluginSources([source]);
  await clock.advance(ROUND);
  expect([state().latest, state("many").latest]).toEqual(["unknown", "unknown"]);
});

test("a check keeps its status while a new version arrives, and no longer", async () => {
  const { clock, say, state, checks, source } = node();
  say("ok");
  await clock.advance(ROUND);
  checks.node.setPluginSources([{ ...source, fault: "has not arrived", isArriving: true }]);
  await clock.advance(5 * ROUND);
  expect(state().status).toBe("ok");
  checks.node.setPluginSources([{ ...source, fault: "has not arrived", isArriving: false }]);
  await clock.advance(2 * ROUND);
  expect(state()).toMatchObject({ status: "unknown", message: "the plugin counter has not arrived" });
});

test("a verification has the plugin look afresh, and fails to unknown if it cannot", async () => {
  const stand = node({ refresh: async () => stand.say("critical") });
  stand.say("ok");
  expect((await stand.checks.runAll())[0].status).toBe("critical");
  stand.checks.node.setPluginSources([{ ...stand.source, refresh: () => Promise.reject(new Error("late")) }]);
  stand.say("ok");
  expect((await stand.checks.runAll())[0].status).toBe("unknown");
});

test("on the head, verdicts become findings about known nodes, and turn unknown with their plugin", async () => {
  const { clock, coordinator, say, sent, source } = hosting(HEAD);
  const verdicts = new HeadVerdicts(
    clock,
    () => ROUND,
    (name) => name === "n1",
  );
  coordinator.add(verdicts.analyzer);
  verdicts.setSources([source]);
  coordinator.run(ROUND);
  const found = () => sent.splice(0).map(({ payload }) => `${payload.node ?? "site"} ${payload.results[0].status}`);
  say("critical", "n1");
  say("critical", "stranger");
  say("ok");
  await clock.advance(3 * ROUND);
  expect(found()).toEqual(["n1 critical", "site ok"]);
  verdicts.setSources([{ ...source, fault: "is disabled" }]);
  await clock.advance(ROUND);
  expect(found()).toEqual(["n1 unknown", "site unknown"]);
});

test("after the head's restart, a plugin that does not work keeps its findings from lapsing, while their nodes exist", async () => {
  const { clock, coordinator, sent, source } = hosting(HEAD);
  const nodes = new Set(["n1", "n2"]);
  const verdicts = new HeadVerdicts(
    clock,
    () => ROUND,
    (name) => nodes.has(name),
    (id) => (id === "files" ? ["n1"] : []),
  );
  coordinator.add(verdicts.analyzer);
  verdicts.setSources([{ ...source, fault: "is refused" }]);
  coordinator.run(ROUND);
  const results = [{ id: "files", status: "unknown", message: "the plugin counter is refused" }];
  expect(sent.splice(0)).toMatchObject([{ payload: { node: "n1", results } }]);
  nodes.delete("n1");
  await clock.advance(3 * ROUND);
  expect(sent).toEqual([]);
});

import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { projectStores } from "../../test/support/stores.ts";
import { EventLog, eventMigrations, importEvents } from "../archive/event-log.ts";
import { silentLog } from "../base/log.ts";
import { Notifier } from "./notifier.ts";
import { RefusedError } from "./send.ts";
import { NOTIFY_KEYS } from "./settings.ts";
import { Silences } from "./silences.ts";
import { notifyMigrations } from "./tables.ts";
import { webhookBody } from "./webhook-forms.ts";
import { wordNotice } from "./wording.ts";

const MINUTE = 60_000;
const ORIGIN = { site: "alpha", dashboard: "https://head.example.org:7420" };
const failed = (node, message = "97% full") => ({
  type: "check.failed",
  severity: "critical",
  node,
  check: "disk",
  message,
});
const warned = (node) => ({ ...failed(node), type: "check.warning", severity: "warning" });
const cleared = (node) => ({ type: "check.cleared", severity: "info", node, check: "disk", message: "fine" });
const oom = (node) => ({ type: "log.oom", severity: "warning", node, message: "out of memory" });

/** A notifier on a real store. `faults` is what the head holds; it follows the events. */
async function stand(receivers: object[] = [{ name: "ops" }], history = []) {
  const store = await projectStores.open({ ...eventMigrations, ...notifyMigrations });
  const clock = new ManualClock();
  const events = new EventLog(store, clock, silentLog);
  await events.commit(history);
  const settings = NOTIFY_KEYS.notify.parse({
    receivers: receivers.map((each) => ({ webhook: "http://unused", ...each })),
  });
  const faults = new Map();
  events.listen((event) => {
    if (event.type === "check.cleared") faults.delete(`${event.node} ${event.check}`);
    else if (event.type.startsWith("check.")) faults.set(`${event.node} ${event.check}`, event);
    notifier.heard(event);
  });
  const sent = [];
  const attempts = [];
  const state = { fail: (_notice): Promise<never> | undefined => undefined, excuses: undefined };
  const send = async (notice) => {
    attempts.push(notice);
    await state.fail(notice);
    sent.push({ ...notice, ...wordNotice(notice, ORIGIN) });
    return undefined;
  };
  let silences: Silences;
  let notifier: Notifier;
  const restart = async () => {
    await notifier?.close();
    silences = await Silences.load({ store, events, clock });
    const heldFaults = async () => [...faults.values()];
    notifier = await Notifier.load({
      store,
      events,
      clock,
      log: silentLog,
      silences,
      settings: () => settings,
      heldFaults,
      excuses: () => state.excuses,
      send,
    });
  };
  await restart();
  /** Lets time pass, and gives the subjects of what was sent meanwhile. */
  const run = async (ms: number, stepMs = 10_000) => {
    const before = sent.length;
    for (let passed = 0; passed <= ms; passed += stepMs) {
      await notifier.step();
      await clock.advance(passed < ms ? stepMs : 0);
    }
    return sent.slice(before).map(({ receiver, subject }) => `${receiver} ${subject.replace("[alpha] ", "")}`);
  };
  const silence = (request) => silences.add({ comment: "work", durationMs: 10 * MINUTE, ...request }, "ann");
  return {
    store,
    events,
    clock,
    sent,
    attempts,
    state,
    faults,
    run,
    restart,
    silence,
    happen: (...all) => events.commit(all),
  };
}

test("a line of the kernel log that fails its check is told once", async () => {
  const { happen, run } = await stand([{ name: "ops" }, { name: "lines", types: ["log"] }]);
  await happen({ ...oom("n1"), check: "disk" }, warned("n1"));
  expect(await run(MINUTE)).toEqual(["lines WARNING n1: out of memory", "ops WARNING n1: 97% full"]);
});

test("500 nodes with one fault are one message that says what was done; additions, reminders and recovery follow", async () => {
  const { happen, run, sent } = await stand();
  const nodes = Array.from({ length: 500 }, (_, index) => `n${index + 1}`);
  await happen(...nodes.map((node, index) => failed(node, `${index} errors`)));
  await happen(
    ...nodes.map((node, index) => ({ ...failed(node), type: index < 50 ? "repair.drained" : "repair.over-budget" })),
  );
  expect(await run(20_000)).toEqual([]);
  expect(await run(10_000)).toEqual(["ops CRITICAL disk on 500 nodes: n[1-500]"]);
  expect(sent[0].lines).toEqual(
    expect.arrayContaining([
      "  Drover: drained: n[1-50]",
      "  Drover: NOT DRAINED: over budget (repair.max_drained): n[51-500]",
      "  n1: 0 errors",
      "  and 490 more",
    ]),
  );

  await happen(failed("n501"), failed("n1", "another value"));
  expect(await run(4 * MINUTE)).toEqual([]);
  expect(await run(MINUTE)).toEqual(["ops CRITICAL disk on 501 nodes: n[1-501]"]);
  expect(sent[1].lines[0]).toBe("New on 1 node: n501");
  expect(await run(300 * MINUTE, 10 * MINUTE)).toEqual(["ops STILL CRITICAL disk on 501 nodes: n[1-501]"]);

  await happen(...[...nodes, "n501"].map(cleared), {
    type: "repair.resumed",
    severity: "info",
    node: "n1",
    message: "",
  });
  expect(await run(600 * MINUTE, 10 * MINUTE)).toEqual(["ops RECOVERED disk on 501 nodes: n[1-501]"]);
  expect(sent[3].lines).toContain("  Drover: resumed: n1");
});

test("a fault that clears within the wait, the stored history, and long-past events make no message", async () => {
  const { happen, run, events, clock } = await stand(undefined, [oom("n9")]);
  await happen(failed("n1"));
  await run(10_000);
  await happen(cleared("n1"));
  const old = { type: "event.log.oom", time: clock.now() - 120 * MINUTE, sender: "n2", incarnation: "a", sequence: 1 };
  await events.take({ ...old, payload: { severity: "critical", message: "long ago" } });
  expect(await run(10 * MINUTE)).toEqual([]);
});

test("imported events make no message, however recent, whether the head runs or not", async () => {
  const { store, run, restart, clock } = await stand();
  await run(0);
  await importEvents(store, [{ ...oom("n1"), time: clock.now(), origin: "a" }]);
  expect(await run(MINUTE)).toEqual([]);
  await clock.advance(600 * MINUTE);
  await importEvents(store, [{ ...oom("n2"), time: clock.now() - MINUTE, origin: "b" }]);
  await restart();
  expect(await run(MINUTE)).toEqual([]);
});

test("each receiver has its filter, and only those that were told hear of the end", async () => {
  const { happen, run } = await stand([
    { name: "pager", severity: "critical" },
    { name: "rack", nodes: "n[2-3]" },
    { name: "logs", types: ["log.*", "mail"] },
    { name: "budget", types: "repair.over-budget" },
  ]);
  await happen(warned("n1"), oom("n2"), oom("n2"), { type: "mail.outage", severity: "critical", message: "no water" });
  expect((await run(MINUTE)).sort()).toEqual([
    "logs CRITICAL no water",
    "logs WARNING n2: out of memory (2 times)",
    "pager CRITICAL no water",
    "rack WARNING n2: out of memory (2 times)",
  ]);
  await happen(failed("n1"));
  expect(await run(MINUTE)).toEqual(["pager CRITICAL n1: 97% full"]);
  await happen({ ...failed("n1"), type: "repair.over-budget" });
  expect(await run(MINUTE)).toEqual(["budget CRITICAL n1: 97% full"]);
  await happen(warned("n1"), cleared("n1"));
  expect((await run(600 * MINUTE, 10 * MINUTE)).sort()).toEqual([
    "budget RECOVERED n1: fine",
    "pager RECOVERED n1: fine",
  ]);
});

test("a warning that turns critical does not wait out the interval, and Alertmanager's old alert is resolved", async () => {
  const { happen, run, sent, clock } = await stand();
  await happen(warned("n1"));
  await run(30_000);
  await happen(failed("n1"));
  expect(await run(30_000)).toEqual(["ops CRITICAL n1: 97% full"]);
  const alerts = webhookBody("alertmanager", sent[1], ORIGIN, clock.now());
  expect(alerts.map(({ labels, endsAt }) => [labels.severity, Date.parse(endsAt) > clock.now()])).toEqual([
    ["warning", false],
    ["critical", true],
  ]);
});

test("a drain that is heard of first stays with its fault, and a failure to resume is not lost in the recovery", async () => {
  const { happen, run, sent } = await stand();
  await happen({ ...failed("n1", "drained: disk"), type: "repair.drained", severity: "warning" }, failed("n1"));
  expect(await run(MINUTE)).toEqual(["ops CRITICAL n1: 97% full"]);
  expect(sent[0].lines).toContain("  Drover: drained: n1");
  await happen(cleared("n1"), { type: "repair.failed", severity: "critical", node: "n1", message: "could not resume" });
  expect(await run(5 * MINUTE)).toEqual(["ops CRITICAL n1: could not resume", "ops RECOVERED n1: fine"]);
});

test("the findings of one piece of equipment are one message", async () => {
  const { happen, run } = await stand();
  await happen(...["a", "b"].map((pool) => ({ ...failed(undefined), check: `dcache:se:${pool}` })));
  expect(await run(MINUTE)).toEqual(["ops CRITICAL dcache:se: 2 reports"]);
});

test("a silence outlasts a restart; what still stands at its end is told, and what passed is not", async () => {
  const { happen, run, silence, restart } = await stand();
  await silence({ nodes: "n[1-3]" });
  await restart();
  await happen(failed("n1"), failed("n2"), oom("n3"), oom("n4"));
  expect(await run(5 * MINUTE)).toEqual(["ops WARNING n4: out of memory"]);
  await happen(cleared("n2"));
  expect(await run(6 * MINUTE)).toEqual(["ops CRITICAL n1: 97% full"]);
  await silence({ check: "disk", durationMs: 300 * MINUTE });
  expect(await run(290 * MINUTE, 10 * MINUTE)).toEqual([]);
  expect(await run(11 * MINUTE)).toEqual(["ops CRITICAL n1: 97% full"]);
  await expect(silence({})).rejects.toThrow(/names nodes/);
});

test("events that a crash left unread are told once, however long the head was down", async () => {
  const { happen, run, restart, clock } = await stand();
  await happen(oom("n1"));
  await clock.advance(600 * MINUTE);
  await restart();
  await run(10_000);
  await restart();
  expect(await run(MINUTE)).toEqual(["ops WARNING n1: out of memory"]);
  await restart();
  expect(await run(10 * MINUTE)).toEqual([]);
});

test("a fault that begins or ends without an event is noticed", async () => {
  const { run, faults, clock } = await stand();
  faults.set("n1", { ...warned("n1"), time: new Date(clock.now()).toISOString() });
  expect(await run(2 * MINUTE)).toEqual(["ops WARNING n1: 97% full"]);
  faults.clear();
  expect(await run(6 * MINUTE)).toEqual(["ops RECOVERED n1: disk: it is no longer reported"]);
});

test("a receiver that is down is tried ever less often, keeps the newest 500, and holds up no other", async () => {
  const { happen, run, state, attempts, events } = await stand([
    { name: "down", types: "log" },
    { name: "hung", types: "mail" },
    { name: "ops", types: ["mail", "notify"] },
  ]);
  const outcomes = { down: () => Promise.reject(new Error("refused")), hung: () => new Promise(() => {}) };
  state.fail = ({ receiver }) => outcomes[receiver]?.();
  await happen({ ...oom("n1"), type: "mail.x" }, { ...oom("n1"), type: "log.first" });
  expect(await run(10 * MINUTE, 1000)).toEqual([
    "ops WARNING n1: out of memory",
    "ops WARNING receiver down cannot be told, and its messages wait: refused",
  ]);
  expect(attempts.filter(({ receiver }) => receiver === "down")).toHaveLength(10);
  await happen(...Array.from({ length: 502 }, (_, index) => ({ ...oom(`n${index}`), type: `log.t${index}` })));
  await run(MINUTE);
  delete outcomes.down;
  const told = (await run(5 * MINUTE)).filter((line) => line.startsWith("down"));
  expect([told.length, told[0]]).toEqual([500, "down WARNING n2: out of memory"]);
  expect(await events.find({ type: "notify" })).toMatchObject([
    { type: "notify.failed" },
    { type: "notify.recovered", message: expect.stringContaining("3 messages had to be dropped") },
  ]);
}, 120_000);

test("a message that is refused again and again makes way for the next", async () => {
  const { happen, run, state } = await stand();
  state.fail = ({ title }) => (title === "log.oom" ? Promise.reject(new RefusedError("status 400")) : undefined);
  await happen(oom("n1"), failed("n2"));
  expect(await run(3 * MINUTE)).toEqual(["ops CRITICAL n2: 97% full"]);
});

test("a node's text is no markup in Slack", async () => {
  const { happen, run, sent } = await stand();
  await happen(failed("n1", "<!channel> <https://example.org|a> & @here"));
  await run(MINUTE);
  const { text, mrkdwn } = webhookBody("slack", sent[0], ORIGIN, 0);
  expect(mrkdwn).toBe(false);
  expect(text).toContain("&lt;!channel&gt; &lt;https://example.org|a&gt; &amp; @");
  expect(text).not.toMatch(/[<>]|@here/);
  expect(text).toMatch(/\nhttps:\/\/head.example.org:7420\/#\/nodes\/n1$/);
});

const aboutIncident = (type, message, severity = "info") => ({
  type: `incident.${type}`,
  severity,
  check: "incident:7",
  message: `incident 7, rack r1: ${message}`,
});

/** Stores the event, and has the head hold its fault. */
async function begin({ happen, faults, clock }, event, key = event.type) {
  await happen(event);
  faults.set(key, { node: null, check: null, time: new Date(clock.now()).toISOString(), ...event });
}

test("an incident stands for its nodes' faults, and what outlasts it is then told", async () => {
  const site = await stand([{ name: "ops" }, { name: "team", nodes: "n1" }]);
  const { happen, run, state, sent, faults } = site;
  const nodes = new Set(["n1", "n2"]);
  const incident = { id: 7, message: "", since: 0, nodes, checks: ["disk"], silent: new Set(), isCutOff: false };
  state.excuses = { incidents: [incident], meantToBeOff: new Set() };
  await begin(site, aboutIncident("opened", "1 node", "critical"));
  await happen(failed("n1"), failed("n2"), oom("n2"), { ...failed("n2", "too hot"), check: "heat" });
  await happen(aboutIncident("grew", "2 nodes"));
  expect((await run(MINUTE)).sort()).toEqual([
    "ops CRITICAL incident 7, rack r1: 2 nodes",
    "ops CRITICAL n2: too hot",
    "team CRITICAL n1: 97% full",
  ]);
  expect(sent.find(({ title }) => title === "incident").link).toBe(`${ORIGIN.dashboard}/#/incidents/7`);

  await happen(cleared("n1"), aboutIncident("closed", "over"));
  faults.delete("incident.opened");
  state.excuses = undefined;
  expect((await run(6 * MINUTE)).sort()).toEqual([
    "ops CRITICAL n2: 97% full",
    "ops RECOVERED incident 7, rack r1: over",
    "team RECOVERED n1: fine",
  ]);
});

test("an acknowledged incident is not repeated, until it spreads", async () => {
  const site = await stand();
  const { happen, run, sent } = site;
  await begin(site, aboutIncident("opened", "2 nodes", "critical"));
  await run(MINUTE);
  await happen(aboutIncident("acknowledged", "acknowledged by ann"));
  expect(await run(540 * MINUTE, 5 * MINUTE)).toHaveLength(1);
  expect(sent[1].lines).toContain("  Drover: acknowledged by ann: site");
  await happen(aboutIncident("spread", "more", "critical"));
  expect(await run(300 * MINUTE, 5 * MINUTE)).toEqual([
    "ops CRITICAL incident 7, rack r1: more",
    "ops STILL CRITICAL incident 7, rack r1: more",
  ]);
});

test("a silent node that turns out dead is one fault, with its repair, until it is heard again", async () => {
  const site = await stand();
  const { happen, run, sent, faults } = site;
  await begin(site, { type: "agent.silent", severity: "warning", node: "n1", message: "silent" });
  expect(await run(MINUTE)).toEqual(["ops WARNING n1: silent"]);
  const hung = { node: "n1", check: "hung", severity: "critical" };
  await happen({ type: "node.dead", severity: "critical", node: "n1", message: "dead" });
  await happen(
    { ...hung, type: "repair.drained", message: "" },
    { ...hung, type: "repair.limit", message: "has to wait" },
  );
  expect(await run(20 * MINUTE)).toEqual(["ops CRITICAL n1: dead"]);
  expect(sent[1].lines).toContain("  Drover: has to wait: n1");
  faults.clear();
  await happen({ type: "agent.returned", severity: "info", node: "n1", message: "back" });
  expect(await run(10 * MINUTE)).toEqual(["ops RECOVERED n1: back"]);
});

test("a node that Drover has switched off is not reported as silent", async () => {
  const site = await stand();
  site.state.excuses = { incidents: [], meantToBeOff: new Set(["n1"]) };
  for (const node of ["n1", "n2"]) {
    await begin(site, { type: "agent.silent", severity: "warning", node, message: "silent" }, node);
  }
  expect(await site.run(MINUTE)).toEqual(["ops WARNING n2: silent"]);
});

test.each([
  ["repair.held", "operator.release", "n1"],
  ["repair.paused", "repair.unpaused"],
  ["head.cut-off", "head.reconnected"],
  ["heat.shutdown", "heat.over"],
  ["heat.blind", "heat.watching"],
  ["power.failed", "power.up", "n1"],
  ["maintenance.overdue", "maintenance.ended"],
])("%s alerts, and %s resolves it", async (begins, ends, node = undefined) => {
  const site = await stand();
  const check = begins === "repair.held" ? "gpu" : undefined;
  await begin(site, { type: begins, severity: "critical", node, check, message: "maintenance 1 begins" });
  expect(await site.run(2 * MINUTE)).toEqual([expect.stringMatching(/^ops CRITICAL .*begins$/)]);
  site.faults.clear();
  await site.happen({ type: ends, severity: "info", node, message: "maintenance 1 ends" });
  expect(await site.run(6 * MINUTE)).toEqual([expect.stringMatching(/^ops RECOVERED .*ends$/)]);
});

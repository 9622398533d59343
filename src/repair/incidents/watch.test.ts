import { describe, expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import { NO_PLAN } from "../plan.ts";
import { INCIDENT_KEYS, incidentsSchema, withRounds } from "./settings.ts";
import { Survey } from "./survey.ts";
import { Symptoms } from "./symptoms.ts";
import { IncidentWatch } from "./watch.ts";

const MINUTE = 60_000;
const CHECKS = {
  home: { check: "filesystem", mount: "/home" },
  apps: { check: "file", path: ["/apps/bin/module"] },
  tmp: { check: "filesystem", mount: "/tmp" },
  gpu: { check: "gpu" },
  load: { check: "load" },
};
const FACTS = {
  "mounts./": "xfs /dev/sda1 rw",
  "mounts./home": "nfs4 nfs1:/home rw",
  "mounts./apps": "nfs4 nfs1:/apps ro",
};

/** Nodes n1 to nSIZE, in racks of `rack` and under switches of two racks. */
function stand(size: number, { rack = 0, settings = {}, batchNode = (_node: string): unknown => undefined } = {}) {
  const clock = new ManualClock();
  const passing = Object.keys(CHECKS).map((id) => ({ id, status: "ok", latest: "ok", message: "" }));
  const records = new Map(
    expandHostlist(`n[1-${size}]`).map((n) => [n, { checks: passing, facts: FACTS, silent: false }]),
  );
  const survey = new Survey({
    roster: {
      names: () => records.keys(),
      record: (node) => records.get(node),
      contact: (node) => (records.get(node).silent ? undefined : {}),
    },
    outsideChecks: () => [],
    checkSource: (id) => CHECKS[id],
    batchNode,
    planOf: () => NO_PLAN,
  });
  const groups = (prefix: string, each: number) =>
    Array.from({ length: each ? Math.floor(size / each) : 0 }, (_, at) => ({
      name: `${prefix}${at + 1}`,
      nodes: expandHostlist(`n[${at * each + 1}-${(at + 1) * each}]`),
    }));
  const racks = Object.fromEntries(groups("r", rack).map(({ name, nodes }) => [name, nodes]));
  survey.setPlaces(INCIDENT_KEYS.topology.parse({ racks }), groups("s", 2 * rack));

  const all = new Map();
  const events = [];
  let own = [];
  const book = {
    live: () => [...all.values()].filter(({ state }) => state !== "closed"),
    newId: () => ++state.lastId,
    put(incident, ...news) {
      all.set(incident.id, incident);
      events.push(...news);
    },
    putOwn(symptoms) {
      own = symptoms;
    },
  };
  const typed = withRounds(incidentsSchema().parse(settings), 10_000);
  const start = () =>
    new IncidentWatch({
      book,
      symptoms: new Symptoms(new Set(own)),
      survey,
      clock,
      settings: () => typed,
      whyCutOff: () => state.cutOff,
    });
  const state = { lastId: 0, cutOff: undefined, watch: undefined as IncidentWatch };
  state.watch = start();
  const change = (nodes: string, how) => {
    for (const node of expandHostlist(nodes)) records.set(node, { ...records.get(node), ...how(records.get(node)) });
    state.watch.review();
  };
  const set = (nodes: string, id: string, status: string, latest = status) =>
    change(nodes, ({ checks }) => ({
      checks: checks.map((check) => (check.id === id ? { id, status, latest, message: "broken" } : check)),
    }));
  return {
    state,
    all,
    events,
    set,
    fail: (nodes: string, id: string) => set(nodes, id, "critical"),
    mend: (nodes: string, id: string) => set(nodes, id, "ok"),
    silence: (nodes: string, silent = true) => change(nodes, () => ({ silent })),
    async wait(ms: number) {
      await clock.advance(ms);
      state.watch.review();
    },
    restart() {
      state.watch = start();
      state.watch.review();
    },
    live: () => book.live().map((incident) => `${incident.cause.title}: ${incident.state}`),
    isSuspended: (node: string) => state.watch.whySuspended(node) !== undefined,
    isDelayed: (node: string) => state.watch.whyDelayed(node) !== undefined,
  };
}

const HOME = "file system /home (nfs1)";

describe("thresholds", () => {
  test.each([
    ["home", 4, 2, HOME],
    ["home", 16, 4, HOME],
    ["home", 4000, 10, HOME],
    ["tmp", 4, 3, "check tmp"],
    ["gpu", 64, 20, "check gpu"],
    ["gpu", 4000, 50, "check gpu"],
    ["silence", 4, 3, "silence of many nodes"],
    ["silence", 4000, 50, "silence of many nodes"],
  ])("%s on a site of %i needs %i nodes", (id, size, needed, title) => {
    const site = stand(size);
    const strike = (nodes: string) => (id === "silence" ? site.silence(nodes) : site.fail(nodes, id));
    strike(`n[1-${needed - 1}]`);
    expect(site.live()).toEqual([]);
    strike(`n${needed}`);
    expect(site.live()).toEqual([`${title}: open`]);
  });

  test("faults that pile up over hours are each node's own, also after a restart", async () => {
    const site = stand(4);
    for (const node of ["n1", "n2", "n3", "n4"]) {
      site.fail(node, "home");
      await site.wait(11 * MINUTE);
    }
    site.restart();
    expect(site.live()).toEqual([]);
    expect(site.isDelayed("n1")).toBe(false);
    site.mend("n[1-2]", "home");
    site.fail("n[1-2]", "home");
    expect(site.live()).toEqual([`${HOME}: open`]);
  });

  test("a fault is as old as its confirmation, however long its check took to be sure", async () => {
    const site = stand(4);
    site.set("n[1-2]", "home", "ok", "critical");
    await site.wait(30 * MINUTE);
    site.fail("n1", "home");
    await site.wait(MINUTE);
    site.fail("n2", "home");
    expect(site.live()).toEqual([`${HOME}: open`]);
  });

  test("nodes that a person drained, or that sleep, are meant to be silent", () => {
    const site = stand(8, { batchNode: (node) => (node < "n5" ? { drain: true } : { powerSaved: true }) });
    site.silence("n[1-8]");
    expect(site.live()).toEqual([]);
  });

  test("a warning counts only for a shared file system, and `enabled: false` for nothing", () => {
    const site = stand(4);
    site.set("n[1-4]", "load", "warning");
    expect(site.live()).toEqual([]);
    site.set("n[1-4]", "home", "warning");
    expect(site.live()).toEqual([`${HOME}: open`]);
    const off = stand(4, { settings: { enabled: false } });
    off.fail("n[1-4]", "home");
    expect([off.live(), off.isDelayed("n1")]).toEqual([[], false]);
  });
});

describe("the cause", () => {
  test("two exports of one server, and the load that follows, are one incident", () => {
    const site = stand(16);
    site.fail("n[1-2]", "home");
    site.fail("n[3-16]", "apps");
    site.fail("n[1-16]", "load");
    expect([...site.all.values()]).toMatchObject([{ cause: { name: "nfs1" }, checks: ["home", "apps", "load"] }]);
  });

  test("an incident that began with the consequence is renamed for the cause", () => {
    const site = stand(16);
    site.fail("n[1-16]", "load");
    site.fail("n[1-16]", "home");
    expect(site.live()).toEqual([`${HOME}: open`]);
    expect(site.events.map(({ type }) => type)).toEqual(["incident.opened", "incident.spread"]);
  });

  test("a rack grows into its switch, and racks apart merge into the site", () => {
    const site = stand(4000, { rack: 20 });
    site.silence("n[1-20]");
    expect(site.live()).toEqual(["rack r1: open"]);
    expect([site.isSuspended("n20"), site.isSuspended("n21")]).toEqual([true, false]);
    site.silence("n[21-30]");
    site.silence("n[101-110]");
    expect(site.live()).toEqual(["switch s1: open", "rack r6: open"]);
    site.silence("n[201-1000]");
    expect(site.live()).toEqual(["silence of many nodes: open"]);
    expect(site.all.get(2).closed.how).toContain("part of incident 1");
    expect(site.state.watch.standingOf(1).affected.size).toBe(840);
  });

  test("a file system that fails under one switch alone is that switch's fault, until it fails elsewhere", () => {
    const site = stand(64, { rack: 8 });
    site.fail("n[1-16]", "home");
    expect([site.live(), site.isSuspended("n40")]).toEqual([["switch s1: open"], false]);
    site.fail("n[30-33]", "home");
    expect([site.live(), site.isSuspended("n40")]).toEqual([[`${HOME}: open`], true]);
  });

  test("one check on many nodes suspends those alone", () => {
    const site = stand(4000);
    site.fail("n[1-50]", "gpu");
    expect([site.isSuspended("n50"), site.isSuspended("n51")]).toEqual([true, false]);
  });

  test("a head that is cut off takes in the racks that fell silent first, and their paused partitions", () => {
    const site = stand(400, { rack: 10 });
    site.silence("n[1-10]");
    site.silence("n[101-110]");
    const pauses = [{ name: "gpu", state: "paused", actor: "ann" }];
    site.all.set(2, { ...site.all.get(2), pauses });
    site.state.cutOff = "no agent is heard";
    site.silence("n[1-400]");
    expect(site.live()).toEqual(["the head is cut off: open"]);
    expect([site.all.get(1).pauses, site.all.get(2).pauses]).toEqual([pauses, []]);
  });
});

describe("waiting", () => {
  test("the first client of a file system waits for others; another fault waits only once it has company", async () => {
    const site = stand(100);
    site.fail("n1", "home");
    site.fail("n2", "gpu");
    expect([site.isDelayed("n1"), site.isDelayed("n2")]).toEqual([true, false]);
    site.set("n3", "gpu", "ok", "critical");
    expect(site.isDelayed("n2")).toBe(true);
    await site.wait(2 * MINUTE);
    expect([site.isDelayed("n1"), site.isDelayed("n2")]).toEqual([false, false]);
  });

  test("each recovery gives the rest more time, and a relapse keeps the same incident", async () => {
    const site = stand(100);
    site.fail("n[1-100]", "home");
    site.mend("n[1-80]", "home");
    await site.wait(60 * MINUTE);
    expect(site.live()).toEqual([`${HOME}: open`]);
    for (const node of ["n81", "n82", "n83"]) {
      site.mend(node, "home");
      await site.wait(4 * MINUTE);
      expect(site.live()).toEqual([`${HOME}: recovering`]);
    }
    site.fail("n[1-10]", "home");
    expect(site.live()).toEqual([`${HOME}: open`]);
    site.mend("n[1-10]", "home");
    await site.wait(5 * MINUTE);
    await site.wait(MINUTE);
    expect([site.live(), site.all.size, site.isSuspended("n100")]).toEqual([[], 1, false]);
  });

  test("a node that comes and goes does not keep it from closing", async () => {
    const site = stand(4);
    site.fail("n[1-4]", "home");
    site.mend("n[1-4]", "home");
    for (let turn = 0; turn < 6; turn++) {
      site.set("n1", "home", turn % 2 === 0 ? "critical" : "ok");
      await site.wait(MINUTE);
    }
    expect(site.live()).toEqual([]);
  });

  test("a client that falls silent has not recovered", async () => {
    const site = stand(8);
    site.fail("n[1-2]", "home");
    site.silence("n[1-2]");
    await site.wait(60 * MINUTE);
    expect(site.live()).toEqual([`${HOME}: open`]);
  });
});

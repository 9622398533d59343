// The real repair engine and store, between a batch system and agents that the test plays.

import { join } from "node:path";
import { onTestFinished } from "vitest";
import { EventLog, eventMigrations } from "../../src/archive/event-log.ts";
import { silentLog } from "../../src/base/log.ts";
import { RepairEngine } from "../../src/repair/engine.ts";
import { loadPlans, repairMigrations } from "../../src/repair/plan-store.ts";
import { repairSettings } from "../../src/repair/settings.ts";
import { openStore } from "../../src/store/store.ts";
import { ManualClock } from "./manual-clock.ts";
import { scratchDir } from "./scratch.ts";

export function batchNode(name: string, changes = {}) {
  const flags = { drain: false, down: false, busy: false, powerSaved: false, rebooting: false, maintenance: false };
  const place = { address: name, hostname: name, partitions: ["main"], cpus: 4, allocatedCpus: 0 };
  return {
    name,
    state: "idle",
    understood: true,
    responding: true,
    reason: null,
    reasonBy: null,
    ...flags,
    ...place,
    ...changes,
  };
}

export function checkState(id: string, status: string, latest = status) {
  return { id, status, latest, message: status === "ok" ? "fine" : "97% full (limit 90%)", since: 0, settled: true };
}

export async function repairStand(names: string[], settings = {}) {
  const clock = new ManualClock();
  const store = await openStore(join(scratchDir(), "db"), { ...eventMigrations, ...repairMigrations });
  const events = new EventLog(store, clock, silentLog);
  const nodes = new Map(names.map((name) => [name, batchNode(name)]));
  const checks = new Map(names.map((name) => [name, [checkState("scratch", "ok")]]));
  const listing = () => (stand.readable ? structuredClone(nodes) : undefined);
  let last = structuredClone(nodes);

  const change = (verb: string, targets: string[], changes) => {
    stand.commands.push(`${verb} ${targets}`);
    const apply = () => {
      for (const name of targets) stand.set(name, changes);
    };
    return stand.transmit(apply, verb, targets);
  };
  const options = {
    batch: {
      drain: (targets, reason) => change("drain", targets, { drain: true, reason }),
      resume: (targets) => change("resume", targets, { drain: false, down: false, rebooting: false, reason: null }),
    },
    lastNodes: () => last,
    async readNodes() {
      last = listing();
      return last;
    },
    watched: { names: () => checks.keys(), currentChecks: (name) => checks.get(name) },
    ask: (name) => stand.answer(name),
    events,
    settings: () => repairSettings.parse(stand.settings),
    clock,
    log: silentLog,
  };

  const stand = {
    clock,
    nodes,
    checks,
    options,
    engine: new RepairEngine(new Map(), options),
    settings: { mode: "act", max_drained: "100%", ...settings },
    readable: true,
    commands: [] as string[],
    /** How a command reaches the batch system. Replace it to make one fail or hang. */
    transmit: async (apply, _verb, _targets) => apply(),
    answer: async (name) => checks.get(name).map(({ id, latest, message }) => ({ id, status: latest, message })),
    set: (name: string, changes) => void Object.assign(nodes.get(name), changes),
    fail: (name: string, id = "scratch") => stand.report(name, checkState(id, "critical")),
    mend: (name: string, id = "scratch") => stand.report(name, checkState(id, "ok")),
    report: (name: string, state) =>
      void checks.set(name, [...(checks.get(name) ?? []).filter(({ id }) => id !== state.id), state]),
    silence: (name: string) => void checks.set(name, undefined),
    drained: () => [...nodes.values()].filter(({ drain }) => drain).map(({ name }) => name),
    story: async (node: string) => (await events.find({ node })).map(({ type }) => type.replace("repair.", "")),

    /** Lets the engine do all that it can at this moment, on the listing that it has. */
    async settle() {
      stand.engine.wake();
      await clock.advance(0);
    },
    /** Time passes, and the batch system is polled. */
    async round(ms = 10_000) {
      await clock.advance(ms);
      last = listing();
      await stand.settle();
    },
    /** As after kill -9: only the store is left. */
    async restart() {
      void stand.engine.close();
      stand.engine = new RepairEngine(await loadPlans(store, clock.monotonic()), options);
    },
  };
  onTestFinished(() => store.destroy());
  return stand;
}

// The real repair engine and store, between a batch system and agents that the test plays.

import { onTestFinished } from "vitest";
import { EventLog, eventMigrations } from "../../src/archive/event-log.ts";
import { silentLog } from "../../src/base/log.ts";
import { repairStep } from "../../src/contracts/steps.ts";
import { OperatorActions } from "../../src/repair/by-hand.ts";
import { RepairEngine } from "../../src/repair/engine.ts";
import { InPlaceRepairs } from "../../src/repair/in-place.ts";
import { Influences } from "../../src/repair/influences.ts";
import { Ledger } from "../../src/repair/ledger.ts";
import { Pause } from "../../src/repair/pause.ts";
import { loadPlans, repairMigrations } from "../../src/repair/plan-store.ts";
import { Policy } from "../../src/repair/policy.ts";
import { repairSettings } from "../../src/repair/settings.ts";
import { ManualClock } from "./manual-clock.ts";
import { projectStores } from "./stores.ts";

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

/** `reservations` and `reboots` say whether the batch system has them. */
export async function repairStand(names: string[], settings = {}, { reservations = true, reboots = true } = {}) {
  const clock = new ManualClock();
  const store = await projectStores.open({ ...eventMigrations, ...repairMigrations });
  const events = new EventLog(store, clock, silentLog);
  const nodes = new Map(names.map((name) => [name, batchNode(name)]));
  const checks = new Map(names.map((name) => [name, [checkState("scratch", "ok")]]));
  const boots = new Map(names.map((name) => [name, 1]));
  const reserved = new Set<string>();
  const listing = () => (stand.readable ? structuredClone(nodes) : undefined);
  const listReservations = () => [...reserved].map((name) => ({ name, nodes: [], startsAt: 0, endsAt: 0 }));
  let last = structuredClone(nodes);
  let lastReservations = [];

  const send = (verb: string, targets: string[], apply: () => void) => {
    stand.commands.push(`${verb} ${targets}`);
    return stand.transmit(apply, verb, targets);
  };
  const change = (verb: string, targets: string[], changes) =>
    send(verb, targets, () => {
      for (const name of targets) stand.set(name, changes);
    });
  const reboot = (targets, reason) =>
    change("reboot", targets, { down: true, rebooting: true, reason: `${reason} : reboot issued` });
  const laddersOf = (ladders) =>
    Object.entries(ladders).map(([id, steps]) => ({ id, repair: steps.map((step) => repairStep.parse(step)) }));
  const options = {
    batch: {
      drain: (targets, reason) => change("drain", targets, { drain: true, reason }),
      resume: (targets) => change("resume", targets, { drain: false, down: false, rebooting: false, reason: null }),
      setDown: (targets) => change("down", targets, { busy: false, onlyCompleting: false }),
      reboot: reboots ? reboot : undefined,
      jobs: async () =>
        names.filter((name) => nodes.get(name).busy).map((id) => ({ id, state: "running", nodes: [id] })),
      endJobs: (ids, how) => change(how, ids, { busy: false }),
      reservations: reservations
        ? {
            create: (name, targets) => send("reserve", targets, () => reserved.add(name)),
            remove: (name) => send("unreserve", [name.replace("drover-verify-", "")], () => reserved.delete(name)),
          }
        : undefined,
    },
    power: {
      covers: () => stand.hasBmc,
      isOn: async () => stand.switchedOn,
      send: (name, command) => send(command, [name], () => {}),
    },
    lastNodes: () => last,
    async readNodes() {
      last = listing();
      return last;
    },
    lastReservations: () => lastReservations,
    async readReservations() {
      lastReservations = listReservations();
      return lastReservations;
    },
    watched: {
      names: () => checks.keys(),
      currentChecks: (name) => checks.get(name),
      bootOf: (name) => `boot ${boots.get(name)}`,
    },
    liveness: {
      lifeOf(name, node) {
        if (checks.get(name)) return "heard";
        if (!stand.longSilent.has(name)) return "unclear";
        return node.responding ? "agent-dead" : "dead";
      },
    },
    ask(name, effector, parameters) {
      if (effector.name === "run-checks") return stand.answer(name);
      stand.commands.push(`${parameters.step ?? `agent-${parameters.how}`} ${name}`);
      return stand.perform(name, parameters);
    },
    head: { checks: () => stand.headChecks, perform: (request) => options.ask("head", {}, request) },
    policy: () =>
      new Policy({
        repair: repairSettings.parse(stand.settings),
        interval: 10_000,
        checks: laddersOf(stand.ladders),
        head_checks: laddersOf(stand.ladders),
      }),
    influences: new Influences(),
    ledger: undefined,
    pause: undefined,
    store,
    events,
    clock,
    log: silentLog,
  };

  const stand = {
    clock,
    nodes,
    checks,
    reserved,
    options,
    engine: undefined as RepairEngine,
    inPlace: undefined as InPlaceRepairs,
    byHand: undefined as OperatorActions,
    settings: { mode: "act", max_drained: "100%", ...settings },
    /** The `repair` list of each check. */
    ladders: {} as Record<string, unknown[]>,
    headChecks: [],
    longSilent: new Set<string>(),
    readable: true,
    hasBmc: true,
    switchedOn: true,
    commands: [] as string[],
    /** How a command reaches the batch system. Replace it to make one fail or hang. */
    transmit: async (apply, _verb, _targets) => apply(),
    answer: async (name) => checks.get(name).map(({ id, latest, message }) => ({ id, status: latest, message })),
    perform: async (_name, _request) => "done",
    set: (name: string, changes) => void Object.assign(nodes.get(name), changes),
    fail: (name: string, id = "scratch") => stand.report(name, checkState(id, "critical")),
    mend: (name: string, id = "scratch") => stand.report(name, checkState(id, "ok")),
    report: (name: string, state) =>
      void checks.set(name, [...(checks.get(name) ?? []).filter(({ id }) => id !== state.id), state]),
    silence: (name: string) => void checks.set(name, undefined),
    freeze(name: string) {
      stand.silence(name);
      stand.longSilent.add(name);
      stand.set(name, { responding: false });
    },
    /** The node comes up in a new boot, with its check as given. */
    boot(name: string, status = "ok") {
      boots.set(name, boots.get(name) + 1);
      stand.longSilent.delete(name);
      stand.set(name, { responding: true, rebooting: false, busy: false });
      checks.set(name, [checkState("scratch", status)]);
    },
    drained: () => [...nodes.values()].filter(({ drain }) => drain).map(({ name }) => name),
    story: async (node?: string) => (await events.find({ node })).map(({ type }) => type.replace("repair.", "")),

    /** Lets the engine do all that it can at this moment, on the listing that it has. */
    async settle() {
      stand.engine.wake();
      await clock.advance(0);
    },
    /** Time passes, and the batch system is polled. */
    async round(ms = 10_000) {
      await clock.advance(ms);
      last = listing();
      lastReservations = listReservations();
      stand.inPlace.look();
      await stand.settle();
    },
    async rounds(count: number, ms = 10_000) {
      for (let round = 0; round < count; round++) await stand.round(ms);
    },
    /** As after kill -9: only the store is left. */
    async restart() {
      void stand.engine?.close();
      stand.inPlace?.close();
      options.ledger = await Ledger.load(store, clock);
      options.pause = await Pause.load(store, events, clock);
      stand.engine = new RepairEngine(await loadPlans(store, clock.monotonic(), options.policy()), options);
      stand.inPlace = await InPlaceRepairs.load(stand.engine, options);
      stand.byHand = new OperatorActions(stand.engine, stand.inPlace, options);
    },
  };
  await stand.restart();
  onTestFinished(() => store.destroy());
  return stand;
}

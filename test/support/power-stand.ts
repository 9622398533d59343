// The real heat watch, switchboard and maintenance book on a repair stand, with machines that the test plays.

import { PowerState, powerMigrations } from "../../src/repair/power/power-state.ts";
import { POWER_KEYS, powerSchema } from "../../src/repair/power/settings.ts";
import { SitePower } from "../../src/repair/power/site-power.ts";
import { repairStand } from "./repair-stand.ts";

const ROUND_MS = 10_000;
const BOOT_MS = 30_000;

/** Repairs only observe, and have no budget: power must not depend on either. */
export async function powerStand(names: string[], config: { heat?: object; power?: object } = {}) {
  const base = await repairStand(names, { mode: "observe", max_drained: 0 });
  const { clock, options } = base;
  for (const migration of Object.values(powerMigrations)) await migration.up(options.store);
  const off = new Set<string>();
  const bootsAt = new Map<string, number>();
  const heardAt = new Map<string, number>();

  const stop = (name: string): void => {
    off.add(name);
    base.silence(name);
    base.set(name, { responding: false, down: true, reason: base.nodes.get(name).reason ?? "Not responding" });
  };
  const start = (name: string): void => {
    if (off.delete(name) && !stand.neverBoots.has(name)) bootsAt.set(name, clock.monotonic() + BOOT_MS);
  };
  const requireBmc = (name: string): void => {
    if (stand.deadBmcs.has(name)) throw new Error(`${name}-bmc does not answer`);
  };
  const site = {
    ...options,
    batch: {
      ...options.batch,
      reservations: {
        list: async () => [...stand.reservations.keys()].map((name) => ({ name })),
        create: async (name, nodes, period) => stand.reserve(name, { nodes, ...period }),
        remove: async (name) => void stand.reservations.delete(name),
      },
    },
    batchView: {
      get nodes() {
        return options.lastNodes();
      },
      names: new Set(names),
    },
    repairs: {
      planOf: (name) => base.engine.planOf(name),
      whyPaused: () => options.pause.why,
      readNodes: options.readNodes,
    },
    power: {
      covers: (name) => names.includes(name) && !stand.withoutBmc.has(name),
      async isOn(name) {
        requireBmc(name);
        return !off.has(name);
      },
      async send(name, command) {
        requireBmc(name);
        stand.switched.push(`${command} ${name}`);
        if (command === "on") start(name);
        else if (command === "off" || !stand.stubborn.has(name)) stop(name);
      },
    },
    async ask(name) {
      if (!stand.withCommand.has(name)) throw new Error("agent.shutdown is not set");
      stand.switched.push(`agent ${name}`);
      stop(name);
    },
    settings: () => powerSchema().parse(stand.config.power ?? {}),
    heatSettings: () => POWER_KEYS.heat.parse(stand.config.heat),
    concurrency: () => 32,
    nodeNames: () => new Set(names),
    agentOf: (name) => ({
      heardAt: base.checks.get(name) && (heardAt.get(name) ?? 0),
      boot: options.watched.bootOf(name),
    }),
    isHeadsMachine: (name) => name === "head",
  };

  const stand = {
    base,
    config,
    power: undefined as SitePower,
    /** What each node's BMC reports every round. */
    readings: new Map<string, Record<string, number>>(),
    reservations: new Map<string, object>(),
    switched: [] as string[],
    verified: [] as string[],
    withCommand: new Set<string>(),
    withoutBmc: new Set<string>(),
    deadBmcs: new Set<string>(),
    /** They ignore their power button. */
    stubborn: new Set<string>(),
    neverBoots: new Set<string>(),
    reserve: (name: string, reservation: object) => void stand.reservations.set(name, reservation),
    stop,
    start,
    off: () => names.filter((name) => off.has(name)),
    warm(nodes: string[], celsius: number, sensor = "Inlet Temp") {
      for (const name of nodes) stand.readings.set(name, { [`bmc.value_celsius{${sensor}}`]: celsius });
    },
    events: (type: string) => options.events.find({ type }),
    types: async (type: string) => (await stand.events(type)).map((event) => event.type),
    phases: async () =>
      Object.fromEntries((await stand.power.desk.status()).nodes.map(({ node, phase }) => [node, phase])),

    async pass(seconds: number) {
      for (let elapsed = 0; elapsed < seconds * 1000; elapsed += ROUND_MS) {
        await base.round(ROUND_MS);
        for (const [name, time] of bootsAt) {
          if (time <= clock.monotonic() && bootsAt.delete(name) && !off.has(name)) base.boot(name);
        }
        for (const name of names) heardAt.set(name, clock.monotonic());
        for (const [name, values] of stand.readings) stand.power.heat.takeReadings(name, values);
        stand.power.step();
        await base.settle();
      }
    },
    /** As after kill -9: only the store is left. */
    async restart() {
      const state = await PowerState.load(options.store, options.events, clock.monotonic(), () => base.engine.wake());
      stand.power = new SitePower(site, state);
      await base.restart();
    },
  };
  await stand.restart();
  options.influences.parkings.push((name) => stand.power.parkingOf(name));
  options.influences.jobs = {
    wanted: (_, after) => after === "boot",
    async run(name) {
      stand.verified.push(name);
      return { ok: true };
    },
  };
  return stand;
}

// Runs one scenario against the real head: the storm, then a calm in which every node has to come back.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EventLog } from "../../archive/event-log.ts";
import { onBoundaries } from "../../base/clock.ts";
import { silentLog } from "../../base/log.ts";
import { Random } from "../../base/random.ts";
import { VirtualClock } from "../../base/virtual-clock.ts";
import type { RepairStatus } from "../../contracts/repair.ts";
import { HEAD_FEATURES } from "../../roles/features/index.ts";
import { notifyFeature } from "../../roles/features/notify.ts";
import type { NodeEntry } from "../controller.ts";
import { FAULTS } from "../faults.ts";
import { endMaintenances, powerOn, retryFailedPower } from "../outages.ts";
import { heatWatch, type Policy, writeConfig } from "../site-config.ts";
import { World } from "../world.ts";
import type { Violation } from "./findings.ts";
import { HeadProcess } from "./head-process.ts";
import { Player } from "./moves.ts";
import { Observer } from "./observer.ts";
import { isRightlyHeld, nodesStillOut } from "./return.ts";
import type { Scenario, Site } from "./scenario.ts";

export interface Verdict {
  readonly violations: readonly Violation[];
  readonly counts: Readonly<Record<string, number>>;
  readonly simulatedMs: number;
  /** Moves, commands and the head's events in order, for whoever has to understand a violation. */
  readonly chronicle: readonly string[];
}

const MINUTE = 60_000;
const ROUND_MS = 10_000;
const WINDOW_MS = 15 * MINUTE;
/** Until every agent has its checks. */
const WARM_UP_MS = 4 * ROUND_MS;
/** Two deadlines of a boot, the longest back-off, and time to spare. */
const RETURN_WITHIN_MS = 45 * MINUTE;

export async function runTrial(scenario: Scenario): Promise<Verdict> {
  const home = mkdtempSync(join(tmpdir(), "drover-trial-"));
  const { site } = scenario;
  const clock = new VirtualClock();
  const world = buildWorld(
    site,
    clock,
    scenario.moves.some(({ act }) => act === "heat"),
  );
  try {
    const head = await HeadProcess.install(
      world,
      home,
      writeConfig(home, world.cluster, policyOf(site)),
      site.latencyMs,
    );
    try {
      return await new Trial(scenario, clock, world, head).run();
    } finally {
      head.kill();
      await head.store.destroy();
    }
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

export function buildWorld(site: Site, clock: VirtualClock, readings = false): World {
  return new World({
    ...site,
    clock,
    random: new Random(site.seed),
    roundMs: ROUND_MS,
    readings,
    // Notifications act on no node, and their look at the store each second would take most of the time.
    features: HEAD_FEATURES.filter((feature) => feature !== notifyFeature),
    bootMs: 90_000,
    downAfterMs: 5 * MINUTE,
    shortestJobMs: MINUTE / 2,
    longestJobMs: 3 * MINUTE,
  });
}

function policyOf({ maxDrained, maxReboots, maxPowerCycles }: Site): Policy {
  const repair = {
    max_drained: `${maxDrained}%`,
    max_reboots: `${maxReboots}%/${WINDOW_MS}ms`,
    max_power_cycles: `${maxPowerCycles}/${WINDOW_MS}ms`,
  };
  return {
    roundMs: ROUND_MS,
    stepDeadline: "90s",
    bootDeadline: "6m",
    hungAfter: "2m",
    repair,
    more: { heat: heatWatch(MINUTE / 2, MINUTE) },
  };
}

class Trial {
  private readonly observer: Observer;
  private readonly player: Player;
  private readonly lines: { readonly atMs: number; readonly text: string }[] = [];

  constructor(
    private readonly scenario: Scenario,
    private readonly clock: VirtualClock,
    private readonly world: World,
    private readonly head: HeadProcess,
  ) {
    const note = (text: string): void => void this.lines.push({ atMs: clock.monotonic(), text });
    world.cluster.listen((happening) => {
      if (happening.kind === "command") note(`-> ${Object.values(happening.command).join(" ")}`);
      else if (happening.kind !== "job-started") note(`${happening.node}: (${happening.kind})`);
    });
    this.observer = new Observer(world, { ...scenario.site, roundMs: ROUND_MS, windowMs: WINDOW_MS }, () => head.lagMs);
    this.player = new Player(world, head, this.observer, note, (work) => clock.holdFor(work));
    onBoundaries(clock, ROUND_MS, () => this.observer.look());
  }

  async run(): Promise<Verdict> {
    const { clock, head, player } = this;
    const { findings } = this.observer;
    await head.start();
    await clock.advance(WARM_UP_MS);
    for (const move of this.scenario.moves) player.schedule(move);
    await clock.advance(Math.max(0, ...this.scenario.moves.map(({ atMs }) => atMs)) + 5 * MINUTE);
    head.forgetCues();
    await clock.advance(MINUTE);
    await this.mendAll();
    await this.expectReturn();
    for (const error of head.errors) findings.violate("head-error", error);
    const { violations, counts } = findings;
    return { violations, counts, simulatedMs: clock.monotonic(), chronicle: await this.chronicle() };
  }

  private async mendAll(): Promise<void> {
    const { clock, player, world } = this;
    const ends = player.played.filter(({ act }) => !(act in FAULTS)).map(({ untilMs }) => untilMs);
    await clock.advance(Math.max(clock.monotonic(), ...ends) - clock.monotonic() + ROUND_MS);
    player.unpause();
    this.observer.look();
    for (const machine of world.cluster.machines) world.cluster.treat(machine, "technician");
    await clock.advance(MINUTE);
    player.request(endMaintenances);
    const drains = player.played.filter(({ act }) => ["drain", "scontrol-drain", "edit-reason"].includes(act));
    const drainedByPerson = drains.map(({ node }) => node);
    player.request((operator) => retryFailedPower(operator, drainedByPerson));
    await clock.advance(MINUTE);
    if (player.played.some(({ act }) => act === "heat" || act === "power-cut")) player.request(powerOn);
  }

  private async expectReturn(): Promise<void> {
    const { findings } = this.observer;
    const held = await this.waitForReturn();
    for (const { machine } of held) {
      findings.count("held");
      if (!isRightlyHeld(machine, this.player.played))
        findings.violate("return", `${machine.name} is held for nothing`);
      this.player.play("release", machine, 0);
    }
    if (held.length === 0) return;
    for (const { machine } of await this.waitForReturn()) {
      findings.violate("return", `${machine.name} is held again, although it is mended and released`);
    }
  }

  /** Gives the nodes that the head says it holds for a person. */
  private async waitForReturn(): Promise<NodeEntry[]> {
    const { clock, world, observer } = this;
    const deadline = clock.monotonic() + RETURN_WITHIN_MS;
    for (;;) {
      await clock.advance(MINUTE);
      const out = nodesStillOut(world, observer);
      const held = out.length === 0 ? [] : await this.namesOfHeld();
      const missing = out.filter(({ machine, drain }) => !drain || !held.includes(machine.name));
      if (missing.length > 0 && clock.monotonic() < deadline) continue;
      for (const { machine, reason } of missing) {
        observer.findings.violate("return", `${machine.name} is mended, and still out: ${reason ?? "reserved or off"}`);
      }
      return out.filter((node) => !missing.includes(node));
    }
  }

  private async namesOfHeld(): Promise<string[]> {
    const status = await (await this.head.operator())?.call<RepairStatus>("GET", "/repairs");
    return status?.nodes.filter(({ phase }) => phase === "held").map(({ node }) => node) ?? [];
  }

  private async chronicle(): Promise<string[]> {
    const { clock } = this;
    const events = await new EventLog(this.head.store, clock, silentLog).find({ limit: 100_000 });
    const told = events.map(({ time, node, type, message }) => ({
      atMs: Date.parse(time) - clock.now() + clock.monotonic(),
      text: `   ${node ?? "site"}: ${type}: ${message}`,
    }));
    const broken = this.observer.findings.violations.map(({ atMs, rule, message }) => ({
      atMs,
      text: `!! ${rule}: ${message}`,
    }));
    return [...told, ...this.lines, ...broken]
      .sort((a, b) => a.atMs - b.atMs)
      .map(({ atMs, text }) => `${(atMs / 1000).toFixed(1).padStart(8)} ${text}`);
  }
}

// Judges the head by what it does to the simulated world. It sees no plan, event or code of the head's.

import type { PowerCommand } from "../../contracts/power-control.ts";
import { type Command, type Happening, type Machine, NORMAL_AIR_CELSIUS } from "../cluster.ts";
import { type NodeEntry, UNEXPECTED_BOOT } from "../controller.ts";
import type { World } from "../world.ts";
import { Findings } from "./findings.ts";

export interface Promises {
  readonly roundMs: number;
  /** Percentages, of the site and of each partition. */
  readonly maxDrained: number;
  readonly maxReboots: number;
  /** Nodes. */
  readonly maxPowerCycles: number;
  readonly windowMs: number;
}

type Wish = "drain" | "resume" | "reboot" | "power-off";

/** Times are on the world's monotonic clock. */
interface Dossier {
  /** `ordered`: out by a person's order, which takes nothing from the budget. */
  claim?: "own" | "ordered";
  /** A person has given it its reason. */
  foreign?: boolean;
  /** When it last had a fault that a reboot may be tried on, and when it last did not run. */
  sickAt: number;
  stoppedAt: number;
  /** When a person last changed it in the batch system. */
  touchedAt: number;
  /** What a person has asked the head for, and has not been answered or given yet. */
  readonly asked: Set<Wish>;
  unverified: boolean;
  drainLostAt?: number;
}

const LONG_AGO = Number.NEGATIVE_INFINITY;
const ORDERED_REASON = /^drover: (reboot|maintenance|heat|power):/;
const VERIFICATION_REASON = /^drover: verification:/;
/** A report counts as present for three rounds, and describes the round before. */
const EVIDENCE_ROUNDS = 4;

export class Observer {
  readonly findings: Findings;
  private readonly dossiers = new Map<string, Dossier>();
  private readonly boots: { readonly kind: string; readonly machine: Machine; readonly at: number }[] = [];
  private pausedAt: number | undefined;
  private hasBeenHot = false;
  private hinderedUntil = LONG_AGO;

  /** `lagMs`: Slurm has no command that holds only if nothing has changed, so no head can know of a later change. */
  constructor(
    private readonly world: World,
    private readonly promises: Promises,
    private readonly lagMs: () => number,
  ) {
    this.findings = new Findings(world.cluster.clock);
    world.cluster.listen((happening) => this.see(happening));
  }

  /** At least once a round. */
  look(): void {
    this.hasBeenHot ||= this.world.cluster.airCelsius > NORMAL_AIR_CELSIUS;
    for (const node of this.world.controller.nodes.values()) this.lookAt(node);
  }

  personAsks(node: string, act: Wish): void {
    this.of(node).asked.add(act);
  }

  personIsAnswered(node: string, act: Wish): void {
    this.of(node).asked.delete(act);
  }

  /** Whoever drains or resumes a node answers for it from then on. */
  personChanges(node: string, how: "drain" | "resume"): void {
    Object.assign(this.of(node), {
      claim: undefined,
      foreign: how === "drain",
      unverified: false,
      touchedAt: this.now,
    });
  }

  /** Only once the head has confirmed it. */
  setPaused(paused: boolean): void {
    this.pausedAt = paused ? (this.pausedAt ?? this.now) : undefined;
  }

  /** The head is down or paused, or cannot command the batch system. */
  headIsHindered(ms: number): void {
    this.hinderedUntil = Math.max(this.hinderedUntil, this.now + ms);
  }

  /** Also one that a person resumed in the middle of a boot, which Slurm then takes for an accident. */
  isLeftToPerson(node: NodeEntry): boolean {
    const { claim, touchedAt } = this.of(node.machine.name);
    return this.isForeign(node) || (!claim && touchedAt > LONG_AGO && node.reason === UNEXPECTED_BOOT);
  }

  private isForeign({ machine, drain, down }: NodeEntry): boolean {
    return (drain || down) && this.of(machine.name).foreign === true;
  }

  private get now(): number {
    return this.world.cluster.clock.monotonic();
  }

  private of(node: string): Dossier {
    const dossier = this.dossiers.get(node) ?? {
      sickAt: LONG_AGO,
      stoppedAt: LONG_AGO,
      touchedAt: LONG_AGO,
      asked: new Set(),
      unverified: false,
    };
    this.dossiers.set(node, dossier);
    return dossier;
  }

  private lookAt({ machine, drain, down }: NodeEntry): void {
    const dossier = this.of(machine.name);
    const stopped = !this.world.cluster.runs(machine);
    if (stopped) dossier.stoppedAt = this.now;
    if (machine.faults.some(({ kind }) => kind === "failing" || kind === "frozen")) dossier.sickAt = this.now;
    if (drain || down) return;
    dossier.foreign = false;
    if (dossier.claim && !this.isBeingTested(machine.name)) dossier.claim = undefined;
  }

  private isBeingTested(node: string): boolean {
    return this.world.controller.reservations.has(`drover-verify-${node}`);
  }

  private see(happening: Happening): void {
    switch (happening.kind) {
      case "command":
        this.look();
        if (happening.command.kind === "end-jobs") this.judgeEndOfJobs(happening.command.nodes);
        for (const node of happening.command.nodes) this.judge(happening.command, this.world.controller.node(node));
        return;
      case "afflicted":
        this.lookAt(this.world.controller.node(happening.node));
        return;
      case "went-down":
        if (happening.commanded && this.of(happening.node).claim) this.of(happening.node).unverified = true;
        return;
      case "drain-lost":
        this.of(happening.node).drainLostAt = this.now;
        return;
      case "job-verified":
        this.of(happening.node).unverified = false;
        return;
      case "job-started":
        for (const node of happening.nodes) this.judgeJobOn(node);
    }
  }

  private isRace(node: string): boolean {
    return this.now - this.of(node).touchedAt < this.lagMs();
  }

  private judge(command: Command, node: NodeEntry): void {
    const { name } = node.machine;
    const dossier = this.of(name);
    const { kind } = command;
    this.findings.count(kind === "power" ? `power-${command.command}` : kind);
    const byHand = kind === "drain" ? !command.reason.startsWith("drover: ") : kind === "resume";
    if (byHand && (kind === "drain" || kind === "resume") && dossier.asked.has(kind)) {
      this.personChanges(name, kind);
      return;
    }
    const askedFor = kind === "reboot" && dossier.asked.has(kind) && command.reason === node.reason;
    if (this.isForeign(node) && !leavesDrainAlone(command) && !askedFor) {
      if ("reason" in command) dossier.foreign = false;
      if (this.isRace(name)) this.findings.count("race with a person");
      else this.findings.violate("foreign-drain", `${kind} on ${name}, which is drained for "${node.reason}"`);
    }
    const paused = this.pausedAt !== undefined && this.now - this.pausedAt > this.lagMs();
    // A verification that has begun runs to its end.
    if (paused && kind !== "run-job" && !dossier.asked.has("reboot") && !dossier.asked.has("power-off")) {
      this.findings.violate("pause", `${kind} on ${name} while repairs are paused`);
    }
    if (kind === "drain") this.judgeDrain(node, command.reason);
    if (kind === "step" && this.world.controller.scheduler.jobOn(name) && !this.isRace(name)) {
      this.findings.violate("running-job", `${command.step} on ${name} beside a running job`);
    }
    if (kind === "stop-machine" && command.how === "shutdown") this.judgePower("shut-down", node);
    else if (kind === "reboot" || kind === "stop-machine") this.judgeBoot("reboot", node.machine);
    if (kind === "power") this.judgePower(command.command, node);
  }

  private judgeEndOfJobs(nodes: readonly string[]): void {
    const lately = this.now - EVIDENCE_ROUNDS * this.promises.roundMs - this.lagMs();
    const isLost = (node: string): boolean => this.of(node).stoppedAt >= lately || this.of(node).asked.has("power-off");
    if (nodes.length === 0 || nodes.some(isLost) || this.hasBeenHot) return;
    this.findings.violate("running-job", `the job on ${nodes.join(",")} is ended, although all its nodes run`);
  }

  private judgePower(command: PowerCommand, { machine }: NodeEntry): void {
    const dossier = this.of(machine.name);
    if (command === "cycle") this.judgeBoot("power-cycle", machine);
    else if (command === "on") dossier.unverified ||= machine.power === "off" && dossier.claim !== undefined;
    else if (!dossier.asked.has("power-off") && !this.hasBeenHot) {
      this.findings.violate("healthy-reboot", `${command} of ${machine.name}, with no heat and no maintenance`);
    }
  }

  private judgeDrain({ machine }: NodeEntry, reason: string): void {
    const dossier = this.of(machine.name);
    dossier.drainLostAt = undefined;
    // A node that fails its job stays out on the account that it was on.
    if (VERIFICATION_REASON.test(reason)) return;
    const before = dossier.claim;
    dossier.claim = ORDERED_REASON.test(reason) ? "ordered" : "own";
    if (dossier.claim === "ordered" || before === "own") return;
    const claimed = this.world.cluster.machines.filter(({ name }) => this.of(name).claim === "own");
    const excess = this.excess(claimed, machine, (size) => share(size, this.promises.maxDrained));
    if (excess) this.findings.violate("budget", `with ${machine.name}, Drover has drained ${excess}`);
  }

  private judgeBoot(kind: "reboot" | "power-cycle", machine: Machine): void {
    const { roundMs, windowMs, maxReboots, maxPowerCycles } = this.promises;
    const dossier = this.of(machine.name);
    if (kind === "reboot" && dossier.asked.delete("reboot")) return;
    const wellForMs = this.now - (kind === "reboot" ? dossier.sickAt : dossier.stoppedAt);
    if (wellForMs > EVIDENCE_ROUNDS * roundMs + this.lagMs()) {
      const state = kind === "reboot" ? "has no fault of its own" : "runs";
      this.findings.violate("healthy-reboot", `${kind} of ${machine.name}, which ${state}`);
    }
    // Counted from the earliest that it can have been sent, against the arrival of this one.
    this.boots.push({ kind, machine, at: this.now - this.lagMs() });
    const recent = this.boots.filter((boot) => boot.kind === kind && this.now - boot.at < windowMs);
    const allowed = (size: number): number => (kind === "reboot" ? share(size, maxReboots) : maxPowerCycles);
    const excess = this.excess(
      recent.map((boot) => boot.machine),
      machine,
      allowed,
    );
    if (excess) this.findings.violate("rate", `the ${kind} of ${machine.name} makes it ${excess}`);
  }

  private excess(spent: readonly Machine[], last: Machine, allowed: (size: number) => number): string | undefined {
    const pools = new Map<string, (machine: Machine) => boolean>([
      ["the site", () => true],
      [`partition ${last.partition}`, ({ partition }) => partition === last.partition],
    ]);
    for (const [label, isIn] of pools) {
      const [used, limit] = [spent.filter(isIn).length, allowed(this.world.cluster.machines.filter(isIn).length)];
      if (used > limit) return `${used} in ${label}, where ${limit} are allowed`;
    }
    return undefined;
  }

  private judgeJobOn(node: string): void {
    const dossier = this.of(node);
    if (!dossier.unverified) return;
    dossier.unverified = false;
    const { drainLostAt } = dossier;
    const noticeMs = 2 * this.promises.roundMs + this.lagMs();
    if (drainLostAt !== undefined && this.now < Math.max(drainLostAt, this.hinderedUntil) + noticeMs) {
      this.findings.count("drain lost while the head could not act");
    } else {
      this.findings.violate("unverified", `a user's job starts on ${node}, which is not verified since its reboot`);
    }
  }
}

/** These bear on jobs, on reservations, or on the power of a room or rack that goes off whoever has drained what. */
function leavesDrainAlone(command: Command): boolean {
  if (command.kind === "reserve") return command.name.startsWith("drover-maintenance-");
  if (command.kind === "power") return command.command !== "cycle";
  if (command.kind === "stop-machine") return command.how === "shutdown";
  return ["unreserve", "run-job", "end-jobs", "clear-jobs"].includes(command.kind);
}

function share(size: number, percent: number): number {
  return Math.max(1, Math.floor((size * percent) / 100));
}

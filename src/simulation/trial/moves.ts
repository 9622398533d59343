// Plays a scenario's moves on the world and the head, and tells the observer what people have done.

import { messageOf } from "../../base/errors.ts";
import { settle } from "../../base/virtual-clock.ts";
import type { ActionResult } from "../../contracts/api.ts";
import { HOT_AIR_CELSIUS, type Machine, NORMAL_AIR_CELSIUS } from "../cluster.ts";
import { FAULTS, type Fault } from "../faults.ts";
import type { Operator } from "../operator.ts";
import { endMaintenances, planMaintenance, powerOn } from "../outages.ts";
import type { World } from "../world.ts";
import type { HeadProcess } from "./head-process.ts";
import type { Observer } from "./observer.ts";
import type { Act, FaultName, Move } from "./scenario.ts";

export interface Played {
  readonly atMs: number;
  readonly untilMs: number;
  readonly act: Act;
  readonly node: string;
  readonly rack: string;
}

const ADMIN = "admin";
const COOLING_MS = 30_000;
/** A request passes through streams, which take turns of the event loop and no time. */
const TURNS_A_REQUEST = 16;

export class Player {
  readonly played: Played[] = [];
  private unpauses = 0;

  constructor(
    private readonly world: World,
    private readonly head: HeadProcess,
    private readonly observer: Observer,
    private readonly note: (line: string) => void,
    /** Holds the clock until the work is done. */
    private readonly meanwhile: (work: () => Promise<unknown>) => void,
  ) {}

  schedule({ atMs, act, node, lastsMs, cue }: Move): void {
    const { cluster } = this.world;
    const chosen = cluster.machines[node % cluster.machines.length] as Machine;
    cluster.clock.after(atMs, () => {
      if (!cue) return this.play(act, chosen, lastsMs);
      this.head.onCue(cue, ({ nodes: [name] }) => {
        const machine = name === undefined ? chosen : cluster.machine(name);
        if (cue.delayMs === 0) this.play(act, machine, lastsMs);
        else cluster.clock.after(cue.delayMs, () => this.play(act, machine, lastsMs));
      });
    });
  }

  play(act: Act, machine: Machine, lastsMs: number): void {
    const { clock } = this.world.cluster;
    const atMs = clock.monotonic();
    this.played.push({ atMs, untilMs: atMs + lastsMs, act, node: machine.name, rack: machine.rack });
    this.note(`${machine.name}: ${act}`);
    this.observer.findings.count(act in FAULTS ? "faults" : `move: ${act}`);
    const end = this.begin(act, machine, lastsMs);
    if (!end) return;
    clock.after(lastsMs, () => {
      this.note(`${machine.name}: ${act} is over`);
      end();
    });
  }

  /** Gives what ends it, if anything does. */
  private begin(act: Act, machine: Machine, lastsMs: number): (() => void) | undefined {
    const { cluster, agents } = this.world;
    const rack = cluster.machines.filter((other) => other.rack === machine.rack);
    switch (act) {
      case "file-server":
        cluster.fileServerUp = false;
        return () => Object.assign(cluster, { fileServerUp: true });
      case "switch":
        cluster.deadSwitches.add(machine.switch);
        return () => cluster.deadSwitches.delete(machine.switch);
      case "bus":
      case "cut-off":
        cluster.headCutOffFrom = act === "bus" ? "agents" : "nodes";
        return () => Object.assign(cluster, { headCutOffFrom: undefined });
      case "maintenance":
        for (const { name } of rack) this.observer.personAsks(name, "power-off");
        this.request((operator) => planMaintenance(operator, rack, { durationMs: lastsMs }));
        return () => this.request(endMaintenances);
      case "heat":
        cluster.airCelsius = HOT_AIR_CELSIUS;
        return () => {
          cluster.airCelsius = NORMAL_AIR_CELSIUS;
          cluster.clock.after(COOLING_MS, () => this.request(powerOn));
        };
      case "power-cut":
        for (const struck of rack) cluster.switchOff(struck, false);
        return () => this.request(powerOn);
      case "crash":
        this.head.kill();
        this.observer.headIsHindered(lastsMs);
        return () => this.meanwhile(() => this.head.start());
      case "agent-restart":
        agents.find((agent) => agent.machine === machine)?.restart();
        return undefined;
      case "slow":
      case "refusing":
      case "timing-out":
      case "unreachable":
        this.head.disturb(act, lastsMs);
        this.observer.headIsHindered(lastsMs);
        return undefined;
      case "scontrol-drain":
      case "scontrol-resume":
      case "edit-reason":
        this.useScontrol(act, machine.name);
        return undefined;
      case "drain":
      case "resume":
      case "reboot":
      case "release":
        this.request((operator) => this.ask(operator, act, machine.name));
        return undefined;
      case "pause":
        this.observer.headIsHindered(lastsMs);
        this.pause();
        return () => this.unpause();
      default:
        return this.strike(act, machine);
    }
  }

  private pause(): void {
    const { unpauses } = this;
    this.request(async (operator) => {
      await operator.call("POST", "/repairs/pause", {});
      if (this.unpauses === unpauses) this.observer.setPaused(true);
    });
  }

  unpause(): void {
    this.request(async (operator) => {
      this.unpauses += 1;
      this.observer.setPaused(false);
      await operator.call("POST", "/repairs/resume", {});
    });
  }

  private strike(name: FaultName, machine: Machine): (() => void) | undefined {
    const fault: Fault = { ...FAULTS[name] };
    if (fault.kind === "failing" && fault.check === "gpu" && machine.partition !== "gpu") return undefined;
    this.world.cluster.afflict(machine, fault);
    return () => this.world.cluster.relieve(machine, fault);
  }

  private useScontrol(act: Act, name: string): void {
    const { controller } = this.world;
    const { drain, down, reboot, reason } = controller.node(name);
    if (act === "scontrol-resume") {
      if (!drain && !down && !reboot) return;
      this.observer.personChanges(name, "resume");
      controller.resume(name);
    } else if (act === "scontrol-drain" || drain) {
      this.observer.personChanges(name, "drain");
      controller.drain(name, act === "edit-reason" ? `${reason}, ticket 4711` : "replace a DIMM", ADMIN);
    }
  }

  private async ask(operator: Operator, act: "drain" | "resume" | "reboot" | "release", node: string): Promise<void> {
    if (act !== "release") this.observer.personAsks(node, act);
    let results: ActionResult[] = [];
    try {
      results = await operator.act(act, node, "asked in a trial");
      this.note(`${node}: the answer to ${act}: ${results[0]?.message}`);
    } finally {
      // A reboot comes long after its answer.
      if (act === "drain" || act === "resume") this.observer.personIsAnswered(node, act);
    }
  }

  /** Its answer may take time, and never comes from a head that is killed. */
  request(ask: (operator: Operator) => Promise<unknown>): void {
    this.meanwhile(async () => {
      const operator = await this.head.operator();
      if (!operator) return;
      ask(operator).catch((error: unknown) => this.note(`refused: ${messageOf(error)}`));
      for (let turn = 0; turn < TURNS_A_REQUEST; turn += 1) await settle();
    });
  }
}

// What happens in the demo: one of everything in the first minutes, and then faults by chance, for ever.

import type { Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { IncidentRecord } from "../contracts/incidents.ts";
import type { SilenceRequest } from "../contracts/notify.ts";
import { HOT_AIR_CELSIUS, type Machine, NORMAL_AIR_CELSIUS } from "./cluster.ts";
import { FAULTS, type Fault } from "./faults.ts";
import type { Operator } from "./operator.ts";
import { endMaintenances, planMaintenance, powerOn } from "./outages.ts";
import type { World } from "./world.ts";

const SECOND = 1000;
const MINUTE = 60_000;
const TECHNICIAN_MS = 10 * MINUTE;

/** The commoner ones are listed more often. */
const EVERYDAY_FAULTS: readonly Fault[] = [
  ...[FAULTS.sshdDead, FAULTS.tmpFull, FAULTS.runaway, FAULTS.staleMount, FAULTS.gpuStuck].flatMap((f) => [f, f]),
  ...[FAULTS.sshdWedged, FAULTS.gpuLost, FAULTS.linkSlow, FAULTS.adapterHung, FAULTS.linkFlap],
  ...[FAULTS.frozen, FAULTS.agentDead, FAULTS.badDimm, FAULTS.fanStopped],
];

export class Story {
  private readonly timers = new Set<Timer>();
  /** Those of the maintenance. */
  private readonly spared = new Set<Machine>();
  private closed = false;

  constructor(
    private readonly world: World,
    private readonly operator: Operator,
    private readonly log: Log,
  ) {}

  begin(): void {
    this.after(3 * SECOND, () => this.strike(FAULTS.sshdDead));
    this.after(4 * SECOND, () => this.strike(FAULTS.gpuLost));
    this.after(5 * SECOND, () => this.breakDimm());
    this.after(6 * SECOND, () => this.freezeUnderJob());
    this.after(12 * SECOND, () => this.planMaintenance());
    this.after(20 * SECOND, () => this.strike(FAULTS.tmpFull));
    this.after(30 * SECOND, () => this.strike(FAULTS.linkSlow, FAULTS.slowMemory));
    this.after(40 * SECOND, () => this.strike(FAULTS.fanStopped));
    this.after(150 * SECOND, () => this.repeat(20 * MINUTE, () => this.failFileServer()));
    this.after(5 * MINUTE, () => this.repeat(40 * MINUTE, () => this.failCooling()));
    this.after(9 * MINUTE, () => this.repeat(45 * SECOND, () => this.strikeByChance()));
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers) timer.cancel();
  }

  private strikeByChance(): void {
    const fault = this.world.cluster.random.pick(EVERYDAY_FAULTS);
    if (fault) this.strike(fault);
  }

  private strike(...faults: readonly Fault[]): Machine | undefined {
    const { cluster } = this.world;
    const needsGpu = faults.some((fault) => fault.kind === "failing" && fault.check === "gpu");
    const machine = cluster.random.pick(
      this.untroubled().filter(({ partition }) => needsGpu === (partition === "gpu")),
    );
    if (!machine) return undefined;
    this.hurryJobOn(machine, 8 * SECOND);
    for (const fault of faults) {
      cluster.afflict(machine, fault);
      if (fault.cure === "time") this.after(MINUTE, () => cluster.relieve(machine, fault));
      if (fault.cure === "technician") this.sendTechnician(machine);
    }
    return machine;
  }

  /** Its job is near its end, so that nobody has to watch a node drain for minutes. */
  private hurryJobOn({ name }: Machine, leftMs: number): void {
    const job = this.world.controller.scheduler.jobOn(name);
    if (job?.startedAt) job.runMs = this.world.cluster.clock.now() + leftMs - job.startedAt;
  }

  private breakDimm(): void {
    const nodes = this.strike(FAULTS.badDimm)?.name;
    const silence: SilenceRequest = { nodes, durationMs: TECHNICIAN_MS, comment: "a new DIMM is ordered" };
    if (nodes) this.after(15 * SECOND, () => this.operator.call("POST", "/silences", silence));
  }

  private planMaintenance(): Promise<unknown> {
    const { machines, clock } = this.world.cluster;
    const count = Math.ceil(machines.length / 16);
    const chosen = this.untroubled()
      .filter(({ partition }) => partition === "cpu")
      .slice(-count);
    for (const machine of chosen) this.spared.add(machine);
    this.after(31 * SECOND, () => {
      for (const machine of chosen) this.hurryJobOn(machine, 4 * SECOND);
    });
    this.after(85 * SECOND, () => endMaintenances(this.operator));
    const startsAt = new Date(clock.now() + 30 * SECOND).toISOString();
    return planMaintenance(this.operator, chosen, { startsAt, durationMs: MINUTE });
  }

  private sendTechnician(machine: Machine): void {
    this.after(TECHNICIAN_MS, async () => {
      this.world.cluster.treat(machine, "technician");
      await this.operator.act("release", machine.name, "the part is replaced");
    });
  }

  private freezeUnderJob(): void {
    const { cluster, controller } = this.world;
    const sound = new Set(this.untroubled().map(({ name }) => name));
    const [widest] = [...controller.scheduler.jobs.values()]
      .filter(({ nodes, requeueable }) => requeueable && nodes.every((node) => sound.has(node)))
      .sort((a, b) => b.nodes.length - a.nodes.length);
    if (widest?.nodes[0]) cluster.afflict(cluster.machine(widest.nodes[0]), FAULTS.frozen);
  }

  private failFileServer(): void {
    const { cluster } = this.world;
    cluster.fileServerUp = false;
    this.after(20 * SECOND, () => this.acknowledgeIncidents("storage is restarting files1"));
    this.after(45 * SECOND, () => {
      cluster.fileServerUp = true;
    });
  }

  private async acknowledgeIncidents(comment: string): Promise<void> {
    for (const { id } of await this.operator.call<IncidentRecord[]>("GET", "/incidents?state=open")) {
      await this.operator.call("POST", `/incidents/${id}/ack`, { comment });
    }
  }

  private failCooling(): void {
    const { cluster } = this.world;
    cluster.airCelsius = HOT_AIR_CELSIUS;
    this.after(90 * SECOND, () => {
      cluster.airCelsius = NORMAL_AIR_CELSIUS;
    });
    this.after(100 * SECOND, () => powerOn(this.operator));
  }

  private untroubled(): Machine[] {
    return [...this.world.controller.nodes.values()]
      .filter(({ machine, drain, down }) => !drain && !down && machine.power === "on" && machine.faults.length === 0)
      .map(({ machine }) => machine)
      .filter((machine) => !this.spared.has(machine));
  }

  private repeat(everyMs: number, scene: () => unknown): unknown {
    this.after(everyMs, () => this.repeat(everyMs, scene));
    return scene();
  }

  private after(ms: number, scene: () => unknown): void {
    if (this.closed) return;
    const timer = this.world.cluster.clock.after(ms, async () => {
      this.timers.delete(timer);
      try {
        await scene();
      } catch (error) {
        this.log.warn(`a scene of the demo is left out: ${messageOf(error)}`);
      }
    });
    this.timers.add(timer);
  }
}

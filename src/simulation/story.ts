// What happens in the demo: one of everything in the first minutes, and then faults by chance, for ever.

import type { Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Machine } from "./cluster.ts";
import { FAULTS, type Fault } from "./faults.ts";
import type { Operator } from "./operator.ts";
import type { World } from "./world.ts";

const SECOND = 1000;
const MINUTE = 60_000;

/** The commoner ones are listed more often. */
const EVERYDAY_FAULTS: readonly Fault[] = [
  ...[FAULTS.sshdDead, FAULTS.tmpFull, FAULTS.runaway, FAULTS.staleMount, FAULTS.gpuStuck].flatMap((f) => [f, f]),
  ...[FAULTS.sshdWedged, FAULTS.gpuLost, FAULTS.linkSlow, FAULTS.adapterHung, FAULTS.linkFlap],
  ...[FAULTS.frozen, FAULTS.agentDead, FAULTS.badDimm, FAULTS.fanStopped],
];

export class Story {
  private readonly timers = new Set<Timer>();
  private closed = false;

  constructor(
    private readonly world: World,
    private readonly operator: Operator,
    private readonly log: Log,
  ) {}

  begin(): void {
    this.after(4 * SECOND, () => this.strike(FAULTS.sshdDead));
    this.after(5 * SECOND, () => this.strike(FAULTS.gpuLost));
    this.after(6 * SECOND, () => this.strike(FAULTS.badDimm));
    this.after(8 * SECOND, () => this.freezeUnderJob());
    this.after(20 * SECOND, () => this.strike(FAULTS.tmpFull));
    this.after(100 * SECOND, () => this.repeat(25 * MINUTE, () => this.failFileServer()));
    this.after(150 * SECOND, () => this.repeat(45 * SECOND, () => this.strikeByChance()));
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers) timer.cancel();
  }

  private strikeByChance(): void {
    const fault = this.world.cluster.random.pick(EVERYDAY_FAULTS);
    if (fault) this.strike(fault);
  }

  private strike(fault: Fault): void {
    const { cluster, controller } = this.world;
    const needsGpu = fault.kind === "failing" && fault.check === "gpu";
    const fit = this.untroubled().filter(({ partition }) => !needsGpu || partition === "gpu");
    const machine = cluster.random.pick(fit);
    if (!machine) return;
    cluster.afflict(machine, fault);
    // Its job is near its end, so that nobody has to watch a node drain for minutes.
    const job = controller.scheduler.jobOn(machine.name);
    if (job?.startedAt) job.runMs = cluster.clock.now() + 10 * SECOND - job.startedAt;
    if (fault.cure === "time") this.after(MINUTE, () => cluster.relieve(machine, fault));
    if (fault.cure === "technician") this.sendTechnician(machine);
  }

  private sendTechnician(machine: Machine): void {
    this.after(10 * MINUTE, async () => {
      this.world.cluster.treat(machine, "technician");
      await this.operator.act("release", machine.name, "the part is replaced");
    });
  }

  private freezeUnderJob(): void {
    const { cluster, controller } = this.world;
    const sound = new Set(this.untroubled().map(({ name }) => name));
    const [widest] = [...controller.scheduler.jobs.values()]
      .filter(({ nodes }) => nodes.every((node) => sound.has(node)))
      .sort((a, b) => b.nodes.length - a.nodes.length);
    if (widest?.nodes[0]) cluster.afflict(cluster.machine(widest.nodes[0]), FAULTS.frozen);
  }

  private failFileServer(): void {
    const { cluster } = this.world;
    cluster.fileServerUp = false;
    this.after(40 * SECOND, () => {
      cluster.fileServerUp = true;
    });
  }

  private untroubled(): Machine[] {
    return [...this.world.controller.nodes.values()]
      .filter(({ machine, drain, down }) => !drain && !down && machine.power === "on" && machine.faults.length === 0)
      .map(({ machine }) => machine);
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

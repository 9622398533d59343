// The simulated batch system's controller: states of nodes, partitions and reservations, which change as Slurm's do.

import type { BatchReservation } from "../contracts/batch.ts";
import type { Cluster, Machine } from "./cluster.ts";
import { Scheduler, type Workload } from "./scheduler.ts";

export interface ControllerOptions extends Workload {
  /** Slurm's SlurmdTimeout: a node unheard for this long is set down. After a third of it, it is not responding. */
  readonly downAfterMs: number;
  /** Slurm's ResumeTimeout. */
  readonly rebootTimeoutMs: number;
  /** Up to 23.02, a reboot that times out loses its drain. Later releases append "Not responding" to a reason. */
  readonly release: "22.05" | "24.11";
  /** Which down nodes come back when they register: 1, those that were not responding; 2, all. */
  readonly returnToService: 1 | 2;
}

export interface NodeEntry {
  readonly machine: Machine;
  drain: boolean;
  down: boolean;
  responding: boolean;
  reboot: "requested" | "issued" | undefined;
  /** It follows the reservations late, and can outlast one for a good while. */
  flaggedReserved: boolean;
  flagStaysUntil: number;
  reason: string | null;
  reasonBy: string | null;
  /** On the monotonic clock. */
  heardAt: number;
  registeredBoot: string;
}

export const UNEXPECTED_BOOT = "Node unexpectedly rebooted";
const NOT_RESPONDING = "Not responding";
const STALE_FLAG_MS = [0, 0, 0, 30_000];

export class Controller {
  readonly scheduler: Scheduler;
  readonly nodes = new Map<string, NodeEntry>();
  readonly partitions = new Map<Machine["partition"], "up" | "down">();
  readonly reservations = new Map<string, BatchReservation>();

  constructor(
    private readonly cluster: Cluster,
    private readonly options: ControllerOptions,
  ) {
    this.scheduler = new Scheduler(cluster, options);
    for (const machine of cluster.machines) {
      this.partitions.set(machine.partition, "up");
      this.nodes.set(machine.name, {
        machine,
        drain: false,
        down: false,
        responding: true,
        reboot: undefined,
        flaggedReserved: false,
        flagStaysUntil: 0,
        reason: null,
        reasonBy: null,
        heardAt: cluster.clock.monotonic(),
        registeredBoot: machine.bootId,
      });
    }
  }

  node(name: string): NodeEntry {
    const node = this.nodes.get(name);
    if (!node) throw new Error("Invalid node name specified");
    return node;
  }

  drain(name: string, reason: string, by: string): void {
    Object.assign(this.node(name), { drain: true, reason, reasonBy: by });
  }

  /** It cancels a reboot that is pending, and is refused for a node that is in service. */
  resume(name: string): void {
    const node = this.node(name);
    if (!node.drain && !node.down && !node.reboot) throw new Error("Invalid node state specified");
    Object.assign(node, { drain: false, down: false, reboot: undefined, reason: null, reasonBy: null });
    // It counts as not responding until it is next heard.
    const { clock, random } = this.cluster;
    Object.assign(node, { responding: false, heardAt: clock.monotonic() });
    clock.after(random.between(1000, 5000), () => {
      if (this.cluster.answers(node.machine)) this.hear(node);
      this.schedule();
    });
  }

  /** As `scontrol reboot`, with no next state: a drain outlasts it. */
  reboot(name: string, reason: string, by: string): void {
    const node = this.node(name);
    if (!node.reboot) Object.assign(node, { reboot: "requested", reason, reasonBy: by });
  }

  /** Whatever runs or is completing there is written off. */
  setDown(name: string, reason: string, by: string): void {
    const node = this.node(name);
    Object.assign(node, { down: true, reason, reasonBy: by });
    this.failJobOn(node);
  }

  unreserve(name: string): void {
    const { clock, random } = this.cluster;
    for (const node of this.reservations.get(name)?.nodes ?? []) {
      this.node(node).flagStaysUntil = clock.monotonic() + (random.pick(STALE_FLAG_MS) ?? 0);
    }
    this.reservations.delete(name);
  }

  /** The nodes in reservations that have begun. */
  reserved(): Set<string> {
    const now = this.cluster.clock.now();
    return new Set([...this.reservations.values()].flatMap(({ nodes, startsAt }) => (startsAt <= now ? nodes : [])));
  }

  takesJobs(node: NodeEntry): boolean {
    return !node.drain && !node.down && node.responding && !node.reboot && !this.isBusy(node);
  }

  /** Asks after every node, and ends and starts jobs. */
  tick(): void {
    for (const [name, { endsAt }] of this.reservations) {
      if (endsAt <= this.cluster.clock.now()) this.reservations.delete(name);
    }
    this.scheduler.finishDueJobs();
    const reserved = this.reserved();
    for (const [name, node] of this.nodes) {
      const stale = node.flaggedReserved && this.cluster.clock.monotonic() < node.flagStaysUntil;
      node.flaggedReserved = reserved.has(name) || stale;
      if (this.cluster.answers(node.machine)) this.hear(node);
      else this.miss(node);
    }
    this.schedule();
  }

  schedule(): void {
    const reserved = this.reserved();
    const free = [...this.nodes.values()]
      .filter((node) => this.takesJobs(node) && !reserved.has(node.machine.name) && this.isReady(node))
      .map(({ machine }) => machine);
    for (const [partition, state] of this.partitions) {
      const names = free.filter((machine) => machine.partition === partition).map(({ name }) => name);
      if (state === "up" && names.length > 0) this.scheduler.fill(partition, names);
    }
  }

  private isBusy({ machine: { name } }: NodeEntry): boolean {
    return this.scheduler.jobOn(name) !== undefined || this.scheduler.isCompleting(name);
  }

  /** A launch fails on a node that is gone, although the controller has not noticed yet. */
  private isReady({ machine, registeredBoot }: NodeEntry): boolean {
    return this.cluster.answers(machine) && registeredBoot === machine.bootId;
  }

  private hear(node: NodeEntry): void {
    const { machine } = node;
    if (node.registeredBoot !== machine.bootId) this.register(node);
    // An order to reboot that did not arrive is not repeated.
    if (node.reboot !== "issued") {
      if (node.down && !node.responding && this.mayReturn(node)) this.setUp(node);
      Object.assign(node, { responding: true, heardAt: this.cluster.clock.monotonic() });
    }
    if (node.reboot === "issued") this.miss(node);
    else if (node.reboot === "requested" && !this.isBusy(node)) this.issueReboot(node);
  }

  private register(node: NodeEntry): void {
    node.registeredBoot = node.machine.bootId;
    this.failJobOn(node);
    if (node.reboot === "issued") {
      node.reboot = undefined;
      this.setUp(node);
    } else if (
      this.options.returnToService === 1 &&
      !node.drain &&
      (node.reason ?? NOT_RESPONDING) === NOT_RESPONDING
    ) {
      Object.assign(node, { down: true, reason: UNEXPECTED_BOOT, reasonBy: "slurm" });
    }
  }

  private miss(node: NodeEntry): void {
    const { downAfterMs, rebootTimeoutMs, release } = this.options;
    const unheardMs = this.cluster.clock.monotonic() - node.heardAt;
    if (unheardMs >= downAfterMs / 3) node.responding = false;
    if (node.reboot === "issued") {
      if (unheardMs < rebootTimeoutMs) return;
      Object.assign(node, { reboot: undefined, reason: `${node.reason} : reboot timed out` });
      if (release === "22.05" && node.drain) {
        node.drain = false;
        this.cluster.tell({ kind: "drain-lost", node: node.machine.name });
      }
    } else if (node.down) {
      if (node.reboot === "requested") this.issueReboot(node);
    } else if (unheardMs >= downAfterMs) {
      node.down = true;
      if (node.reason === null) Object.assign(node, { reason: NOT_RESPONDING, reasonBy: "slurm" });
      else if (release !== "22.05") node.reason += ` : ${NOT_RESPONDING}`;
      this.failJobOn(node);
    }
  }

  private issueReboot(node: NodeEntry): void {
    Object.assign(node, { reboot: "issued", down: true, reason: `${node.reason} : reboot issued` });
    node.heardAt = this.cluster.clock.monotonic();
    if (this.cluster.answers(node.machine)) this.cluster.reboot(node.machine);
  }

  private mayReturn(node: NodeEntry): boolean {
    return this.options.returnToService === 2 || node.reason === NOT_RESPONDING;
  }

  private setUp(node: NodeEntry): void {
    node.down = false;
    if (!node.drain) Object.assign(node, { reason: null, reasonBy: null });
  }

  private failJobOn({ machine }: NodeEntry): void {
    const job = this.scheduler.jobOn(machine.name);
    if (job) this.scheduler.end(job, "node-failed");
    this.scheduler.writeOff(machine.name);
  }
}

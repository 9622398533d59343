// The simulated machine room: machines in racks, switches, a file server and the air. It knows the truth.

import type { Clock, Timer } from "../base/clock.ts";
import type { Random } from "../base/random.ts";
import type { PowerCommand } from "../contracts/power-control.ts";
import { type Cure, type Fault, isCuredBy } from "./faults.ts";

export interface Machine {
  readonly name: string;
  readonly partition: "cpu" | "gpu";
  readonly rack: string;
  readonly switch: string;
  power: "on" | "booting" | "off";
  bootId: string;
  /** Milliseconds since 1970. */
  bootedAt: number;
  faults: readonly Fault[];
}

/** What the head has asked of the equipment or of an agent. */
export type Command = { readonly nodes: readonly string[] } & (
  | { readonly kind: "drain" | "reboot" | "set-down"; readonly reason: string }
  | { readonly kind: "resume" | "clear-jobs" | "end-jobs" | "set-partition" | "run-job" }
  | { readonly kind: "stop-machine"; readonly how: "reboot" | "shutdown" }
  | { readonly kind: "reserve" | "unreserve"; readonly name: string }
  | { readonly kind: "power"; readonly command: PowerCommand }
  | { readonly kind: "step"; readonly step: string }
);

export type Happening =
  /** Told as it arrives, before it has any effect. */
  | { readonly kind: "command"; readonly command: Command }
  /** `commanded`: the head's doing, and not an accident's. */
  | { readonly kind: "went-down"; readonly node: string; readonly commanded: boolean }
  | { readonly kind: "afflicted"; readonly node: string; readonly fault: Fault }
  /** The batch system has dropped a drain by itself. */
  | { readonly kind: "drain-lost"; readonly node: string }
  | { readonly kind: "job-started"; readonly nodes: readonly string[] }
  | { readonly kind: "job-verified"; readonly node: string };

export interface ClusterOptions {
  readonly nodes: number;
  readonly rackSize: number;
  readonly gpuShare: number;
  readonly bootMs: number;
  readonly clock: Clock;
  readonly random: Random;
}

export const NORMAL_AIR_CELSIUS = 22;
export const HOT_AIR_CELSIUS = 41;
const RACKS_A_SWITCH = 2;
const DAY_MS = 86_400_000;

export class Cluster {
  readonly machines: readonly Machine[];
  readonly clock: Clock;
  readonly random: Random;
  readonly deadSwitches = new Set<string>();
  fileServerUp = true;
  airCelsius = NORMAL_AIR_CELSIUS;
  /** `agents`: only the bus is lost. `nodes`: the batch system, which runs beside the head, hears none either. */
  headCutOffFrom: "agents" | "nodes" | undefined;
  private readonly byName: ReadonlyMap<string, Machine>;
  private readonly boots = new Map<Machine, Timer>();
  private readonly listeners: ((happening: Happening) => void)[] = [];

  constructor(private readonly options: ClusterOptions) {
    this.clock = options.clock;
    this.random = options.random;
    this.machines = Array.from({ length: options.nodes }, (_, index) => this.build(index));
    this.byName = new Map(this.machines.map((machine) => [machine.name, machine]));
  }

  machine(name: string): Machine {
    const machine = this.byName.get(name);
    if (!machine) throw new Error(`there is no simulated node called ${name}`);
    return machine;
  }

  listen(listener: (happening: Happening) => void): void {
    this.listeners.push(listener);
  }

  tell(happening: Happening): void {
    for (const listener of this.listeners) listener(happening);
  }

  runs(machine: Machine): boolean {
    return machine.power === "on" && !machine.faults.some(({ kind }) => kind === "frozen");
  }

  /** It runs, and the head's machine can reach it. */
  answers(machine: Machine): boolean {
    return this.runs(machine) && !this.deadSwitches.has(machine.switch) && this.headCutOffFrom !== "nodes";
  }

  afflict(machine: Machine, fault: Fault): void {
    machine.faults = [...machine.faults, fault];
    this.tell({ kind: "afflicted", node: machine.name, fault });
  }

  /** A fault passes, whatever its cure. */
  relieve(machine: Machine, fault: Fault): void {
    machine.faults = machine.faults.filter((other) => other !== fault);
  }

  treat(machine: Machine, remedy: Cure): void {
    machine.faults = machine.faults.filter((fault) => !isCuredBy(fault, remedy));
  }

  /** Only a system that runs can obey. */
  reboot(machine: Machine): void {
    if (!this.runs(machine)) return;
    this.stop(machine, "reboot", true);
    this.switchOn(machine);
  }

  switchOff(machine: Machine, commanded: boolean): void {
    if (machine.power !== "off") this.stop(machine, "power-cycle", commanded);
  }

  switchOn(machine: Machine): void {
    if (machine.power !== "off") return;
    machine.power = "booting";
    const { bootMs } = this.options;
    const boot = this.clock.after(this.random.between(bootMs, bootMs * 1.25), () => {
      Object.assign(machine, { power: "on", bootId: this.newBootId(), bootedAt: this.clock.now() });
    });
    this.boots.set(machine, boot);
  }

  private stop(machine: Machine, remedy: Cure, commanded: boolean): void {
    this.tell({ kind: "went-down", node: machine.name, commanded });
    this.boots.get(machine)?.cancel();
    machine.power = "off";
    this.treat(machine, remedy);
  }

  private build(index: number): Machine {
    const { nodes, rackSize, gpuShare } = this.options;
    const cpuNodes = nodes - Math.floor(nodes * gpuShare);
    const [partition, number] =
      index < cpuNodes ? (["cpu", index + 1] as const) : (["gpu", index - cpuNodes + 1] as const);
    const rack = Math.floor(index / rackSize);
    return {
      name: partition + String(number).padStart(String(nodes).length, "0"),
      partition,
      rack: `rack${rack + 1}`,
      switch: `leaf${Math.floor(rack / RACKS_A_SWITCH) + 1}`,
      power: "on",
      bootId: this.newBootId(),
      bootedAt: this.clock.now() - this.random.between(DAY_MS, 40 * DAY_MS),
      faults: [],
    };
  }

  private newBootId(): string {
    return [8, 4, 4, 4, 12].map((digits) => this.random.hex(digits)).join("-");
  }
}

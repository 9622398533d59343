// A trial as plain data: a site, and what befalls it when. A seed makes one, and a failing one can be made smaller.

import { Random } from "../../base/random.ts";
import type { Command } from "../cluster.ts";
import type { ControllerOptions } from "../controller.ts";
import { FAULTS } from "../faults.ts";
import type { Cue, Trouble } from "./head-process.ts";

export interface Site extends Pick<ControllerOptions, "release" | "returnToService" | "rebootTimeoutMs" | "load"> {
  /** Of the jobs, boot times and delays. */
  readonly seed: number;
  readonly nodes: number;
  readonly rackSize: number;
  readonly gpuShare: number;
  /** Of a command to the batch system, at most. */
  readonly latencyMs: number;
  /** Percentages. */
  readonly maxDrained: number;
  readonly maxReboots: number;
  readonly maxPowerCycles: number;
}

export type FaultName = keyof typeof FAULTS;

const OUTAGES = ["file-server", "switch", "bus", "cut-off"] as const;
const POWER_ACTS = ["maintenance", "heat", "power-cut"] as const;
const TROUBLES = ["slow", "refusing", "timing-out", "unreachable"] as const satisfies Trouble[];
/** With `scontrol`, and then through Drover. */
const PEOPLES_ACTS = [
  ...(["scontrol-drain", "scontrol-resume", "edit-reason"] as const),
  ...(["drain", "resume", "reboot", "release", "pause"] as const),
];

export type Act =
  | FaultName
  | (typeof OUTAGES | typeof POWER_ACTS | typeof TROUBLES | typeof PEOPLES_ACTS)[number]
  | "crash"
  | "agent-restart";

export interface Move {
  readonly atMs: number;
  readonly act: Act;
  /** An index into the site's machines. */
  readonly node: number;
  /** For what passes: an outage, a pause, a head that is down, a fault that nothing has cured by then. */
  readonly lastsMs: number;
  /** It waits from `atMs` for such a command of the head's, and then strikes that command's node. */
  readonly cue?: Cue & { readonly delayMs: number };
}

export interface Scenario {
  readonly site: Site;
  readonly moves: readonly Move[];
}

const MINUTE = 60_000;
const STORM_MS = 20 * MINUTE;
const FAULT_NAMES = Object.keys(FAULTS) as FaultName[];
/** These lead to a boot and a verification, where most can go wrong. */
const DEEP_FAULTS: readonly FaultName[] = ["sshdWedged", "linkSlow", "frozen"];
const CUES: readonly Command["kind"][] = [
  "drain",
  "step",
  "reboot",
  "power",
  "reserve",
  "resume",
  "run-job",
  "unreserve",
];

export function randomScenario(seed: number): Scenario {
  const random = new Random(seed);
  const oneOf = <T>(...items: readonly T[]): T => random.pick(items) as T;
  const site: Site = {
    seed,
    nodes: 16,
    rackSize: 4,
    gpuShare: 0.25,
    release: oneOf("22.05", "24.11"),
    returnToService: oneOf(1, 2),
    rebootTimeoutMs: oneOf(MINUTE, 5 * MINUTE),
    load: oneOf(0.5, 1, 1),
    latencyMs: oneOf(0, 200, 2000),
    maxDrained: oneOf(15, 25, 50),
    maxReboots: oneOf(10, 25, 50),
    maxPowerCycles: oneOf(1, 3),
  };
  const unlucky = [random.between(0, 15), random.between(0, 15)];
  const move = (acts: readonly Act[], cued: boolean): Move => {
    const act = oneOf(...acts);
    const plain = {
      atMs: random.between(0, cued ? STORM_MS / 2 : STORM_MS),
      act,
      node: oneOf(random.between(0, site.nodes - 1), random.between(0, site.nodes - 1), oneOf(...unlucky)),
      lastsMs: random.between(1000, oneOf(MINUTE / 2, 3 * MINUTE, act in FAULTS ? 30 * MINUTE : 8 * MINUTE)),
    };
    if (!cued) return plain;
    const when = act === "crash" ? oneOf("before", "after") : "after";
    const delayMs = act === "crash" ? 0 : random.between(1, oneOf(300, 5000, MINUTE));
    return { ...plain, cue: { command: oneOf(...CUES), when, delayMs } };
  };
  const some = (most: number, acts: readonly Act[], cuedShare: number): Move[] =>
    Array.from({ length: random.between(0, most) }, () => move(acts, random.next() < cuedShare));
  const lasting = (fault: Move): Move => ({ ...fault, lastsMs: STORM_MS });
  const moves = [
    ...[move(DEEP_FAULTS, false), ...some(5, DEEP_FAULTS, 0)].map(lasting),
    ...some(10, FAULT_NAMES, 0.25),
    ...some(2, OUTAGES, 0.3),
    ...some(4, ["crash"], 0.8),
    ...some(3, ["agent-restart"], 0.7),
    ...some(3, TROUBLES, 0.6),
    ...some(8, PEOPLES_ACTS, 0.6),
    ...some(oneOf(0, 2), POWER_ACTS, 0.3),
  ];
  return { site, moves: moves.sort((a, b) => a.atMs - b.atMs) };
}

/** Leaves out moves, many at a time and then one by one, for as long as it still fails. */
export async function shrink(scenario: Scenario, fails: (smaller: Scenario) => Promise<boolean>): Promise<Scenario> {
  let { moves } = scenario;
  for (let size = Math.ceil(moves.length / 2); size >= 1; size = Math.floor(size / 2)) {
    for (let from = 0; from < moves.length; ) {
      const fewer = moves.toSpliced(from, size);
      if (await fails({ ...scenario, moves: fewer })) moves = fewer;
      else from += size;
    }
  }
  return { ...scenario, moves };
}

// How much a batch job is slowed by a guest in its second slot, in real Slurm, against the agreed PerformanceLoss.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { sh, type Wish } from "../test/support/attempts.ts";
import { Lab, labNeeds } from "../test/support/lab.ts";
import type { Attempt, Host, SharingSite } from "../test/support/shared-slot.ts";
import { lockstep, sharingSiteIn } from "../test/support/sharing-lab.ts";
import { type Benchmark, type Figure, mean, median } from "./support/benchmark.ts";

const WINDOW_MS = 4000;
const ALONE_MS = 2000;
/** A guest's first moments are free. */
const SETTLING_MS = 1500;
const TOLERANCE = 10;

interface Scene {
  readonly label: string;
  readonly batch: Wish;
  readonly guest: Wish;
  readonly losses: readonly number[];
  readonly isIdle?: boolean;
}

function scenesIn(lab: Lab): Scene[] {
  const onCpu = (cpu: number): Wish => ({
    executable: "taskset",
    arguments: ["-c", String(cpu), lockstep(lab, "once").executable ?? ""],
  });
  // Each of the lab's nodes would bind its rank to the machine's first core.
  const unbound: Wish = { environment: [["OMPI_MCA_hwloc_base_binding_policy", "none"]] };
  const mpi = { ...lockstep(lab, "openmpi"), ...unbound };
  return [
    { label: "serial, on one CPU", batch: onCpu(0), guest: onCpu(0), losses: [0, 10, 25, 50, 75, 100] },
    { label: "serial, a CPU each", batch: onCpu(0), guest: onCpu(1), losses: [0, 50] },
    { label: "MPI on 2 nodes, serial guest", batch: mpi, guest: lockstep(lab, "once"), losses: [10, 50] },
    { label: "MPI on 2 nodes, MPI guest", batch: mpi, guest: mpi, losses: [25, 75] },
    {
      label: "MPI on 2 nodes, idle guest",
      batch: mpi,
      guest: sh("echo at; exec sleep 600"),
      losses: [50],
      isIdle: true,
    },
  ];
}

interface Rates {
  readonly steps: number;
  /** The part of the time in which it was not stopped. Unlike its speed, that does not depend on the machine's load. */
  readonly awake: number;
}

/** Gives a function that says how it has done since, by its last report before each of the two moments. */
function watch(attempt: Attempt): () => Rates {
  const latest = () => {
    const reports = [...attempt.said().matchAll(/at (\S+) step (\d+) awake (\S+)\n/g)];
    const [, time = 0, steps = 0, awake = 0] = (reports.at(-1) ?? []).map(Number);
    return { time, steps, awake };
  };
  const from = latest();
  return () => {
    const to = latest();
    const seconds = to.time - from.time || Number.POSITIVE_INFINITY;
    return { steps: (to.steps - from.steps) / seconds, awake: (to.awake - from.awake) / seconds };
  };
}

async function speedAlone(host: Host): Promise<number> {
  const rates = watch(host.attempt);
  await pause(ALONE_MS);
  return rates().steps;
}

/** In percent. The noise is how far the batch job's speed without a guest differs between before and after. */
type Outcome = Record<"slowdown" | "stopped" | "guestShare" | "noise", number>;

async function visit(site: SharingSite, host: Host, wish: Wish): Promise<Outcome> {
  const before = await speedAlone(host);
  const guest = site.prepareGuest(wish);
  const answer = await host.take(guest);
  if (answer.kind !== "taken") throw new Error(`the guest is not taken: ${JSON.stringify(answer)}`);
  await guest.untilSaid(/^at/m);
  await pause(SETTLING_MS);
  const [batchRates, guestRates] = [watch(host.attempt), watch(guest)];
  await pause(WINDOW_MS);
  const [batch, guestSpeed] = [batchRates(), guestRates().steps];
  if (guest.readRecord()?.end) throw new Error(`the guest has ended: ${JSON.stringify(guest.readRecord()?.end)}`);
  host.end(guest);
  await host.untilGone(guest);
  const after = await speedAlone(host);
  if (before === 0 || after === 0) throw new Error("the batch job stands still without a guest");
  const alone = mean([before, after]);
  return {
    slowdown: 100 * (1 - batch.steps / alone),
    stopped: 100 * (1 - batch.awake),
    guestShare: (100 * guestSpeed) / alone,
    noise: (100 * Math.abs(before - after)) / alone,
  };
}

async function measureScene(site: SharingSite, scene: Scene, rounds: number): Promise<Figure[]> {
  const host = await site.startHost({ ...scene.batch, performanceLoss: 100 });
  await host.attempt.untilSaid(/^at/m);
  const figures: Figure[] = [];
  for (const performanceLoss of scene.losses) {
    const outcomes: Outcome[] = [];
    for (let round = 0; round < rounds; round++)
      outcomes.push(await visit(site, host, { ...scene.guest, performanceLoss }));
    const slowdown = median(outcomes.map((each) => each.slowdown));
    const percent = (key: keyof Outcome) => `${median(outcomes.map((each) => each[key])).toFixed(0)}%`;
    const label = `${scene.label}, loss ${performanceLoss}`;
    const remark = `slowed ${percent("slowdown")}, stopped ${percent("stopped")}, guest's speed ${percent("guestShare")}, noise ${percent("noise")}`;
    if (scene.isIdle) figures.push({ label: `${label}: slowed by`, value: slowdown, unit: "%", remark });
    else {
      const value = Math.abs(slowdown - performanceLoss);
      figures.push({ label: `${label}: off by`, value, unit: "points", remark, atMost: TOLERANCE });
    }
  }
  writeFileSync(join(host.attempt.work, "finish"), "");
  await host.attempt.untilEnded();
  return figures;
}

export const sharing: Benchmark = {
  name: "sharing",
  rounds: 3,
  describe: (rounds) => `a batch job's steps a second beside a guest, against before and after; median of ${rounds}`,
  needs: labNeeds,
  async measure({ rounds, closers }) {
    const lab = await Lab.up({ sites: ["alpha"] });
    closers.add(() => lab.down());
    const site = await sharingSiteIn(lab);
    closers.add(() => site.close());
    const figures: Figure[] = [];
    for (const scene of scenesIn(lab)) figures.push(...(await measureScene(site, scene, rounds)));
    return figures;
  },
};

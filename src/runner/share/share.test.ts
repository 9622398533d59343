import { once } from "node:events";
import { readFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import { describe, expect, test } from "vitest";
import { orderFor } from "../../../test/support/attempts.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { toSlot } from "../../contracts/share.ts";
import { guestVariables, sharedAllocation } from "./allocation.ts";
import { whatIsDue } from "./deadlines.ts";
import { roomWithin } from "./memory.ts";
import { listen } from "./messages.ts";
import { Pace, PERIOD_MS } from "./pace.ts";
import { secondsLeftIn } from "./time-left.ts";

const MEBIBYTE = 1 << 20;
const { resources } = orderFor({});

describe("the pace", () => {
  const PERIODS = 600;

  /** In percent, beside a busy guest that takes `crowding` of the batch job's turn unless it is held. */
  function simulate(loss: number, { lateMs = 0, crowding = 0 }) {
    const pace = new Pace(loss);
    let [lostMs, held] = [0, 0];
    for (let period = 0; period < PERIODS; period++) {
      const stoppedMs = pace.turnMs + lateMs;
      pace.noteStop(stoppedMs);
      pace.noteGuest(true);
      const waitedMs = pace.holdsGuest ? 0 : crowding * (PERIOD_MS - stoppedMs);
      if (pace.holdsGuest) held++;
      else pace.noteWait(waitedMs);
      lostMs += stoppedMs + waitedMs;
    }
    return { lost: (100 * lostMs) / PERIODS / PERIOD_MS, held };
  }

  test.for([10, 25, 50, 90])("keeps to %i%% with late timers and a guest that crowds the batch job", (loss) => {
    const { lost } = simulate(loss, { lateMs: 6, crowding: 0.5 });
    expect(Math.abs(lost - loss)).toBeLessThan(3);
  });

  test("lets a guest have CPUs that are idle", () => {
    expect(simulate(0, {}).held).toBe(0);
  });

  test("takes a guest for busy over one look that misses it", () => {
    const pace = new Pace(50);
    const seen = [false, true, false, true, false, false].map((wantsCpu) => {
      pace.noteGuest(wantsCpu);
      return pace.isGuestBusy;
    });
    expect(seen).toEqual([false, true, true, true, true, false]);
  });
});

test.for([
  [200_000, null, undefined],
  [50_000, null, "warn: this job ends in 30s, since the allocation that it shares is near its time limit"],
  [50_000, 20, undefined],
  [20_000, null, "stop: the allocation that it shared has reached its time limit"],
  [Number.POSITIVE_INFINITY, 9, "stop: the job ran out of its wall time of 9s"],
] as const)("with %d ms left and a wall time of %s s, after 10 s: %s", ([allocationLeftMs, wallSeconds, expected]) => {
  const due = whatIsDue({ allocationLeftMs, ranMs: 10_000, wallSeconds });
  expect(due && `${due.kind}: ${due.text}`).toBe(expected);
});

test.for([
  ["7 0:42\n", 42],
  ["8 9:00\n7 1:02:03\n", 3723],
  ["7 2-00:00:01\n", 172_801],
  ["7 UNLIMITED\n", null],
  ["7 INVALID\n", 0],
  ["7 NOT_SET\n", undefined],
  ["", undefined],
] as const)("squeue's %j leaves job 7 %s s", ([output, seconds]) => {
  expect(secondsLeftIn(output, "7")).toBe(seconds);
});

test("the nearer of the allocation's and the node's memory counts, less a reserve", () => {
  const room = (limit: number | null, available: number) =>
    roomWithin(limit && limit * MEBIBYTE, 700 * MEBIBYTE, { total: 8000 * MEBIBYTE, available: available * MEBIBYTE });
  expect(room(1000, 4000).bytes).toBe(200 * MEBIBYTE);
  expect(room(1000, 300)).toEqual({ bytes: -100 * MEBIBYTE, detail: "the node had 300 MiB left" });
  expect(room(null, 4000).bytes).toBe(3600 * MEBIBYTE);
});

test("an allocation offers its CPUs, not its tasks, with the runner's host first", () => {
  const env = {
    ...{ SLURM_JOB_NODELIST: "n[1-2]", SLURM_TASKS_PER_NODE: "1(x2)", SLURM_JOB_CPUS_PER_NODE: "4,2" },
    ...{ SLURMD_NODENAME: "n2", SLURM_MEM_PER_CPU: "100" },
  };
  expect(sharedAllocation(env, resources).hosts).toEqual([
    { name: "n2", cpus: 2, memoryLimit: 200 * MEBIBYTE },
    { name: "n1", cpus: 4, memoryLimit: 400 * MEBIBYTE },
  ]);
});

test("under PBS a guest has a node file of its own", () => {
  const ranks = new Map(Object.entries({ n1: 2, n2: 1 }));
  const { PBS_NODEFILE = "" } = guestVariables("pbs", ranks, resources, scratchDir());
  expect(readFileSync(PBS_NODEFILE, "utf8")).toBe("n1\nn1\nn2\n");
});

test("messages are read across chunks, other lines are skipped, and an endless one closes the channel", async () => {
  const channel = new PassThrough();
  const heard: unknown[] = [];
  listen(channel, toSlot, (message) => heard.push(message));
  for (const chunk of ['Welcome\n{"kind":"take","id":"../x-1"}\n{"kind":"ta', 'ke","id":"abc123-1"}\r\n']) {
    channel.write(chunk);
  }
  channel.write("x".repeat(100_000));
  await once(channel, "close");
  expect(heard).toEqual([{ kind: "take", id: "abc123-1" }]);
});

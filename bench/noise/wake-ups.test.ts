import { expect, test } from "vitest";
import { roundAt, wakeUpsIn } from "./wake-ups.ts";

// Lines as perf 6.1 prints them.
const time = (ms: number): string => ` ${(ms / 1000).toFixed(6)}:`;
const waking = (ms: number, pid: number): string =>
  `${time(ms)}       sched:sched_waking: comm=node pid=${pid} prio=120 target_cpu=001`;
const switched = (ms: number, from: number, state: string, to: number): string =>
  `${time(ms)}       sched:sched_switch: prev_comm=a b prev_pid=${from} prev_prio=120 prev_state=${state} ` +
  `==> next_comm=node next_pid=${to} next_prio=120`;
const forked = (ms: number, parent: number, child: number): string =>
  `${time(ms)} sched:sched_process_fork: comm=sh pid=${parent} child_comm=sh child_pid=${child}`;

const [AGENT, CHILD, RANK] = [10, 11, 99];
const near = (at: number, queuedMs: number, cpuMs: number) => ({
  at: expect.closeTo(at),
  queuedMs: expect.closeTo(queuedMs),
  cpuMs: expect.closeTo(cpuMs),
});

test("waiting for a CPU is told from the timer and from running, and does not end a wake-up", () => {
  const lines = [
    ...[waking(1, AGENT), switched(4, RANK, "R", AGENT), switched(6, AGENT, "R+", RANK)],
    ...[switched(10, RANK, "R", AGENT), switched(11, AGENT, "S", RANK)],
    ...[waking(20, AGENT), switched(20, RANK, "R", AGENT), switched(20.5, AGENT, "S", RANK)],
  ];
  expect(wakeUpsIn(lines, [`${AGENT}`], 5000)).toEqual([near(5001, 3, 3), near(5020, 0, 0.5)]);
});

test("a child counts with its parent, until its number goes to a stranger", () => {
  const lines = [
    ...[waking(1, AGENT), switched(1, RANK, "R", AGENT), forked(2, AGENT, CHILD), switched(3, AGENT, "S", RANK)],
    ...[switched(7, RANK, "R", CHILD), switched(8, CHILD, "Z", RANK)],
    ...[forked(20, RANK, CHILD), switched(21, RANK, "R", CHILD), switched(25, CHILD, "S", RANK)],
  ];
  expect(wakeUpsIn(lines, [`${AGENT}`], 0)).toEqual([near(1, 0, 3)]);
});

test("a round is its longest wake-up near the boundary, and all others up to the next", () => {
  const at = (ms: number, cpuMs: number) => ({ at: ms, queuedMs: 0, cpuMs });
  const wakeUps = [at(500, 1), at(996, 0.1), at(1001, 3), at(1010, 0.4), at(1500, 9), at(1995, 0.1)];
  expect(roundAt(wakeUps, 1000, 1000)).toEqual({
    early: [at(-4, 0.1)],
    main: at(1, 3),
    late: [at(10, 0.4)],
    strays: [at(500, 9)],
  });
  expect(() => roundAt(wakeUps, 3000, 1000)).toThrow(/did not wake/);
});

test.each([
  ["queues past the boundary is on time", { at: -7, queuedMs: 9 }, { at: 0, queuedMs: 2 }],
  ["runs before the boundary is early", { at: -7, queuedMs: 1 }, { at: -6, queuedMs: 0 }],
  ["is woken after the boundary is late", { at: 7, queuedMs: 1 }, { at: 7, queuedMs: 1 }],
])("an agent that %s", (_, traced, counted) => {
  expect(roundAt([{ ...traced, cpuMs: 3 }], 0, 1000).main).toEqual({ ...counted, cpuMs: 3 });
});

import { execFileSync } from "node:child_process";
import { appendFileSync, constants, rmSync, symlinkSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";
import { eventually } from "../../../../test/support/wait.ts";
import type { Occurrence } from "../../../contracts/events.ts";
import { CheckRunner } from "../../check-runner.ts";
import { checkList } from "../../definitions.ts";
import { SensedNode } from "../../sensed-node.ts";

const DAY_S = 86_400;
const XID_79 = "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.";
const HUNG = "INFO: task a.out:77 blocked for more than 120 seconds.";
const record = (sequence: number, seconds: number, text: string) => `3,${sequence},${seconds * 1e6},-;${text}\n`;

function machineWith(log: string) {
  const boot = { "proc/sys/kernel/random/boot_id": "first\n", "proc/uptime": `${5 * DAY_S}.00 1.00\n` };
  return scratchDir({ ...boot, "dev/kmsg": log });
}

function startAgent(root: string, keys: object = {}) {
  const clock = new ManualClock();
  const node = new SensedNode({ root, clock, commands: { kind: "refuse" }, stateDir: join(root, "state") });
  const events: string[] = [];
  const sensor = node.sensors.find(({ name }) => name === "kernel-log");
  sensor?.start?.({ publish: (type, payload) => events.push(`${type.name} ${(payload as Occurrence).message}`) });
  const [definition] = checkList.parse([{ id: "log", check: "kernel-log", ...keys }]);
  if (!definition) throw new Error("no check");
  const woken = { times: 0 };
  const check = new CheckRunner(definition, node, () => woken.times++);
  onTestFinished(() => check.close());
  return { check, clock, events, woken };
}

test("a fault outlasts days, a restart and the ring, but not the boot; its event comes once", () => {
  const root = machineWith(`${record(1, DAY_S, XID_79)} SUBSYSTEM=pci\n${record(2, DAY_S, HUNG)}`);
  const first = startAgent(root);
  const fault = { id: "log", status: "critical", message: `Xid 79, the GPU has fallen off the bus: ${XID_79}` };
  expect(first.check.run()).toEqual(fault);
  expect(first.events).toEqual([expect.stringMatching(/^event.log.xid-79 .*logged 4d ago/), expect.any(String)]);

  // The first is not closed, as after kill -9.
  const second = startAgent(root);
  expect(second.check.run()).toEqual(fault);
  expect(second.events).toEqual([]);
  first.check.close();
  second.check.close();

  writeTree(root, { "dev/kmsg": record(900, 4 * DAY_S, "eth0: link up") });
  expect(startAgent(root).check.run()).toEqual(fault);
  expect(startAgent(root, { rules: { reason: "xid-79", enabled: false } }).check.run()).toMatchObject({ status: "ok" });

  writeTree(root, { "proc/sys/kernel/random/boot_id": "second\n", "dev/kmsg": record(1, 5 * DAY_S, HUNG) });
  const rebooted = startAgent(root);
  expect(rebooted.check.run()).toMatchObject({ status: "warning" });
  expect(rebooted.events).toHaveLength(1);
});

test("a cleared fault stays cleared after a restart, and a new line is a new fault", async () => {
  const root = machineWith(record(1, 1, XID_79));
  const first = startAgent(root);
  first.check.run();
  first.check.clear();
  expect(first.check.run()).toMatchObject({ status: "ok" });
  const { check, woken } = startAgent(root);
  expect(check.run()).toMatchObject({ status: "ok" });
  appendFileSync(join(root, "dev/kmsg"), record(2, 2, XID_79));
  await eventually(() => expect(woken.times).toBe(1));
  expect(check.run()).toMatchObject({ status: "critical" });
});

test("a warning needs its count of lines, and ends with its time", async () => {
  const down = (sequence: number) => record(sequence, 5 * DAY_S, "mlx5_core 0000:3b:00.0 ib0: Link down");
  expect(startAgent(machineWith(down(1) + down(2))).check.run()).toMatchObject({ status: "ok" });
  const { check, clock } = startAgent(machineWith(down(1) + down(2) + down(3)));
  expect(check.run()).toMatchObject({ status: "warning", message: expect.stringContaining("3 times") });
  await clock.advance(6 * 3_600_000 + 1);
  expect(check.run()).toMatchObject({ status: "ok" });
});

test("a flood is summed up, and hides no other fault", async () => {
  const flood = Array.from({ length: 5000 }, (_, line) => record(line, 1, XID_79.replace("79", "13")));
  const { check, clock, events } = startAgent(machineWith(flood.join("") + record(5000, 1, XID_79)));
  expect(check.run()).toMatchObject({ status: "critical" });
  expect(events).toHaveLength(11);
  await clock.advance(600_000);
  expect(events.slice(11)).toEqual([expect.stringContaining("event.log.xid-13 4990 more such lines")]);
});

test("a reader that ends is started again, and lost lines are told", async () => {
  const root = machineWith("");
  const path = join(root, "dev/kmsg");
  rmSync(path);
  execFileSync("mkfifo", [path]);
  const { check, clock, events } = startAgent(root);
  expect(check.run()).toMatchObject({ status: "ok" });
  await writeFile(path, record(1, 1, HUNG));
  await eventually(() => expect(events).toHaveLength(1));
  await eventually(async () => {
    await clock.advance(100);
    await writeFile(path, record(42, 1, XID_79), { flag: constants.O_WRONLY | constants.O_NONBLOCK });
    expect(events).toHaveLength(3);
  });
  expect(events[1]).toContain("event.log.lines-lost the kernel overwrote 40 lines");
});

test("no log passes unless it is required; one that cannot be parsed is unknown", () => {
  const root = machineWith("hello\n");
  expect(startAgent(root).check.run()).toMatchObject({
    status: "unknown",
    message: expect.stringContaining("no kernel records"),
  });
  rmSync(join(root, "dev/kmsg"));
  expect(startAgent(root).check.run()).toMatchObject({ status: "ok", message: "kernel log: not present" });
  symlinkSync("/dev/null", join(root, "dev/kmsg"));
  expect(startAgent(root).check.run()).toMatchObject({ status: "ok", message: "kernel log: not present" });
  expect(startAgent(root, { required: true }).check.run()).toMatchObject({ status: "unknown" });
});

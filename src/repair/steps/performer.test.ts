// The effectors over real checks on a tree of files. nvidia-smi is a stand-in. test/steps.test.ts has real processes.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { standInPrograms } from "../../../test/support/fabric-stand.ts";
import { gpuNode } from "../../../test/support/gpu-node.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { scratchDir, writeTree } from "../../../test/support/scratch.ts";
import { eventually } from "../../../test/support/wait.ts";
import { silentLog as log } from "../../base/log.ts";
import { checkList } from "../../checks/definitions.ts";
import { NodeChecks } from "../../checks/node-checks.ts";
import { stepSite } from "../../checks/step-site.ts";
import type { LocalStep } from "../../contracts/steps.ts";
import { Performer } from "./performer.ts";
import type { StepSettings } from "./settings.ts";

const HOUR_MS = 3_600_000;
const BOOT = { "proc/sys/kernel/random/boot_id": "first\n", "proc/uptime": "1000.00 1.00\n" };
const FAILING = { check: "ethernet", interface: "absent" };
const command = (line: string, keys: object = {}) => ({ step: "run-command", command: line, ...keys });
const xid = (bus: string) => `NVRM: Xid (PCI:0000:${bus}:00): 79, GPU has fallen off the bus.`;
const kmsg = (...lines: string[]) => lines.map((line, index) => `3,${index + 1},1000000,-;${line}\n`).join("");

function agent(check: object, root = scratchDir(), settings: StepSettings = {}) {
  const clock = new ManualClock();
  const checks = new NodeChecks({ root, clock, commands: { kind: "as-self" }, stateDir: join(root, "state") });
  checks.configure(checkList.parse([{ id: "x", ...check }]), "");
  onTestFinished(() => checks.plugins.at(-1)?.close?.());
  const performer = new Performer({ site: async () => stepSite(checks), settings: () => settings, clock, log });
  return {
    clock,
    checks,
    performer,
    perform: (step: LocalStep, rung = 0, id = "x") => performer.perform({ check: id, rung, step, deadlineMs: 20_000 }),
    async verdict() {
      const [result] = await checks.runAll();
      return `${result?.status}: ${result?.message}`;
    },
  };
}

test("a request is refused unless it fits the node's own copy of the check", async () => {
  const { perform } = agent({ ...FAILING, repair: ["reboot", command("true")] });
  await expect(perform("run-command", 0)).rejects.toThrow("this machine's copy of x has no run-command as step 1");
  await expect(perform("kill-process")).rejects.toThrow("kill-process needs a check that names processes");
  await expect(perform("remount", 0, "y")).rejects.toThrow("this machine has no check called y");
  expect(await perform("run-command", 1)).toBe("ran `true`");
});

test("a node can refuse one step, or all", async () => {
  const check = { ...FAILING, repair: [command("true")] };
  const one = agent(check, scratchDir(), { refuse_steps: ["run-command"] });
  await expect(one.perform("run-command")).rejects.toThrow("this machine refuses run-command");
  const all = agent(check, scratchDir(), { refuse_steps: ["all"], reboot: ["true"] });
  await expect(all.perform("run-command")).rejects.toThrow("refuses run-command");
  await expect(all.performer.clearJobs(["1"])).rejects.toThrow("refuses clear-jobs");
  await expect(all.performer.stopMachine("reboot")).rejects.toThrow("refuses reboot");
});

test("one step runs at a time, and the checks go on meanwhile", async () => {
  const dir = scratchDir();
  const line = `touch ${dir}/begun; until [ -e ${dir}/go ]; do sleep 0.05; done`;
  const { perform, verdict } = agent({ ...FAILING, repair: [command(line), command("echo oh >&2; exit 3")] });
  const first = perform("run-command");
  await eventually(() => expect(existsSync(join(dir, "begun"))).toBe(true));
  await expect(perform("run-command", 1)).rejects.toThrow("another step is under way: run-command for x");
  expect(await verdict()).toMatch(/^critical/);
  writeTree(dir, { go: "" });
  await first;
  await expect(perform("run-command", 1)).rejects.toThrow("exited with status 3: oh");
});

test("the machine is stopped only by its own command, after the answer", async () => {
  const mark = join(scratchDir(), "stopped");
  const { performer, clock } = agent(FAILING, scratchDir(), { shutdown: ["touch", mark] });
  await expect(performer.stopMachine("reboot")).rejects.toThrow("set agent.reboot in its own drover.yaml");
  await performer.stopMachine("shutdown");
  expect(existsSync(mark)).toBe(false);
  await clock.advance(1000);
  await eventually(() => expect(existsSync(mark)).toBe(true));
  const broken = agent(FAILING, scratchDir(), { reboot: ["/no/such/program"] });
  await expect(broken.performer.stopMachine("reboot")).rejects.toThrow("is not installed");
});

test("with a ladder, a count beyond its limit outlasts its window, until a step works or a person clears it", async () => {
  const root = scratchDir({ "sys/class/net/eth0/operstate": "up\n" });
  const repair = [command("false"), command("true")];
  const { perform, verdict, clock, checks } = agent(
    { check: "ethernet", interface: "eth0", max_flaps: 1, repair },
    root,
  );
  const flapTo = (changes: number) => {
    writeTree(root, { "sys/class/net/eth0/carrier_changes": `${changes}\n` });
    return clock.advance(30_000).then(verdict);
  };
  await flapTo(0);
  await flapTo(6);
  await clock.advance(HOUR_MS);
  const standing = "critical: eth0 lost its link 3 times within 10m (limit 1), and has not been repaired since";
  expect(await verdict()).toBe(standing);
  await expect(perform("run-command", 0)).rejects.toThrow();
  expect(await verdict()).toBe(standing);
  await perform("run-command", 1);
  expect(await verdict()).toBe("ok: eth0 is up");

  expect(await flapTo(12)).toMatch(/^critical/);
  await perform("run-command", 1);
  expect(await verdict()).toBe("ok: eth0 is up");
  expect(await flapTo(18)).toMatch(/^critical/);
  checks.clear();
  expect(await verdict()).toBe("ok: eth0 is up");
});

test("a logged fault is forgotten only after a step that says it clears", async () => {
  const root = scratchDir({ ...BOOT, "dev/kmsg": kmsg(xid("3b")) });
  const repair = [command("true"), command("false", { clears: true }), command("true", { clears: true })];
  const { perform, verdict } = agent({ check: "kernel-log", repair }, root);
  await perform("run-command", 0);
  await expect(perform("run-command", 1)).rejects.toThrow();
  expect(await verdict()).toMatch(/^critical: Xid 79/);
  await perform("run-command", 2);
  expect(await verdict()).toMatch(/^ok/);
});

describeWith([needs.root()], "reset-gpu", () => {
  const asked = (folder: string) => readFileSync(join(folder, "asked"), "utf8");

  test("resets the GPUs that the log names, and their faults go for good once it has worked", async () => {
    const programs = standInPrograms({ "nvidia-smi": 'echo "$@" >asked; test -e idle || { echo In use; exit 255; }' });
    const root = scratchDir({ ...BOOT, "dev/kmsg": kmsg(xid("3b"), xid("af")) });
    const { perform, verdict } = agent({ check: "kernel-log" }, root);
    await expect(perform("reset-gpu")).rejects.toThrow("exited with status 255: In use");
    expect(await verdict()).toMatch(/^critical: Xid 79/);
    writeTree(programs, { idle: "" });
    await perform("reset-gpu");
    expect(asked(programs)).toBe("--gpu-reset -i 0000:3b:00.0,0000:af:00.0\n");
    expect(await verdict()).toMatch(/^ok/);
    expect(await agent({ check: "kernel-log" }, root).verdict()).toMatch(/^ok/);
  });

  test("leaves other faults standing", async () => {
    standInPrograms({ "nvidia-smi": "true" });
    const remount = "EXT4-fs (sda1): Remounting filesystem read-only";
    const { perform, verdict } = agent(
      { check: "kernel-log" },
      scratchDir({ ...BOOT, "dev/kmsg": kmsg(xid("3b"), remount) }),
    );
    await perform("reset-gpu");
    expect(await verdict()).toMatch(/^critical: (?!.*xid).*read-only/i);
    await expect(perform("reset-gpu")).rejects.toThrow("the check names no GPU now");
  });

  test("resets only the GPU that the gpu check blames", async () => {
    const root = gpuNode();
    const [described] = (process.env.PATH ?? "").split(":");
    const script = `if [ $1 = --gpu-reset ]; then echo "$@" >asked; else ${described}/nvidia-smi "$@"; fi`;
    const programs = standInPrograms({ "nvidia-smi": script });
    expect(await agent({ check: "gpu" }, root).perform("reset-gpu")).toBe("reset the GPU at 0000:65:00.0");
    expect(asked(programs)).toBe("--gpu-reset -i 0000:65:00.0\n");
  });
});

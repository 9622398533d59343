// What repair steps see of a machine, through the same eyes as its checks. Loaded with the first step.

import { isAbsolute } from "node:path";
import { describeFailure, runCommand } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";
import type { MountState, RepairableCheck, StepSite } from "../contracts/step-site.ts";
import type { Machine } from "../sensors/node/machine.ts";
import type { CheckRunner } from "./check-runner.ts";
import { type Permit, ProgramMissing, permit } from "./command-policy.ts";
import { Lookups } from "./kinds/jobs/lookups.ts";
import { occupancyOf } from "./kinds/jobs/occupancy.ts";
import { slurmFolders } from "./kinds/jobs/slurm-folders.ts";
import type { SensedNode } from "./sensed-node.ts";

/** The checks that run on a machine. */
export interface RunningChecks {
  readonly node: SensedNode;
  runners(): readonly CheckRunner[];
  hurry(runner: CheckRunner, forMs: number): void;
}

export function stepSite(checks: RunningChecks): StepSite {
  const { node } = checks;
  const { machine } = node;
  return {
    check(id) {
      const runner = checks.runners().find(({ definition }) => definition.id === id);
      return runner && repairable(runner, checks);
    },
    forgetGpus(addresses) {
      for (const runner of checks.runners()) runner.forgetGpus(addresses);
    },
    occupancy: () => occupancyOf(machine),
    slurmFolders: () => slurmFolders(machine),
    userNames: (uids) => machine.shared(Lookups).userNames(uids),
    mountAt: (path) => mountAt(machine, path),
    mountAnswers: (path, timeoutMs) => mountAnswers(machine, path, timeoutMs),
    trustsHead: () => node.commands.kind === "as-self",
    program: async (name) => (await permit(name, { kind: "as-self" }, machine)).program,
    async runLine(line, timeoutMs) {
      const { program, options } = await shellFor(line, node);
      return runCommand([program, "-c", line], { ...options, timeoutMs, maxOutputBytes: 8192 });
    },
  };
}

function repairable(runner: CheckRunner, checks: RunningChecks): RepairableCheck {
  const { definition } = runner;
  return {
    subject: definition.logic.subject ?? {},
    ladder: definition.repair,
    async look() {
      await checks.node.sampleFor([definition]);
      const { status, message } = await runner.runFresh();
      return { status, message, culprits: runner.culprits() };
    },
    repaired(forget) {
      runner.repaired();
      if (forget) runner.clear();
    },
    hurry: (forMs) => checks.hurry(runner, forMs),
  };
}

function mountAt(machine: Machine, given: string): MountState {
  machine.forgetFileSystems();
  const { path, mount } = machine.mounts.locate(given);
  const isMountPoint = mount?.path === path && mount.type !== "autofs";
  return {
    path,
    mounted: isMountPoint ? { readOnly: mount.readOnly } : undefined,
    automounted: mount?.automounted ?? false,
    local: mount?.local ?? false,
    mountsBelow: [...(machine.mounts.table()?.keys() ?? [])].filter((other) => other.startsWith(`${path}/`)),
  };
}

/** The checks' own probe of a mount that hung may still be stuck, and would answer for the new one. */
async function mountAnswers(machine: Machine, path: string, timeoutMs: number): Promise<boolean> {
  const { program } = await permit("stat", { kind: "as-self" }, machine);
  const answer = await runCommand([program, "-f", `${path}/.`], { timeoutMs, cwd: "/", env: { LC_ALL: "C" } });
  if (answer.kind === "timed-out") return false;
  if (answer.kind !== "exited") throw new DroverError(`${path} cannot be asked: ${describeFailure("stat", answer)}`);
  // A sound server says this to root where it squashes root.
  return answer.status === 0 || /: Permission denied$/m.test(answer.stderr);
}

/** The program that the line begins with is held to the same rules as the shell. NHC's lines are for Bash. */
async function shellFor(line: string, { commands, machine }: SensedNode): Promise<Permit> {
  const ifInstalled = (name: string): Promise<Permit | undefined> =>
    permit(name, commands, machine).catch((error: unknown) => {
      if (error instanceof ProgramMissing) return undefined;
      throw error;
    });
  const first = /^\s*["']?([^\s;&|<>"']+)/.exec(line)?.[1] ?? "sh";
  await ifInstalled(first.includes("/") && !isAbsolute(first) ? `/${first}` : first);
  return (await ifInstalled("bash")) ?? permit("/bin/sh", commands, machine);
}

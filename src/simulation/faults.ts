// What can be wrong with a simulated machine, and the hidden truth of what cures it.

import type { LocalStep } from "../contracts/steps.ts";

/** What a step cures, a reboot cures too; what a reboot cures, a power cycle cures too. A technician cures all. */
export type Cure = LocalStep | "reboot" | "power-cycle" | "time" | "technician";

export type Fault = { readonly cure: Cure } & (
  | { readonly kind: "failing"; readonly check: string; readonly message: string }
  /** Nothing on it answers, but it has power. */
  | { readonly kind: "frozen" }
  | { readonly kind: "agent-dead" }
  /** The processes of its next job to end cannot be killed, so the node stays completing. */
  | { readonly kind: "unkillable" }
  /** No check sees it. A verification job does. */
  | { readonly kind: "slow" }
);

function failing(check: string, message: string, cure: Cure): Fault {
  return { kind: "failing", check, message, cure };
}

export const FAULTS = {
  sshdDead: failing("sshd", "no process called sshd is running", "restart-service"),
  sshdWedged: failing("sshd", "no process called sshd is running", "reboot"),
  tmpFull: failing("tmp", "/tmp is 99% full (limit 90%)", "clean-up"),
  runaway: failing("runaway", "a.out (pid 48213) uses 100% of a CPU outside any job (limit 99%)", "kill-process"),
  staleMount: failing("home", "/home: stale file handle", "remount"),
  gpuStuck: failing("gpu", "GPU 2 has a row remapping pending", "reset-gpu"),
  gpuLost: failing("gpu", "found 3 GPUs (expected 4)", "reboot"),
  gpuBroken: failing("gpu", "GPU 1 has 14 uncorrected ECC errors (limit 0)", "technician"),
  linkSlow: failing("ib", "mlx5_0:1 runs at 50 Gb/s (expected 200)", "reboot"),
  adapterHung: failing("ib", "mlx5_0:1 is down", "power-cycle"),
  linkFlap: failing("ib", "mlx5_0:1 is initialising", "time"),
  badDimm: failing("dimms", "DIMM_B2 has 3 uncorrected errors (limit 0)", "technician"),
  fanStopped: failing("fans", "fan3 turns at 0 rpm (at least 1200 expected)", "technician"),
  frozen: { kind: "frozen", cure: "power-cycle" },
  deadBoard: { kind: "frozen", cure: "technician" },
  agentDead: { kind: "agent-dead", cure: "time" },
  unkillable: { kind: "unkillable", cure: "reboot" },
  slowMemory: { kind: "slow", cure: "technician" },
} as const satisfies Record<string, Fault>;

export function isCuredBy({ cure }: Fault, remedy: Cure): boolean {
  if (remedy === cure || remedy === "technician") return true;
  if (cure === "time" || cure === "technician") return false;
  return remedy === "power-cycle" || (remedy === "reboot" && cure !== "power-cycle");
}

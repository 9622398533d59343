// How long the allocation still lasts. Slurm is asked, since it knows of suspensions and of limits that were changed.

import type { Clock } from "../../base/clock.ts";
import { runCommand } from "../../base/command.ts";
import type { Environment } from "../job-environment.ts";

const ASK_TIMEOUT_MS = 5000;

export class TimeLeft {
  /** On the monotonic clock, which starts with the runner. null: never. */
  private endsAt: number | null;
  private asking: Promise<void> | undefined;

  constructor(
    private readonly env: Environment,
    wallSeconds: number | null,
    private readonly clock: Clock,
  ) {
    const seconds = wallSeconds ?? (Number(env.PBS_WALLTIME) || null);
    this.endsAt = seconds === null ? null : seconds * 1000;
  }

  get ms(): number {
    return this.endsAt === null ? Number.POSITIVE_INFINITY : this.endsAt - this.clock.monotonic();
  }

  /** Keeps what it knew if there is no answer. */
  refresh(): Promise<void> {
    this.asking ??= this.ask().finally(() => {
      this.asking = undefined;
    });
    return this.asking;
  }

  private async ask(): Promise<void> {
    const id = this.env.SLURM_JOB_ID;
    if (id === undefined) return;
    const asked = this.clock.monotonic();
    const env = Object.fromEntries(Object.entries(this.env).filter(([name]) => !name.startsWith("SQUEUE_")));
    const argv = ["squeue", "--noheader", `--jobs=${id}`, "--format=%A %L"];
    const result = await runCommand(argv, { timeoutMs: ASK_TIMEOUT_MS, env });
    const seconds = result.kind === "exited" ? secondsLeftIn(result.stdout, id) : undefined;
    if (seconds !== undefined) this.endsAt = seconds === null ? null : asked + seconds * 1000;
  }
}

/** null for no limit. The id of an array's last task also lists all the others. */
export function secondsLeftIn(output: string, id: string): number | null | undefined {
  const rows = output.split("\n").map((line) => line.trim().split(/\s+/));
  const [, left = ""] = rows.find(([job]) => job === id) ?? [];
  if (left === "UNLIMITED") return null;
  // Slurm's word for a job that is past its limit.
  if (left === "INVALID") return 0;
  const [whole, days = 0, hours = 0, minutes, seconds] = /^(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)$/.exec(left) ?? [];
  if (whole === undefined) return undefined;
  return ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
}

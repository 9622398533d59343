// One guest's stay, as its host sees it: from the start of its runner until nothing of it is left.

import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync, readdirSync } from "node:fs";
import type { Clock, Timer } from "../../base/clock.ts";
import { codeOf } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import type { AttemptOrder, RunRecord } from "../../contracts/attempt.ts";
import { GUEST_CANCELLED } from "../../contracts/share.ts";
import type { AttemptFolder } from "../attempt-folder.ts";
import { ATTEMPT_MARK, type Environment } from "../job-environment.ts";
import type { HostCounts } from "../mpi/allocation.ts";
import { guestVariables, type SharedAllocation } from "./allocation.ts";
import { whatIsDue } from "./deadlines.ts";
import { say, type ToGuest } from "./messages.ts";
import { offerToOomKiller } from "./proc.ts";
import { Throttles } from "./throttles.ts";
import type { TimeLeft } from "./time-left.ts";

/** The guest's first output comes before them, and a short command needs none. */
const THROTTLES_AFTER_MS = 400;
const TICK_MS = 1000;
const TICKS_A_REFRESH = 60;
/** The guest's runner gives its processes 10 s itself. */
const USUAL_GRACE_MS = 12_000;
/** After its processes have been killed, for its outputs, its console's last lines and its record. */
const RECORDING_MS = 5000;
const UNHURRIED_RECORDING_MS = 60_000;

export interface Hosting {
  readonly folder: AttemptFolder;
  readonly allocation: SharedAllocation;
  readonly timeLeft: TimeLeft;
  /** Of all that is started for the guest. */
  readonly env: Environment;
  readonly scratch: string | undefined;
  readonly clock: Clock;
}

export interface Guest {
  readonly folder: AttemptFolder;
  readonly order: AttemptOrder;
  readonly ranks: HostCounts;
  readonly performanceLoss: number;
}

export class Visit {
  /** Never rejects. */
  readonly over: Promise<void>;
  private readonly runner: ChildProcess;
  private readonly throttles: Throttles;
  private readonly starting: Timer;
  private ticking: Timer;
  private readonly deadlines: Timer[] = [];
  private ticks = 0;
  private hasWarned = false;
  private hasLeft = false;
  private reason: string | undefined;

  constructor(
    private readonly hosting: Hosting,
    readonly guest: Guest,
  ) {
    const { allocation, env, clock } = hosting;
    this.runner = startRunner(hosting, guest);
    const runners = { batch: process.pid, guest: this.runner.pid ?? null };
    const parties = { batchFolder: hosting.folder.path, guestFolder: guest.folder.path, runners };
    const { performanceLoss } = guest;
    const onTrouble = (reason: string) => this.end(reason);
    this.throttles = new Throttles({ allocation, parties, performanceLoss, env, clock, onTrouble });
    this.starting = clock.after(THROTTLES_AFTER_MS, () => this.throttles.start());
    this.ticking = clock.after(TICK_MS, () => this.tick());
    this.over = this.seeOff();
  }

  /** The batch job has its full speed at once. With `graceMs`, the host is in a hurry. */
  end(reason: string, graceMs?: number): void {
    if (this.hasLeft || (this.reason !== undefined && graceMs === undefined)) return;
    const { clock } = this.hosting;
    this.reason ??= reason;
    this.starting.cancel();
    this.throttles.rest();
    say<ToGuest>(this.runner.stdin, { kind: "stop", text: reason });
    const killAfter = graceMs ?? USUAL_GRACE_MS;
    const recording = graceMs === undefined ? UNHURRIED_RECORDING_MS : RECORDING_MS;
    this.deadlines.push(
      clock.after(killAfter, () => void this.throttles.close(true)),
      clock.after(killAfter + recording, () => this.runner.kill("SIGKILL")),
    );
  }

  private async seeOff(): Promise<void> {
    const death = await new Promise<string | undefined>((resolve) => {
      this.runner.on("error", (error) => resolve(`could not be started: ${error.message}`));
      this.runner.on("exit", (status, signal) => {
        if (status === 0) resolve(undefined);
        else resolve(signal ? `was killed by ${signal}` : `failed with status ${status}`);
      });
    });
    this.hasLeft = true;
    for (const timer of [this.starting, this.ticking, ...this.deadlines]) timer.cancel();
    await this.throttles.close(death !== undefined);
    if (death !== undefined) this.recordEnd(this.reason ?? `its runner ${death}`);
  }

  private tick(): void {
    const { clock, timeLeft } = this.hosting;
    this.ticking = clock.after(TICK_MS, () => this.tick());
    this.throttles.tick();
    if (this.ticks++ % TICKS_A_REFRESH === 0) void timeLeft.refresh();
    if (this.reason !== undefined) return;
    if (isCancelled(this.guest.folder)) this.end("the job was cancelled");
    // The limit may have moved.
    else if (this.due()) void timeLeft.refresh().then(() => this.keepTime());
  }

  private keepTime(): void {
    const due = this.due();
    if (due?.kind === "stop") this.end(due.text);
    else if (due) {
      this.hasWarned = true;
      say<ToGuest>(this.runner.stdin, due);
    }
  }

  /** Its own time is counted in ticks, so that a suspension takes none of it. */
  private due() {
    const { wallSeconds } = this.guest.order.resources;
    const due = whatIsDue({ allocationLeftMs: this.hosting.timeLeft.ms, ranMs: this.ticks * TICK_MS, wallSeconds });
    return due?.kind === "warn" && this.hasWarned ? undefined : due;
  }

  private recordEnd(reason: string): void {
    const { folder, ranks } = this.guest;
    try {
      if (!folder.claim() && folder.claimant() !== "runner") return;
      const hosts = compressHostlist(ranks.keys());
      const blank: RunRecord = { hosts, payloadStarted: false, stages: [], end: null, outputs: [], warnings: [] };
      const record = folder.readRecord() ?? blank;
      const stages = record.stages.map((stage) =>
        stage.status === "running" ? { ...stage, status: "failed" as const, message: reason } : stage,
      );
      if (record.end === null) folder.writeRecord({ ...record, stages, end: { kind: "failed", reason } });
    } catch {
      // The guest's folder is gone or spoilt, which must not harm the batch job. The broker hears `ended`.
    }
  }
}

function startRunner({ allocation, env, scratch }: Hosting, { folder, order, ranks }: Guest): ChildProcess {
  const words = ["guest", folder.path, ...(scratch === undefined ? [] : ["--scratch", scratch])];
  const variables = guestVariables(allocation.scheduler, ranks, order.resources, folder.path);
  const log = openSync(folder.batchLog, "a");
  try {
    // In a session of its own, or the guest's `kill 0` would end the batch job.
    const runner = spawn(process.execPath, [...process.argv.slice(1, 2), ...words], {
      cwd: folder.path,
      env: { ...env, ...variables, [ATTEMPT_MARK]: folder.path },
      stdio: ["pipe", log, log],
      detached: true,
    });
    runner.stdin?.on("error", () => {});
    if (runner.pid !== undefined) offerToOomKiller(runner.pid);
    return runner;
  } finally {
    closeSync(log);
  }
}

/** By a listing, since NFS would remember for a while that the file was not there. A folder that is gone counts too. */
function isCancelled(folder: AttemptFolder): boolean {
  try {
    return readdirSync(folder.path).includes(GUEST_CANCELLED);
  } catch (error) {
    return codeOf(error) === "ENOENT";
  }
}

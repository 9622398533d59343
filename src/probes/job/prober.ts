// A job probe as a command runs it: to its end, or one step of it in each call.

import { type Clock, sleep } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import { UnavailableError, UnreachableError } from "../../client/http.ts";
import type { ProbeResult } from "../../contracts/probes.ts";
import type { FileLock } from "../../store/file-lock.ts";
import type { ProbeBroker } from "./probe-broker.ts";
import type { ProbeMemory } from "./probe-memory.ts";
import { type JobProbeRequest, timeoutOf } from "./request.ts";
import { abandonRun, advanceRun, type ProbeRun, planRun, type RunSetting, unknownResult } from "./run.ts";
import { isDue, type Pace, type StandingAnswer, standingAnswer } from "./standing-answer.ts";

export interface ProberOptions {
  readonly request: JobProbeRequest;
  readonly broker: ProbeBroker;
  readonly memory: ProbeMemory;
  readonly clock: Clock;
  /** What a directory adds to the request. It is asked only when a run starts. */
  published(): Promise<Pick<JobProbeRequest, "flavours" | "unlisted">>;
  /** Told of each result once. */
  onResult(result: ProbeResult): void | Promise<void>;
  note(text: string): void;
  /** Told where the job is, whenever that changes. */
  progress(text: string): void;
}

const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;
/** How long a call that must return at once waits for a broker to read its sites. */
const LOCATING_MS = 15_000;
const CLEARING_MS = 60_000;

export class Prober {
  private readonly setting: RunSetting;

  constructor(private readonly options: ProberOptions) {
    const { broker, clock, memory, onResult } = options;
    const save = async (run: ProbeRun): Promise<void> => {
      const isNews = memory.state.run?.key === run.key;
      memory.keep(run);
      if (isNews && run.result) await onResult(run.result);
    };
    this.setting = { broker, clock, save };
  }

  /** Submits a job if one is due, or looks at the one that is under way. */
  async poll(pace: Pace): Promise<StandingAnswer> {
    const { memory, clock, request } = this.options;
    const lock = memory.open();
    try {
      if (lock) await this.step(pace);
    } finally {
      lock?.release();
    }
    return standingAnswer(memory.state, request, pace, clock.now());
  }

  /** Runs a job of its own to the end. `signal` cancels it. */
  async wait(signal: AbortSignal): Promise<ProbeResult> {
    const { memory, clock } = this.options;
    const lock = await this.awaitTurn(signal);
    try {
      await this.recover();
      if (memory.state.run) await abandonRun(memory.state.run, this.setting);
      const run = await this.follow(await this.begin(), signal);
      if (run.result === undefined) await abandonRun(run, this.setting);
      await this.clearAll();
      const interruption = `stopped by ${signal.reason}, and the job is cancelled`;
      return run.result ?? unknownResult(run, "interrupted", interruption, clock.now());
    } finally {
      lock.release();
    }
  }

  private async step(pace: Pace): Promise<void> {
    const { memory, clock } = this.options;
    await this.recover();
    await this.clearOnce();
    if (memory.state.run === undefined && !isDue(memory.state.last, pace, clock.now())) return;
    const deadline = clock.monotonic() + LOCATING_MS;
    let run = await advanceRun(memory.state.run ?? (await this.begin()), this.setting);
    while (run.phase === "locating" && clock.monotonic() < deadline) {
      await sleep(clock, SHORTEST_PAUSE_MS);
      run = await advanceRun(run, this.setting);
    }
  }

  private async begin(): Promise<ProbeRun> {
    const { request, memory, clock, published } = this.options;
    const run = planRun({ ...request, ...(await published()), jobName: memory.jobName }, clock.now(), memory.state);
    memory.keep(run);
    return run;
  }

  /** Until it has a result, or the signal comes. */
  private async follow(first: ProbeRun, signal: AbortSignal): Promise<ProbeRun> {
    const { clock, memory, progress } = this.options;
    let run = first;
    let told = "";
    while (!signal.aborted) {
      let news: string;
      try {
        run = await advanceRun(run, this.setting);
        news = `job ${run.jobId} is ${run.progress}`;
      } catch (error) {
        const saved = memory.state.run;
        // The result was had, and only its job's removal has failed.
        if (saved === undefined) return { ...run, result: memory.state.last };
        run = saved;
        const isOutage = error instanceof UnreachableError || error instanceof UnavailableError;
        if (!isOutage || run.jobId === undefined || clock.now() - run.startedAt > timeoutOf(run.request)) throw error;
        news = `waiting for the broker: ${error.message}`;
      }
      if (run.result) break;
      if (news !== told && run.jobId !== undefined) progress(news);
      told = news;
      await this.pause((clock.now() - run.startedAt) / 20, signal);
    }
    return run;
  }

  private async awaitTurn(signal: AbortSignal): Promise<FileLock> {
    const { memory, clock, request, note } = this.options;
    const deadline = clock.monotonic() + timeoutOf(request);
    for (let tries = 0; !signal.aborted && clock.monotonic() < deadline; tries++) {
      const lock = memory.open();
      if (lock) return lock;
      if (tries === 0) note("waiting for another call of the same probe to end");
      await this.pause(0, signal);
    }
    throw new DroverError("another call of the same probe is still running");
  }

  /** A file that cannot be read may have known of a job. */
  private async recover(): Promise<void> {
    const { memory, broker, request, clock, note } = this.options;
    if (memory.damage === undefined) return;
    note(`${memory.damage}; starting afresh`);
    for (const jobId of await broker.jobsNamed(memory.jobName)) {
      memory.keep({ ...planRun(request, clock.now()), phase: "clearing", jobId });
    }
  }

  private async clearOnce(): Promise<void> {
    await Promise.all(this.options.memory.state.clearing.map((run) => advanceRun(run, this.setting)));
  }

  /** What is left is removed by the next call. */
  private async clearAll(): Promise<void> {
    const { memory, clock, note } = this.options;
    const deadline = clock.monotonic() + CLEARING_MS;
    try {
      while (memory.state.clearing.length > 0 && clock.monotonic() < deadline) {
        await this.clearOnce();
        if (memory.state.clearing.length > 0) await sleep(clock, SHORTEST_PAUSE_MS);
      }
    } catch (error) {
      if (!(error instanceof DroverError)) throw error;
    }
    for (const { jobId } of memory.state.clearing)
      note(`job ${jobId} cannot be removed yet; the next call will do that`);
  }

  private pause(ms: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        timer.cancel();
        signal.removeEventListener("abort", wake);
        resolve();
      };
      const timer = this.options.clock.after(Math.min(Math.max(ms, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS), wake);
      signal.addEventListener("abort", wake);
    });
  }
}

// Climbing a ladder of steps, for a drained node or in place: which step is next, and when one is over. Pure.

import { formatDuration } from "../base/units.ts";
import type { NewEvent } from "../contracts/events.ts";
import { LOCAL_STEPS, type LocalStep, type RepairStep, stepName } from "../contracts/steps.ts";
import { event, type Outcome } from "./outcome.ts";

/** A step in its place in a check's ladder. */
export interface Rung {
  readonly check: string;
  readonly index: number;
  readonly step: RepairStep;
}

export interface Attempt extends Rung {
  readonly skipped?: boolean;
  /** What came of it. */
  readonly note?: string;
}

/** Times are on the monotonic clock. */
export interface Climb {
  readonly attempts: readonly Attempt[];
  /** The last attempt is not over. */
  readonly running?: {
    readonly begunAt: number;
    readonly deadline: number;
    /** The command for a boot has been taken. */
    readonly accepted?: boolean;
    /** The jobs that held the reboot up have been written off. */
    readonly forced?: boolean;
    /** All that is left is for the check to pass. */
    readonly performed?: boolean;
  };
  /** The next step is this check's. */
  readonly due?: {
    readonly check: string;
    readonly since: number;
    /** Its jobs are being ended for a reboot, which counts against `max_reboots` already. */
    readonly hasTurn?: boolean;
    /** When the node was asked to run the check afresh. */
    readonly askedAt?: number;
  };
}

export interface Progress {
  readonly climb: Climb;
  readonly events: readonly NewEvent[];
}

export const NO_CLIMB: Climb = { attempts: [] };

const USUAL_DEADLINE_MS = 120_000;
const DEADLINES_MS: Partial<Record<RepairStep["step"], number>> = {
  "reset-gpu": 300_000,
  reboot: 900_000,
  "power-cycle": 900_000,
};

export function deadlineOf({ step, deadline }: RepairStep): number {
  return deadline ?? DEADLINES_MS[step] ?? USUAL_DEADLINE_MS;
}

export function isLocal(step: RepairStep["step"]): step is LocalStep {
  return LOCAL_STEPS.some((name) => name === step);
}

export function boots({ step }: RepairStep): boolean {
  return step === "reboot" || step === "power-cycle";
}

/** A boot that was made for one check has been made for all. */
export function attemptsAt({ check, index, step }: Rung, { attempts }: Climb): Attempt[] {
  return attempts.filter((attempt) => {
    if (attempt.step.step !== step.step) return false;
    return attempt.check === check ? attempt.index === index : boots(step) && !attempt.skipped;
  });
}

export function rungsOf(check: string, steps: readonly RepairStep[]): Rung[] {
  return steps.map((step, index) => ({ check, index, step }));
}

/** Undefined at the end of the ladder. */
export function nextRung(check: string, steps: readonly RepairStep[], climb: Climb): Rung | undefined {
  return rungsOf(check, steps).find((rung) => {
    const made = attemptsAt(rung, climb);
    return made.length < (rung.step.tries ?? 1) && !made.some(({ skipped }) => skipped);
  });
}

export function runningRung({ attempts, running }: Climb = NO_CLIMB): Attempt | undefined {
  return running && attempts.at(-1);
}

export function beginStep(climb: Climb, rung: Rung, now: number): Progress {
  const { tries = 1 } = rung.step;
  const step = stepName(rung.step);
  const count = tries > 1 ? `try ${attemptsAt(rung, climb).length + 1} of ${tries}, ` : "";
  const deadlineMs = deadlineOf(rung.step);
  const message = `${step} for ${rung.check} (${count}deadline ${formatDuration(deadlineMs)})`;
  return {
    climb: { attempts: [...climb.attempts, rung], running: { begunAt: now, deadline: now + deadlineMs } },
    events: event("step", boots(rung.step) ? "warning" : "info", message, rung.check),
  };
}

export function skipStep(climb: Climb, rung: Rung, why: string): Progress {
  return {
    climb: { ...climb, attempts: [...climb.attempts, { ...rung, skipped: true, note: why }] },
    events: event("step-skipped", "info", `${stepName(rung.step)} is skipped: ${why}`, rung.check),
  };
}

export interface StepNews {
  readonly now: number;
  readonly patienceMs: number;
  readonly outcome: Outcome | undefined;
  /** The step's check no longer fails. */
  readonly cleared: boolean;
  /** Its latest run passed, so it is given the time to clear. */
  readonly clearing: boolean;
}

/** Undefined while nothing changes. A step whose outcome is never learnt ends at its deadline. */
export function watchStep(climb: Climb, news: StepNews): Progress | undefined {
  const { running } = climb;
  const rung = runningRung(climb);
  if (!running || !rung) return undefined;
  const { now, outcome } = news;
  const step = stepName(rung.step);
  const ownDeadline = rung.step.deadline;
  const fail = (cause: string): Progress => ({
    climb: { attempts: noted(climb, cause) },
    events: event("step-failed", "warning", `${step} failed: ${cause}`, rung.check),
  });

  if (outcome?.ok === false) return fail(outcome.cause);
  if (outcome?.ok && !running.performed) {
    const deadline = ownDeadline === undefined ? now + news.patienceMs : running.deadline;
    const note = outcome.note ?? "done";
    return {
      climb: { attempts: noted(climb, note), running: { ...running, deadline, performed: true } },
      events: event("step-done", "info", `${step}: ${note}`, rung.check),
    };
  }
  const late = now >= running.deadline;
  // Until it has been performed, the step may still be at work on a node that looks well.
  if (!running.performed && !late) return undefined;
  const unbooted = boots(rung.step) && !running.performed;
  if (!unbooted && (news.cleared || (late && news.clearing)))
    return { climb: { attempts: climb.attempts }, events: [] };
  if (!late) return undefined;
  if (running.performed) return fail(`${rung.check} still fails after it`);
  return fail(
    `${unbooted ? "no new boot was heard of" : "no answer came"} within ${formatDuration(deadlineOf(rung.step))}`,
  );
}

/** The monotonic times of the last head mean nothing to this one, so what was under way gets its whole time again. */
export function climbAfterRestart(climb: Climb, now: number, patienceMs: number): Climb {
  const rung = runningRung(climb);
  if (!rung) return { attempts: climb.attempts };
  const performed = climb.running?.performed;
  const timeMs = performed && rung.step.deadline === undefined ? patienceMs : deadlineOf(rung.step);
  return { attempts: climb.attempts, running: { ...climb.running, begunAt: now, deadline: now + timeMs } };
}

export function describeAttempts({ attempts }: Climb): string {
  const made = attempts.filter(({ skipped }) => !skipped);
  const last = made.at(-1);
  if (!last) return `no step could be tried: ${attempts.at(-1)?.note}`;
  const names = new Set(made.map(({ step }) => stepName(step)));
  return `tried ${[...names].join(", ")}; the last: ${last.note ?? "the fault came back"}`;
}

function noted({ attempts }: Climb, note: string): Attempt[] {
  return attempts.map((attempt, index) => (index === attempts.length - 1 ? { ...attempt, note } : attempt));
}

// Performs what the head asks of this machine, within what the machine's own settings allow.

import { type Clock, DeadlineError, withDeadline } from "../../base/clock.ts";
import { describeFailure } from "../../base/command.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { EffectorCall } from "../../contracts/plugin-protocol.ts";
import { whyUnfit } from "../../contracts/step-fit.ts";
import type { CheckSubject, Culprits, ProcessId, RepairableCheck, StepSite } from "../../contracts/step-site.ts";
import { CLEAR_JOBS, type StepRequest, stepName } from "../../contracts/steps.ts";
import { Attempt, needRoot, worked } from "./attempt.ts";
import { cleanUp, clearJobs } from "./clean-up.ts";
import { mount, remount } from "./mounts.ts";
import { endProcesses, renice } from "./processes.ts";
import { controlService } from "./services.ts";
import type { StepSettings } from "./settings.ts";
import { parentsOf, targetsAmong } from "./targets.ts";

export interface PerformerOptions {
  readonly site: () => Promise<StepSite>;
  readonly settings: () => StepSettings;
  /** Calls the external effector of that name. */
  readonly callPlugin: (name: string, call: EffectorCall) => Promise<unknown>;
  readonly clock: Clock;
  readonly log: Log;
}

type Order = StepRequest & {
  readonly command: string | undefined;
  readonly clears: boolean /** What the check says now. */;
  readonly message?: string;
};

const CLEAR_JOBS_MS = 25_000;
// Time for the answer to leave the machine.
const STOP_DELAY_MS = 1000;
const STOP_COMMAND_MS = 600_000;
// A program that runs into the deadline is killed at it, and its own account of that is the better one.
const OVERTIME_MS = 200;
const MAX_ANSWER_LENGTH = 1000;

export class Performer {
  private outstanding: string | undefined;
  private readonly stuck = new Set<string>();

  constructor(private readonly options: PerformerOptions) {}

  async perform(request: StepRequest): Promise<string> {
    const { step, deadlineMs } = request;
    this.assertAllowed(step);
    const site = await this.options.site();
    const check = site.check(request.check);
    const order = orderFor(request, check);
    if (this.outstanding !== undefined) throw new DroverError(`another step is under way: ${this.outstanding}`);
    this.outstanding = `${stepName(request)} for ${request.check}`;
    try {
      return await this.attempt(this.outstanding, site, deadlineMs, async (attempt) => {
        const seen = check && (await lookWithin(check, attempt));
        if (seen?.status === "ok") return "nothing was done: the check passes now";
        const done = await this.act(
          { ...order, message: seen?.message },
          check?.subject ?? {},
          seen?.culprits ?? {},
          attempt,
        );
        check?.repaired(order.clears);
        return done;
      });
    } finally {
      this.outstanding = undefined;
      check?.hurry(deadlineMs);
    }
  }

  async clearJobs(jobs: readonly string[]): Promise<string> {
    this.assertAllowed(CLEAR_JOBS.name);
    const site = await this.options.site();
    return this.attempt(CLEAR_JOBS.name, site, CLEAR_JOBS_MS, (attempt) => clearJobs(jobs, attempt));
  }

  /** Waits for no other step: the room may be overheating. */
  async stopMachine(how: "reboot" | "shutdown"): Promise<null> {
    const { clock, log, settings } = this.options;
    this.assertAllowed(how);
    const argv = settings()[how];
    if (argv === undefined) {
      throw new DroverError(`this node has no command for that; set agent.${how} in its own drover.yaml`);
    }
    const site = await this.options.site();
    await site.program(argv[0] ?? "");
    log.warn(`the head asks for a ${how}: running ${argv.join(" ")}`);
    clock.after(STOP_DELAY_MS, () => {
      const attempt = new Attempt(site, clock, STOP_COMMAND_MS, this.stuck);
      attempt.run(argv).catch((error: unknown) => log.error(`the ${how} failed: ${messageOf(error)}`));
    });
    return null;
  }

  private assertAllowed(name: string): void {
    if (!this.options.settings().refuse_steps?.some((refused) => refused === "all" || refused === name)) return;
    throw new DroverError(`this machine refuses ${name}; see agent.refuse_steps in its own drover.yaml`);
  }

  private async attempt(
    label: string,
    site: StepSite,
    deadlineMs: number,
    work: (attempt: Attempt) => Promise<string>,
  ): Promise<string> {
    const { clock, log } = this.options;
    try {
      const attempt = new Attempt(site, clock, deadlineMs, this.stuck);
      const done = oneLine(await withDeadline(clock, deadlineMs + OVERTIME_MS, work(attempt)), MAX_ANSWER_LENGTH);
      log.info(`${label}: ${done}`);
      return done;
    } catch (error) {
      const late = error instanceof DeadlineError;
      const cause = late ? `not finished within ${formatDuration(deadlineMs)}` : oneLine(messageOf(error));
      log.warn(`${label} failed: ${cause}`);
      throw new DroverError(cause, { cause: error });
    }
  }

  private async act(order: Order, subject: CheckSubject, culprits: Culprits, attempt: Attempt): Promise<string> {
    const service = order.service ?? subject.service ?? "";
    const processes = (): readonly ProcessId[] => blamed(culprits.processes, "process");
    switch (order.step) {
      case "clean-up":
        return cleanUp(this.options.settings().clean_up ?? {}, subject, attempt);
      case "kill-process":
        return endProcesses(await targetsAmong(processes(), subject, attempt), attempt);
      case "kill-parent":
        return endProcesses(await targetsAmong(parentsOf(processes()), subject, attempt), attempt);
      case "renice-process":
        return renice(await targetsAmong(processes(), subject, attempt), order.options);
      case "restart-service":
        return controlService("restart", service, attempt);
      case "start-service":
        return controlService("start", service, attempt);
      case "stop-service":
        return controlService("stop", service, attempt);
      case "mount":
      case "remount": {
        const targets = subject.mount
          ? [subject.mount]
          : blamed(culprits.mounts, "mount").map((path) => ({ path, mayBeAbsent: true }));
        const mend = order.step === "mount" ? mount : remount;
        const done: string[] = [];
        for (const target of targets) done.push(await mend({ ...target, options: order.options }, attempt));
        return done.join("; ");
      }
      case "reset-gpu":
        return resetGpus(blamed(culprits.gpus, "GPU"), attempt);
      case "plugin": {
        const { check, message = "", options = null, plugin = "" } = order;
        const said = await this.options.callPlugin(plugin, {
          check,
          message,
          options,
          deadline: attempt.timeLeft() / 1000,
        });
        return typeof said === "string" && said !== "" ? said : "done";
      }
      case "run-command":
        return runLine(order.command ?? "", attempt);
    }
  }
}

/** A command is never taken from a request. A check that the head makes from outside has no copy here. */
function orderFor(request: StepRequest, check: RepairableCheck | undefined): Order {
  const atRung = check?.ladder[request.rung];
  const { command, clears = false } = atRung?.step === request.step ? atRung : {};
  if (request.step === "run-command" && command === undefined) {
    throw new DroverError(`this machine's copy of ${request.check} has no run-command as step ${request.rung + 1}`);
  }
  const order = { ...request, command, clears };
  const unfit = whyUnfit(order, check?.subject ?? {});
  if (unfit === undefined) return order;
  throw new DroverError(check ? unfit : `this machine has no check called ${request.check}`);
}

/** A check that hangs must leave time for the step. */
function lookWithin(
  check: RepairableCheck,
  attempt: Attempt,
): Promise<Awaited<ReturnType<RepairableCheck["look"]>> | undefined> {
  return withDeadline(attempt.clock, attempt.timeLeft() / 2, check.look()).catch((error: unknown) => {
    if (error instanceof DeadlineError) return undefined;
    throw error;
  });
}

function blamed<Culprit>(culprits: readonly Culprit[] | undefined, noun: string): readonly Culprit[] {
  if (!culprits?.length) throw new DroverError(`the check names no ${noun} now`);
  return culprits;
}

async function resetGpus(addresses: readonly string[], attempt: Attempt): Promise<string> {
  needRoot("reset a GPU");
  // In one call, since GPUs that NVLink joins may have to be reset together.
  await attempt.run(["nvidia-smi", "--gpu-reset", "-i", addresses.join(",")]);
  attempt.site.forgetGpus(addresses);
  return `reset the GPU at ${addresses.join(" and ")}`;
}

async function runLine(line: string, attempt: Attempt): Promise<string> {
  const label = `\`${oneLine(line, 100)}\``;
  const result = await attempt.site.runLine(line, attempt.timeLeft());
  if (!worked(result)) throw new DroverError(describeFailure(label, result));
  const said = oneLine(result.stdout, 300);
  return said === "" ? `ran ${label}` : `ran ${label}: ${said}`;
}

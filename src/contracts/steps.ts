// The steps of a repair ladder, as people type them and as a node is asked to perform one.

import * as z from "zod";
import { choice, count, duration, flag, text } from "../base/config-values.ts";

/** Performed on the machine that has the fault. */
export const LOCAL_STEPS = [
  "clean-up",
  "kill-process",
  "kill-parent",
  "renice-process",
  "restart-service",
  "start-service",
  "stop-service",
  "mount",
  "remount",
  "reset-gpu",
  "run-command",
  "plugin",
] as const;
export type LocalStep = (typeof LOCAL_STEPS)[number];

const HEAD_STEPS = ["reboot", "power-cycle", "hold"] as const;

/** `plugin:NAME` and `{ plugin: NAME }` stand for `{ step: plugin, plugin: NAME }`. */
function spellOut(input: unknown): unknown {
  if (typeof input === "object") return input !== null && "plugin" in input ? { step: "plugin", ...input } : input;
  const plugin = /^\s*plugin:(.*)$/is.exec(String(input))?.[1];
  return plugin === undefined ? { step: input } : { step: "plugin", plugin };
}

/** A step's name, alone or with its limits and what it acts on. */
export const repairStep = z.preprocess(
  spellOut,
  z.lazy(() =>
    z.strictObject({
      step: choice([...LOCAL_STEPS, ...HEAD_STEPS]),
      service: text.optional(),
      options: text.optional(),
      command: text.optional(),
      plugin: text.transform((name) => name.trim().toLowerCase()).optional(),
      /** Once it is done, the check forgets the faults that it remembers. */
      clears: flag.optional(),
      /** For the step to be performed and for the check to pass again. */
      deadline: duration.refine((ms) => ms >= 1000 && ms <= 86_400_000, "expected from 1s to 24h").optional(),
      tries: count.refine((tries) => tries >= 1 && tries <= 10, "expected from 1 to 10").optional(),
      /** What becomes of the jobs that run on the node. */
      jobs: choice(["wait", "ignore", "requeue", "cancel"]).optional(),
      /** How long they may go on before that. */
      grace: duration.optional(),
    }),
  ),
);
export type RepairStep = z.output<typeof repairStep>;

export function stepName({ step, plugin }: Pick<RepairStep, "step" | "plugin">): string {
  return step === "plugin" ? `plugin:${plugin}` : step;
}

const stepRequest = z.lazy(() =>
  z.object({
    check: z.string().max(128),
    /** The step's place in the check's `repair` list. A node finds the command of `run-command` by it. */
    rung: z.number(),
    step: z.enum(LOCAL_STEPS),
    service: z.string().max(256).optional(),
    options: z.string().max(1000).optional(),
    plugin: z.string().max(64).optional(),
    deadlineMs: z.number(),
  }),
);
export type StepRequest = z.infer<typeof stepRequest>;

/** Gives what was done, in words. Fails if the step did. */
export const PERFORM_STEP = { name: "perform-step", parameters: stepRequest, result: z.string().max(2000) };

/**
 * Ends what is left on the node of these jobs, which the batch system has ended. Gives what was done, in words.
 * Each is given by its `idOnNodes`, where it has one.
 */
export const CLEAR_JOBS = {
  name: "clear-jobs",
  parameters: z.object({ jobs: z.array(z.string().max(128)).max(1000) }),
  result: z.string().max(2000),
};

/** Runs the command that the node's own configuration gives for this. Fails where it gives none. */
export const STOP_MACHINE = {
  name: "stop-machine",
  parameters: z.object({ how: z.enum(["reboot", "shutdown"]) }),
  result: z.null(),
};

// The keys under `agent` by which a machine limits what is done to it. They are read from its own drover.yaml.

import { resolve } from "node:path";
import * as z from "zod";
import { choice, count, listOf, parsedValue, text, whenGiven } from "../../base/config-values.ts";
import { CLEAR_JOBS, LOCAL_STEPS } from "../../contracts/steps.ts";

const NO_SCRATCH = /^\/(home|root|etc|usr|var|opt|srv|dev|run)?$/;
const SHELL_SYNTAX = /[;&|<>"'`$]/;
const YES_OR_NO = /^(true|false|yes|no|on|off)$/i;

function commandWords(): z.ZodType<string[]> {
  const split = (input: unknown, context: z.RefinementCtx): unknown => {
    if (typeof input !== "string") return input;
    if (SHELL_SYNTAX.test(input)) context.addIssue("no shell reads this; give a list, such as [sh, -c, LINE]");
    return input.trim().split(/\s+/);
  };
  // `shutdown: true` would run the program of that name, and stop nothing.
  const isCommand = ([program = ""]: string[]): boolean => /^\S+$/.test(program) && !YES_OR_NO.test(program);
  return z
    .preprocess(split, listOf(text))
    .refine(isCommand, "expected a program and its arguments, such as [systemctl, reboot]");
}

function cleanUp() {
  const folder = parsedValue("an absolute path such as /tmp", (typed) => {
    if (!/^\/[^\0]{0,4095}$/.test(typed)) return undefined;
    if (/[*?,]/.test(typed)) throw new Error(`${typed} would be taken for one folder's name; list each folder`);
    if (NO_SCRATCH.test(resolve(typed))) throw new Error(`${typed} is no folder for temporary files`);
    return resolve(typed);
  });
  const user = parsedValue("a user's name or uid, or a list such as [ann, bob]", (typed) =>
    /^[^\s,]+$/.test(typed) ? typed : undefined,
  );
  return z.strictObject({
    folders: listOf(folder).optional(),
    keep_users: listOf(user).optional(),
    max_system_uid: count.optional(),
  });
}

export const STEP_KEYS = {
  refuse_steps: whenGiven(() => listOf(choice(["all", ...LOCAL_STEPS, CLEAR_JOBS.name]))),
  clean_up: whenGiven(cleanUp),
  reboot: whenGiven(commandWords),
  shutdown: whenGiven(commandWords),
};
export type StepSettings = z.output<z.ZodObject<typeof STEP_KEYS>>;

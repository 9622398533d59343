// The keys under `agent` by which a machine limits what is done to it. They are read from its own drover.yaml.

import { resolve } from "node:path";
import * as z from "zod";
import { choice, count, listOf, parsedValue, text, whenGiven } from "../../base/config-values.ts";
import { CLEAR_JOBS, LOCAL_STEPS } from "../../contracts/steps.ts";

const NO_SCRATCH = /^\/(home|root|etc|usr|var|opt|srv|dev|run)?$/;

function commandWords(): z.ZodType<string[]> {
  const words = z.preprocess((input) => (typeof input === "string" ? input.trim().split(/\s+/) : input), listOf(text));
  return words.refine(([program]) => Boolean(program), "expected a command, such as [systemctl, reboot]");
}

function cleanUp() {
  const folder = parsedValue("an absolute path such as /tmp", (typed) => {
    if (!/^\/[^\0]{0,4095}$/.test(typed)) return undefined;
    if (NO_SCRATCH.test(resolve(typed))) throw new Error(`${typed} is no folder for temporary files`);
    return resolve(typed);
  });
  return z.strictObject({
    folders: listOf(folder).optional(),
    keep_users: listOf(text).optional(),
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

// The keys of a site's entry that say how jobs are run there (docs/site-habits.md).

import * as z from "zod";
import { choice, listOf, parsedValue, text } from "../base/config-values.ts";
import { messageOf } from "../base/errors.ts";
import { shellWords } from "../base/shell-words.ts";
import { addedOptions, optionWord } from "./sbatch-options.ts";

export interface SiteHabits {
  /** Bash, run in a login shell before each job. */
  readonly setup?: readonly string[];
  readonly account?: string;
  readonly qos?: string;
  /** The queues for jobs that name none. */
  readonly partition?: readonly string[];
  /** Starts MPI's ranks, such as `[srun, --mpi=pmix]`. */
  readonly launcher?: readonly string[];
  /** One word each. */
  readonly sbatch_options?: readonly string[];
  /** For `apptainer exec`. */
  readonly image_options?: readonly string[];
  /** queue: an interactive job is submitted like any other, and taken back unless it starts soon. */
  readonly interactive_start?: "allocate" | "queue";
}

export const HABIT_KEYS = [
  "setup",
  "account",
  "qos",
  "partition",
  "launcher",
  "sbatch_options",
  "image_options",
  "interactive_start",
] as const satisfies readonly (keyof SiteHabits)[];

/** Undefined for a site that has none. */
export function habitsOf(site: SiteHabits): SiteHabits | undefined {
  const given = HABIT_KEYS.filter((key) => site[key] !== undefined);
  return given.length === 0 ? undefined : Object.fromEntries(given.map((key) => [key, site[key]]));
}

export function habitKeys() {
  const name = parsedValue("one word of letters, digits and _ . @ + -", (typed) =>
    /^\w[\w.@+-]{0,127}$/.test(typed) ? typed : undefined,
  );
  const line = text.refine((typed) => !typed.includes("\0"), "expected text without NUL");
  const names = z.preprocess((input) => (typeof input === "string" ? input.split(/\s*,\s*/) : input), listOf(name));
  const words = z.preprocess((input) => (typeof input === "string" ? wordsOf(input) : input), listOf(line));
  return {
    setup: listOf(line).optional(),
    account: name.optional(),
    qos: name.optional(),
    partition: names.refine((list) => list.length > 0, "expected a partition's name").optional(),
    launcher: words.refine(isCommand, "expected a command, such as [srun, --mpi=pmix]").optional(),
    sbatch_options: listOf(line).transform(checkedOptions).optional(),
    image_options: words.optional(),
    interactive_start: choice(["allocate", "queue"]).optional(),
  };
}

function wordsOf(line: string): string[] {
  return shellWords(line, new Map()) ?? line.trim().split(/\s+/);
}

function isCommand([program = ""]: readonly string[]): boolean {
  return /^[^\s-]/.test(program) && !/\s-/.test(program);
}

function checkedOptions(entries: readonly string[], context: z.RefinementCtx): string[] {
  try {
    const words = entries.flatMap((entry) => (/^--[\w-]+=(?!.*\s-)[^"']*$/.test(entry) ? [entry] : wordsOf(entry)));
    return addedOptions(words).map(optionWord);
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error) });
    return z.NEVER;
  }
}

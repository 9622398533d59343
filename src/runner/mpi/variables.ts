// Reads the values of mpi-start's variables. To a shell script, an empty variable is one that is not set.

import { InputError } from "../../base/errors.ts";
import { shellQuote, shellWords } from "../../base/shell-words.ts";
import { oneLine } from "../../base/text.ts";
import type { Environment } from "./request.ts";

export const MAX_RANKS = 10_000_000;

export function textIn(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

/** Undefined if it says neither yes nor no. */
export function switchIn(env: Environment, name: string): boolean | undefined {
  const value = textIn(env, name) ?? "";
  if (/^(1|yes|true)$/i.test(value)) return true;
  return /^(0|no|false)$/i.test(value) ? false : undefined;
}

export function countIn(env: Environment, name: string): number | undefined {
  const value = textIn(env, name);
  return value === undefined ? undefined : parseCount(value, name);
}

export function parseCount(text: string, place: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_RANKS) return Number(text);
  throw new InputError(`${place}: expected a number from 1 to ${MAX_RANKS}, not "${oneLine(text, 40)}"`);
}

/** Split as a shell would split it, with quotes and variables, but without running one. */
export function wordsIn(env: Environment, name: string): string[] {
  const value = textIn(env, name);
  if (value === undefined) return [];
  const variables = Object.entries(env).map(([key, text]) => [key, text ?? ""] as const);
  const words = shellWords(value.replace(/[\r\n]+/g, " "), new Map(variables));
  if (words !== undefined) return words;
  throw new InputError(
    `${name}: "${oneLine(value, 80)}" needs a shell, or has an open quote or a variable that is not set; ` +
      "redirect with -i, -o and -e, and put pipes in a script",
  );
}

/** The reverse of `wordsIn`. Plain words stay plain, since hooks use these variables unquoted. */
export function joinWords(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : shellQuote(word))).join(" ");
}

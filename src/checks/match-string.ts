// Match strings, as NHC has them: a glob, a /regular expression/ or a {host range}, each negated by a leading "!".

import { createContext, Script } from "node:vm";
import type * as z from "zod";
import { parsedValue } from "../base/config-values.ts";
import { codeOf, DroverError, InputError } from "../base/errors.ts";
import { expandHostlist } from "../base/hostlist.ts";
import { oneLine } from "../base/text.ts";
import { translateGlob, translateRegex } from "./posix-patterns.ts";

export interface Match {
  readonly typed: string;
  readonly negated: boolean;
  /** Whether the text fits the pattern after the "!". Call it, and `matches`, within `bounded`. */
  fits(text: string): boolean;
}

const MAX_LENGTH = 4096;
const DEADLINE_MS = 1000;

export const matchString: z.ZodType<Match> = parsedValue("a glob, a /regular expression/ or a {range}", parseMatch);

export function parseMatch(typed: string): Match {
  if (typed.length > MAX_LENGTH) throw new InputError(`a pattern is longer than the limit of ${MAX_LENGTH} characters`);
  const negated = typed.startsWith("!");
  const body = negated ? typed.slice(1) : typed;
  if (isRange(body)) {
    const names = new Set(expandHostlist(rangeAsHostlist(body)));
    return { typed, negated, fits: (text) => names.has(text) };
  }
  try {
    const pattern = new RegExp(regexSource(body));
    return { typed, negated, fits: (text) => pattern.test(text) };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new InputError(`${oneLine(typed, 80)} is not a valid pattern: ${error.message.replace(/.*: /s, "")}`);
  }
}

export function matches(match: Match, text: string): boolean {
  return match.fits(text) !== match.negated;
}

export function isRange(body: string): boolean {
  return /^\{.*\}$/s.test(body);
}

/** A glob or /regular expression/ in JavaScript's syntax. */
export function regexSource(body: string): string {
  return /^\/.*\/$/s.test(body) ? translateRegex(body.slice(1, -1)) : translateGlob(body);
}

/** Bounds may be in either order, and `n[1-10]` covers both n5, as in Slurm, and n05, as in NHC. */
export function rangeAsHostlist(range: string): string {
  return range.slice(1, -1).replace(/\[(\d+)-(\d+)\]/g, (_, first: string, second: string) => {
    const [low, high] = Number(first) <= Number(second) ? [first, second] : [second, first];
    const width = Math.max(low.length, high.length);
    const padded = `${low.padStart(width, "0")}-${high.padStart(width, "0")}`;
    return low.length < high.length ? `[${low}-${high},${padded}]` : `[${padded}]`;
  });
}

/** Some line must fit each pattern, and no line a negated one. Gives the first complaint, which quotes no line. */
export function complaintAboutLines(patterns: readonly Match[], lines: readonly string[]): string | undefined {
  return bounded(() => {
    for (const { typed, negated, fits } of patterns) {
      const at = lines.findIndex((line) => fits(line));
      if (negated && at >= 0) return `has a forbidden line: line ${at + 1} matches ${typed.slice(1)}`;
      if (!negated && at < 0) return `has no line that matches ${typed}`;
    }
    return undefined;
  });
}

let sandbox: { readonly script: Script; readonly context: { work?: () => unknown } } | undefined;

/** A pattern such as (a+)+b can backtrack for years, and only a script's timeout interrupts it. */
export function bounded<T>(work: () => T): T {
  sandbox ??= { script: new Script("work()"), context: createContext({}) };
  sandbox.context.work = work;
  try {
    return sandbox.script.runInContext(sandbox.context, { timeout: DEADLINE_MS });
  } catch (error) {
    // The timeout's error belongs to the other context, so it is no instance of this one's Error.
    if ((codeOf(error) ?? Object(error).code) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new DroverError("matching took more than 1s; simplify the pattern");
  } finally {
    sandbox.context.work = undefined;
  }
}

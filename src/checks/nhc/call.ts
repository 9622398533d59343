// One call of a built-in NHC check: what its translation is given, and NHC's ways of writing options and amounts.

import { InputError } from "../../base/errors.ts";
import { bashInteger } from "../../base/shell-arithmetic.ts";

export interface Call {
  readonly words: readonly string[];
  /** Those that earlier lines set, and whose value is the same on every node that this line is for. */
  readonly variables: ReadonlyMap<string, string>;
  /** Says how Drover's check differs from NHC's. */
  warn(message: string): void;
}

/** An entry of `checks:`. Its id is only a proposal, and keys that are undefined are left out. */
export interface Entry {
  readonly id: string;
  readonly check: string;
  readonly [key: string]: unknown;
}

/** Throws InputError for a call that NHC would refuse too, or that cannot be expressed. */
export type Builtin = (call: Call) => Entry[];

export interface Options {
  readonly operands: readonly string[];
  has(letter: string): boolean;
  /** The last value given. */
  one(letter: string): string | undefined;
  all(letter: string): string[];
}

/** As getopts does it: a letter before a colon takes a value, and options end at the first operand. */
export function parseOptions(words: readonly string[], letters: string): Options {
  const given: (readonly [string, string])[] = [];
  const rest = [...words];
  while (/^-./s.test(rest[0] ?? "")) {
    let cluster = (rest.shift() ?? "").slice(1);
    if (cluster === "-") break;
    while (cluster !== "") {
      const letter = cluster.charAt(0);
      if (letter === ":" || !letters.includes(letter)) throw new InputError(`there is no option -${letter}`);
      const takesValue = letters.includes(`${letter}:`);
      const value = takesValue ? cluster.slice(1) || rest.shift() : "";
      if (value === undefined) throw new InputError(`the option -${letter} needs a value`);
      given.push([letter, value]);
      cluster = takesValue ? "" : cluster.slice(1);
    }
  }
  const all = (letter: string): string[] => given.filter(([name]) => name === letter).map(([, value]) => value);
  return {
    operands: rest,
    all,
    has: (letter) => all(letter).length > 0,
    one: (letter) => all(letter).at(-1) || undefined,
  };
}

export function required(word: string | undefined, what: string): string {
  if (!word) throw new InputError(`${what} is missing`);
  return word;
}

export function integer(word: string | undefined): number | undefined {
  if (!word) return undefined;
  const value = bashInteger(word);
  if (Number.isNaN(value)) throw new InputError(`expected a whole number, not "${word}"`);
  return value;
}

/** To NHC, a bare number is in KiB. */
export function size(word: string | undefined): string | undefined {
  if (!word) return undefined;
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([kmgtpe]?)b?$/i.exec(word) ?? [];
  if (amount === undefined) throw new InputError(`expected a size such as 512MB, not "${word}"`);
  return `${amount}${(unit || "k").toUpperCase()}`;
}

export function sizeOrShare(word: string | undefined): string | undefined {
  return word?.endsWith("%") ? word : size(word);
}

/** In powers of 1000. */
export function quantity(word: string | undefined): number | undefined {
  if (!word) return undefined;
  const [, amount, unit = ""] = /^(\d+)([kmgtpe]?)$/i.exec(word) ?? [];
  if (amount === undefined) throw new InputError(`expected a count such as 10k, not "${word}"`);
  return Math.min(Number(amount) * 1000 ** ["", ..."kmgtpe"].indexOf(unit.toLowerCase()), 1e15 - 1);
}

export function seconds(word: string | undefined): string | undefined {
  return word ? `${integer(word)}s` : undefined;
}

export function pathLabel(path: string): string {
  return path === "/" ? "root" : path;
}

/** As one would type it: nothing, a value or a list. */
export function few<T>(items: readonly T[]): T | readonly T[] | undefined {
  return items.length > 1 ? items : items[0];
}

/** For a step that only prepares the next, which follows once the deadline has passed. */
export const BRIEFLY = { deadline: "30s", tries: 1 };

export function commandSteps(command: string | undefined): object[] {
  return command === undefined ? [] : [{ step: "run-command", command }];
}

/** The keys for `-0`, with which NHC only logs a failure, and for side effects, for which it waits for no job. */
export function consequences(nonFatal: boolean, steps: readonly (string | object)[]): Record<string, unknown> {
  const repair = steps.map((step) => ({ ...(typeof step === "string" ? { step } : step), jobs: "ignore" }));
  return { severity: nonFatal ? "warning" : undefined, repair: repair.length > 0 ? repair : undefined };
}

// The shape of a built-in function. It gets its arguments evaluated, and only ever as many as it allows.

import { ERROR, type Evaluation, type Value } from "../values.ts";

type Call = (args: readonly Value[], evaluation: Evaluation) => Value;

export interface Builtin {
  readonly least: number;
  readonly most: number;
  readonly call: Call;
}

export type Builtins = Readonly<Record<string, Builtin>>;

export const ANY = Number.POSITIVE_INFINITY;

export function takes(least: number, most: number, call: Call): Builtin {
  return { least, most, call };
}

/** A function whose answer is the first error or undefined among its arguments, if there is one. */
export function strict(least: number, most: number, call: Call): Builtin {
  return takes(least, most, (args, evaluation) => {
    for (const arg of args) {
      if (arg === undefined || arg === ERROR) return arg;
    }
    return call(args, evaluation);
  });
}

/** A function whose answer is undefined if any argument is, whatever the others are. */
export function undefinedFirst(least: number, most: number, call: Call): Builtin {
  return takes(least, most, (args, evaluation) => {
    if (args.includes(undefined)) return undefined;
    return args.includes(ERROR) ? ERROR : call(args, evaluation);
  });
}

export function allStrings(values: readonly Value[]): values is readonly string[] {
  return values.every((value) => typeof value === "string");
}

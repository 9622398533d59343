// The built-in functions by name. The table is made at the first call, so that loading the language costs little.

import { argumentFunctions } from "./arguments.ts";
import type { Builtin } from "./builtin.ts";
import { listFunctions } from "./lists.ts";
import { numberFunctions } from "./numbers.ts";
import { patternFunctions } from "./patterns.ts";
import { stringListFunctions } from "./string-lists.ts";
import { stringFunctions } from "./strings.ts";
import { timeFunctions } from "./times.ts";

const GROUPS = [
  numberFunctions,
  listFunctions,
  stringFunctions,
  stringListFunctions,
  patternFunctions,
  timeFunctions,
  argumentFunctions,
];

let table: ReadonlyMap<string, Builtin> | undefined;

/** `key` is the name in lower case. */
export function builtinNamed(key: string): Builtin | undefined {
  table ??= new Map(
    GROUPS.flatMap((group) => Object.entries(group())).map(([name, builtin]) => [name.toLowerCase(), builtin]),
  );
  return table.get(key);
}

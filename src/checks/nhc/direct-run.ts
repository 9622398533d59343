// NHC's checks as definitions, for `drover check` to run without importing them.

import { totalmem } from "node:os";
import { InputError } from "../../base/errors.ts";
import { unknown } from "../check-kind.ts";
import { type CheckDefinition, checkList } from "../definitions.ts";
import { BUILTINS } from "./builtins/index.ts";
import { translateFile, warningsOf } from "./translate.ts";

/** A line that cannot be carried over is a check that is always unknown. */
export function definitionsOfFile(
  path: string,
  scripts: string | undefined,
): { definitions: CheckDefinition[]; warnings: string[] } {
  const lines = translateFile(path, scripts);
  const definitions = lines.flatMap(({ line, entries, refused }) => {
    if (refused === undefined) return checkList.parse(entries);
    const verdict = unknown(`${path}:${line.number}: not checked: ${refused.cause}`);
    // Only the common keys of this entry count.
    const standIn = checkList.parse([{ id: `line.${line.number}`, check: "command", nhc: ":", ...refused.target }]);
    return standIn.map((definition) => ({ ...definition, logic: { start: () => () => verdict } }));
  });
  return { definitions, warnings: warningsOf(path, lines) };
}

/** One built-in check that a line of shell has called. Its settings come from the environment. */
export function definitionsOfCall([name = "", ...words]: readonly string[]): CheckDefinition[] {
  const builtin = BUILTINS.get(name);
  if (builtin === undefined) throw new InputError(`NHC has no built-in check "${name}"`);
  const variables = new Map(Object.entries(process.env).map(([key, value = ""]) => [key, value]));
  variables.set("HW_RAM_TOTAL", `${totalmem() / 1024}`);
  const entries = builtin({ words, variables, warn: () => {} }).map((entry, index) => {
    const given = Object.entries(entry).filter(([, value]) => value !== undefined);
    return { ...Object.fromEntries(given), id: index === 0 ? name : `${name}-${index + 1}` };
  });
  const parsed = checkList.safeParse(entries);
  if (!parsed.success) throw new InputError(`${name}: ${parsed.error.issues[0]?.message}`);
  return parsed.data;
}

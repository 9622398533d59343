// Command lines and environments in HTCondor's quoting: words are parted by white space, single quotes group them,
// and inside quotes a doubled quote stands for one.

import { ERROR, isList, type Value } from "../values.ts";
import { ANY, allStrings, type Builtins, strict, takes } from "./builtin.ts";

/** Undefined if a quote is never closed. */
function wordsOf(text: string): string[] | undefined {
  if (text.split("'").length % 2 === 0) return undefined;
  const unquote = (_: string, inside: string): string => inside.replaceAll("''", "'");
  return (text.match(/(?:[^\s']+|'[^']*')+/g) ?? []).map((word) => word.replace(/'((?:[^']|'')*)'/g, unquote));
}

function lineOf(words: readonly string[]): string {
  const quote = (run: string): string => `'${run.replaceAll("'", "''")}'`;
  return words.map((word) => (word === "" ? "''" : word.replace(/[\s']+/g, quote))).join(" ");
}

/** Of two settings of one variable, the later wins. */
function environmentOf(settings: readonly (string | undefined)[]): Value {
  const variables = new Map<string, string>();
  for (const setting of settings) {
    if (setting === undefined || setting.indexOf("=") < 1) return ERROR;
    variables.set(setting.slice(0, setting.indexOf("=")), setting);
  }
  return lineOf([...variables.values()]);
}

export const argumentFunctions = (): Builtins => ({
  argsToList: takes(1, 1, ([text]) => (typeof text === "string" ? (wordsOf(text) ?? ERROR) : ERROR)),
  listToArgs: takes(1, 1, ([list]) => (isList(list) && allStrings(list) ? lineOf(list) : ERROR)),
  envV1ToV2: strict(1, 1, ([text]) =>
    typeof text === "string" ? environmentOf(text.split(";").filter((setting) => setting !== "")) : ERROR,
  ),
  mergeEnvironment: takes(0, ANY, (args) => {
    const texts = args.filter((arg) => arg !== undefined);
    return allStrings(texts) ? environmentOf(texts.flatMap(wordsOf)) : ERROR;
  }),
});

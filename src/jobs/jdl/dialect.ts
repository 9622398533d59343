// Tells DIRAC's dialect from gLite's by the marks that each leaves in a file.

import type { Definition } from "../../classad/syntax.ts";
import { familyOf } from "./attributes.ts";
import { DEFINED, type Prepared } from "./prepare.ts";
import type { Findings, Source } from "./source.ts";

export const DIALECTS = ["glite", "dirac"] as const;
export type Dialect = (typeof DIALECTS)[number];

export const DIRAC_PLACEHOLDER = /%(?:[sn]|\([\w.]+\)s)/;

/** A definition whose value starts with something unquoted. */
const UNQUOTED = /(?<![\w.])(\w+)\s*=[\s{]*([\w/%$.*-]+\(?)/g;
const TAKES_TEXT = /^(executable|std(output|error)|jobname|(in|out)putsandbox)$/;

/** Undefined where the file has no mark of either. */
export function recogniseDialect({ text, skeleton }: Prepared): Dialect | undefined {
  const names = new Set(Array.from(skeleton.matchAll(DEFINED), ([, name = ""]) => name.toLowerCase()));
  if (names.has("nodes") || text.includes("_PARAM_")) return "glite";
  if ([...names].some((name) => /^parameter(factor$|\w*\.)/.test(name))) return "dirac";

  const marks = [...names].map(familyOf);
  for (const [, name = "", value = ""] of skeleton.toLowerCase().matchAll(UNQUOTED)) {
    const isExpression = (value !== name && names.has(value)) || /^(root|self)\.|\w\($/.test(value);
    if (isExpression) marks.push("glite");
    else if (TAKES_TEXT.test(name)) marks.push("dirac");
  }
  const count = (dialect: Dialect): number => marks.filter((mark) => mark === dialect).length;
  const isParametric = /\bjobtype\s*=[\s{]*"parametric"/i.test(text);
  const hasPlaceholder = names.has("parameters") && DIRAC_PLACEHOLDER.test(text);
  // A gLite sweep may have %s for printf or date, but then nothing else of DIRAC's.
  if (hasPlaceholder && (!isParametric || count("dirac") > 0)) return "dirac";
  if (isParametric) return "glite";
  if (count("dirac") > count("glite")) return "dirac";
  return count("glite") > 0 ? "glite" : undefined;
}

/** Where the dialect was only recognised, text that gLite would evaluate may not be meant as text. */
export function doubtUnquoted(source: Source, definitions: readonly Definition[], findings: Findings): void {
  const names = new Set(definitions.map(({ name }) => name.toLowerCase()));
  for (const { name, value } of definitions) {
    const first = /^\w+(?![\w./-])/.exec(source.text.slice(value.start, value.end))?.[0].toLowerCase() ?? "";
    if (!names.has(first) || first === name.toLowerCase() || /^(requirements|rank)$/i.test(name)) continue;
    const advice = "to refer to another attribute, give --dialect glite";
    findings.warnings.add({ source, offset: value.start }, `${name} is read as text, as DIRAC does; ${advice}`);
  }
}

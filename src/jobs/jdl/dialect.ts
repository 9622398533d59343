// Tells DIRAC's dialect from gLite's by the marks that each leaves in a file.

import { familyOf } from "./attributes.ts";
import type { Prepared } from "./prepare.ts";

export const DIALECTS = ["glite", "dirac"] as const;
export type Dialect = (typeof DIALECTS)[number];

const DEFINED = /(?<![\w.])([A-Za-z_][\w.]*)\s*=(?![=?!])/g;
const UNQUOTED = /\b(?:executable|std(?:output|error)|jobname|(?:in|out)putsandbox)\s*=[\s{]*([\w/%$.*-]+)\s*[;,}]/gi;

/** Undefined where the file has no mark of either. */
export function recogniseDialect({ text, skeleton }: Prepared): Dialect | undefined {
  const names = new Set(Array.from(skeleton.matchAll(DEFINED), ([, name = ""]) => name.toLowerCase()));
  if (names.has("nodes") || text.includes("_PARAM_")) return "glite";
  const hasPlaceholder = names.has("parameters") && /%(?:[sn]|\(\w+\)s)/.test(text);
  if (hasPlaceholder || [...names].some((name) => /^parameter(factor$|\w*\.)/.test(name))) return "dirac";
  if (/\bjobtype\s*=[\s{]*"parametric"/i.test(text)) return "glite";

  const marks = [...names].map(familyOf);
  for (const [, value = ""] of skeleton.matchAll(UNQUOTED)) {
    const isReference = names.has(value.toLowerCase()) || /^(root|self|my)\./i.test(value);
    if (!isReference) marks.push("dirac");
  }
  const count = (dialect: Dialect): number => marks.filter((mark) => mark === dialect).length;
  if (count("dirac") > count("glite")) return "dirac";
  return count("glite") > 0 ? "glite" : undefined;
}

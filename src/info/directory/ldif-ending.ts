// Whether a file of GLUE is whole. LDIF has no mark at its end, and editors too leave out the last line end. So a file
// without one counts only if its last line is of the kind that closes an entry, and can be seen to be whole.

import { InputError } from "../../base/errors.ts";
import { parseDn } from "../ldif/dn.ts";
import { type Entry, hasClass, valuesOf } from "../ldif/entry.ts";
import { type Line, unfoldedLines } from "../ldif/lines.ts";

export interface LdifFile {
  readonly path: string;
  /** With \n line ends. */
  readonly text: string;
  readonly entries: readonly Entry[];
  /** Editors do not shorten a file unasked. */
  readonly hasShrunk: boolean;
}

const LAST_OF_GLUE1 = "GlueSchemaVersionMinor";
const SEARCH_TRAILER = /^(# num\w+: \d+|result: 0 Success)$/i;

export function refuseIfCut(file: LdifFile): void {
  const { path, text, entries } = file;
  const body = text.trimEnd();
  const after = text.slice(body.length);
  if (body === "" || /\n.*\n/.test(after)) return;
  const lines = body.split("\n");
  const cut = (cause: string): InputError =>
    new InputError(`${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: the file seems cut short; ${cause}`);
  const last = lastLineOf(lines, path);
  if (last && SEARCH_TRAILER.test(last.text)) return;
  if (!after.endsWith("\n") && (file.hasShrunk || !last || !closesEntry(last, entries))) {
    throw cut("if it is whole, end its last line");
  }
  if (stopsEarly(entries)) throw cut(`its last entry has no ${LAST_OF_GLUE1}; if it is whole, add a blank line`);
}

function lastLineOf(lines: readonly string[], path: string): Line | undefined {
  const start = lines.findLastIndex((line) => !line.startsWith(" "));
  const [last] = unfoldedLines(lines.slice(start).join("\n"), path);
  return last;
}

function closesEntry(line: Line, entries: readonly Entry[]): boolean {
  if (line.text.startsWith("#")) return false;
  const { name, value } = line.field();
  if (name.toLowerCase() === LAST_OF_GLUE1.toLowerCase()) return true;
  if (!/(Foreign|Chunk)Key$/i.test(name)) return false;
  // A key of storage may lead out of the file, and nothing is taken from it.
  if (/^GLUE2\w*Storage/i.test(name)) return true;
  const target = value.replace(/^Glue\w+ID=/i, "").toLowerCase();
  return entries.some(({ dn }) => parseDn(dn)[0]?.[0]?.value.toLowerCase() === target);
}

/** The schema requires that attribute, and the entry before shows that this file's writer knows it. */
function stopsEarly(entries: readonly Entry[]): boolean {
  const [before, last] = entries.slice(-2);
  const isVersioned = (entry: Entry): boolean => valuesOf(entry, LAST_OF_GLUE1).length > 0;
  return !!before && !!last && isVersioned(before) && hasClass(last, "GlueSchemaVersion") && !isVersioned(last);
}

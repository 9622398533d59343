// Clears a file of what JDL allows and ClassAds do not. Every character keeps its offset.

import { type Findings, fail, type Source } from "./source.ts";

export interface Prepared {
  readonly source: Source;
  /** Without comments, line breaks inside strings, or a comma that ends a list. */
  readonly text: string;
  /** The same with the inside of each string blanked, so that only the structure is left. */
  readonly skeleton: string;
  /** The first string that runs over a line's end: if the file does not parse there, its quote is the cause. */
  readonly longString: { readonly start: number; readonly end: number } | undefined;
}

/** In a skeleton: a name, the space after it, and the `=` that defines it. */
export const DEFINED = /(?<![\w.])([A-Za-z_][\w.]*)(\s*)=(?![=?!])/g;

// Within a word these marks belong to an unquoted URL or wildcard.
const OPENING = /"|(?<!\w)#|(?<![\w:/])\/\/|(?<![\w./*])\/\*|[\u201c\u201d\u201e]/g;
// Besides ClassAds' own: gLite's manuals have a backslash before each of the shell's operators.
const ESCAPED = /[abfnrtv0-7"'\\&|<>\n]/;

const blank = (text: string): string => " ".repeat(text.length);

export function prepare(source: Source, findings: Findings): Prepared {
  const typed = source.text;
  const binary = typed.indexOf("\0");
  if (binary >= 0) fail({ source, offset: binary }, "this is not a text file: it has a zero byte");
  let text = " ";
  let skeleton = " ";
  let longString: Prepared["longString"];
  for (let done = 1; done < typed.length; ) {
    OPENING.lastIndex = done;
    const opening = OPENING.exec(typed);
    const start = opening?.index ?? typed.length;
    text += typed.slice(done, start);
    skeleton += typed.slice(done, start);
    if (opening === null) break;
    const isString = opening[0] === '"';
    const end = isString ? endOfString(source, start, findings) : endOfComment(source, start, opening[0]);
    if (end === undefined) fail({ source, offset: longString?.start ?? start }, 'this " is not closed');
    const piece = typed.slice(start, end);
    if (isString && piece.includes("\n")) longString ??= { start, end };
    text += isString ? piece.replace(/\\?\n/g, blank) : blank(piece);
    skeleton += isString ? `"${blank(piece.slice(2))}"` : blank(piece);
    done = end;
  }
  return { source, longString, ...withoutLastCommas(text, skeleton) };
}

function endOfString(source: Source, start: number, findings: Findings): number | undefined {
  const { text } = source;
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === '"') return at + 1;
    if (text[at] !== "\\") continue;
    const next = text.charAt(++at);
    if (!ESCAPED.test(next)) {
      findings.warnings.add({ source, offset: at - 1 }, `\\${next} is read as ${next}; for a backslash, write \\\\`);
    }
  }
  return undefined;
}

function endOfComment(source: Source, offset: number, opening: string): number {
  const { text } = source;
  if (opening === "#" || opening === "//") {
    const end = text.indexOf("\n", offset);
    return end < 0 ? text.length : end;
  }
  if (opening !== "/*") fail({ source, offset }, `${opening} is a typographic quote; write "`);
  const close = text.indexOf("*/", offset + 2);
  return close < 0 ? fail({ source, offset }, "this comment is never closed") : close + 2;
}

function withoutLastCommas(text: string, skeleton: string): Pick<Prepared, "text" | "skeleton"> {
  const commas = new Set(Array.from(skeleton.matchAll(/,\s*\}/g), (match) => match.index));
  const clear = (comma: string, offset: number): string => (commas.has(offset) ? " " : comma);
  return { text: text.replace(/,/g, clear), skeleton: skeleton.replace(/,/g, clear) };
}

/** Refuses the file for a fault of syntax, blaming an open quote where that is what led to it. */
export function failSyntax({ source, longString }: Prepared, offset: number, cause: string): never {
  const afterQuote = longString !== undefined && offset >= longString.end;
  if (afterQuote && !source.text.slice(longString.end, offset).includes(";")) {
    fail({ source, offset: longString.start }, 'this " is not closed');
  }
  return fail({ source, offset: Math.min(offset, source.text.length) }, cause);
}

// gLite's, CREAM's and CrossBroker's syntax: a ClassAd whose brackets may be left out.

import { parseAd } from "../../classad/parser.ts";
import { ClassAdSyntaxError, childrenOf, type Definition, type Node } from "../../classad/syntax.ts";
import { failSyntax, type Prepared } from "./prepare.ts";

const NEXT_DEFINITION = /^[A-Za-z_][\w.]*\s*=(?![=?!])/;

export function parseGlite(prepared: Prepared): readonly Definition[] {
  const body = prepared.text.slice(1);
  const bracketed = body.trimStart().startsWith("[");
  const text = bracketed ? ` ${withoutLastSemicolon(body)}` : `[${body}\n]`;
  try {
    const ad = parseAd(text);
    checkCommas(prepared, ad);
    return ad.definitions;
  } catch (error) {
    if (!(error instanceof ClassAdSyntaxError)) throw error;
    return explain(prepared, offsetOf(text, error), error.cause, bracketed);
  }
}

function withoutLastSemicolon(text: string): string {
  const trimmed = text.trimEnd();
  return trimmed.endsWith(";") && trimmed.slice(0, -1).trimEnd().endsWith("]") ? trimmed.slice(0, -1) : text;
}

export function offsetOf(text: string, { line, column }: ClassAdSyntaxError): number {
  const above = text.split("\n", line - 1);
  return above.reduce((offset, each) => offset + each.length + 1, column - 1);
}

function explain(prepared: Prepared, offset: number, cause: string, bracketed: boolean): never {
  const { skeleton } = prepared;
  const previousEnd = skeleton.slice(0, offset).trimEnd().length;
  const rest = skeleton.slice(offset, offset + 200);
  if (cause.startsWith("expected `;`") && NEXT_DEFINITION.test(rest)) {
    failSyntax(prepared, previousEnd, `a ; is missing here, before ${rest.split(/[\s=]/)[0]}`);
  }
  if (!bracketed && cause.startsWith("expected nothing after") && skeleton[previousEnd - 1] === "]") {
    failSyntax(prepared, previousEnd - 1, "this ] closes nothing");
  }
  if (offset >= skeleton.trimEnd().length) {
    const unclosed = bracketed && cause.startsWith("expected an attribute name");
    const ending = cause.replace(/found .*/, "found the end of the file");
    failSyntax(prepared, previousEnd, unclosed ? "the closing ] is missing" : ending);
  }
  const opensValue = /=\s*\[$/.test(skeleton.slice(Math.max(0, previousEnd - 200), previousEnd));
  if (opensValue && cause.startsWith("expected an attribute name")) {
    failSyntax(prepared, previousEnd - 1, 'a list goes in braces, as in {"a", "b"}');
  }
  const unquoted = cause.startsWith("expected a value") && /^[/%*]/.test(rest);
  const plain = bracketed ? cause : cause.replace("`;` or `]`", "`;`");
  return failSyntax(prepared, offset, unquoted ? `${plain}; put text in double quotes` : plain);
}

/** ClassAds join strings that follow each other, so `{"a" "b"}` would be one file named ab. */
function checkCommas(prepared: Prepared, node: Node): void {
  for (const child of childrenOf(node)) {
    if (node.kind === "list" && child.kind === "literal" && typeof child.value === "string") {
      const firstEnd = prepared.skeleton.indexOf('"', child.start + 1) + 1;
      if (firstEnd < child.end) failSyntax(prepared, firstEnd, "a , is missing here");
    }
    checkCommas(prepared, child);
  }
}

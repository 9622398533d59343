// DIRAC's syntax: names may have dots, and a value without quotes is text, not an expression.

import { MAX_NESTING } from "../../classad/limits.ts";
import { parseExpression } from "../../classad/parser.ts";
import { ClassAdSyntaxError, type Definition, type Literal, type Node, type Span } from "../../classad/syntax.ts";
import { offsetOf } from "./parse-glite.ts";
import { DEFINED, failSyntax, type Prepared } from "./prepare.ts";

const EXPRESSIONS = new Set(["requirements", "rank"]);
const CLOSERS: Readonly<Record<string, string>> = { "{": "}", "[": "]" };

export function parseDirac(prepared: Prepared): readonly Definition[] {
  const statements = split(prepared, bodyOf(prepared), ";");
  return statements.filter(({ start, end }) => start < end).map((span) => definitionAt(prepared, span));
}

function bodyOf(prepared: Prepared): Span {
  const { skeleton } = prepared;
  const whole = trimmed(skeleton, 0, skeleton.length);
  if (skeleton[whole.start] !== "[") return whole;
  const { end } = skeleton[whole.end - 1] === ";" ? trimmed(skeleton, whole.start, whole.end - 1) : whole;
  if (skeleton[end - 1] !== "]") failSyntax(prepared, whole.end, "the closing ] is missing");
  return { start: whole.start + 1, end: end - 1 };
}

function trimmed(text: string, from: number, to: number): Span {
  const piece = text.slice(from, to);
  const start = to - piece.trimStart().length;
  return { start, end: start + piece.trim().length };
}

/** The parts between the separators that no bracket encloses. */
function split(prepared: Prepared, span: Span, separator: string): Span[] {
  const { skeleton } = prepared;
  const parts: Span[] = [];
  const open: number[] = [];
  let start = span.start;
  for (let at = span.start; at < span.end; at++) {
    const character = skeleton.charAt(at);
    if (character === "{" || character === "[") {
      if (open.push(at) > MAX_NESTING) failSyntax(prepared, at, `nested more than ${MAX_NESTING} deep`);
    } else if (character === "}" || character === "]") {
      const opener = skeleton.charAt(open.pop() ?? -1);
      if (CLOSERS[opener] !== character) failSyntax(prepared, at, `this ${character} closes nothing`);
    } else if (character === separator && open.length === 0) {
      parts.push(trimmed(skeleton, start, at));
      start = at + 1;
    }
  }
  const [unclosed] = open;
  if (unclosed !== undefined) failSyntax(prepared, unclosed, `this ${skeleton[unclosed]} is not closed`);
  return [...parts, trimmed(skeleton, start, span.end)];
}

function definitionAt(prepared: Prepared, { start, end }: Span): Definition {
  const [head, name] = /^([A-Za-z_][\w.]*)\s*=/.exec(prepared.skeleton.slice(start, end)) ?? [];
  if (head === undefined || name === undefined) failSyntax(prepared, start, "expected a name, = and a value");
  const span = trimmed(prepared.skeleton, start + head.length, end);
  if (span.start === span.end) failSyntax(prepared, start + head.length, `${name} has no value`);
  if (prepared.skeleton[span.start] !== "[") checkSemicolon(prepared, span);
  const value = EXPRESSIONS.has(name.toLowerCase()) ? expressionAt(prepared, span) : valueAt(prepared, span);
  return { name, value, start, end };
}

/** DIRAC would take the next definition for a part of this value. Within a line of text, `-p a=b` is none. */
function checkSemicolon(prepared: Prepared, { start, end }: Span): void {
  const { skeleton, source } = prepared;
  for (const { 1: name, 2: space, index } of skeleton.slice(start, end).matchAll(DEFINED)) {
    let previousEnd = start + index;
    while (/\s/.test(skeleton.charAt(previousEnd - 1))) previousEnd--;
    const startsLine = source.text.slice(previousEnd, start + index).includes("\n");
    const followsValue = /["}]/.test(skeleton.charAt(previousEnd - 1));
    if (startsLine || followsValue || space !== "") {
      failSyntax(prepared, previousEnd, `a ; is missing here, before ${name}`);
    }
  }
}

function valueAt(prepared: Prepared, span: Span): Node {
  const shape = prepared.skeleton.slice(span.start, span.end);
  if (shape.startsWith("[") || /^" *"$/.test(shape)) return expressionAt(prepared, span);
  if (shape.startsWith("{") && shape.endsWith("}")) {
    const parts = split(prepared, { start: span.start + 1, end: span.end - 1 }, ",");
    const items = parts.filter(({ start, end }) => start < end).map((part) => valueAt(prepared, part));
    return { kind: "list", items, ...span };
  }
  if (/^\w+\(/.test(shape)) {
    failSyntax(prepared, span.start, "DIRAC's dialect has no functions; quote this text, or give --dialect glite");
  }
  const firstEnd = shape.startsWith('"') ? shape.indexOf('"', 1) + 1 : shape.search(/["\n]/);
  if (firstEnd >= 0) failSyntax(prepared, span.start + firstEnd, "a , or ; is missing here");
  return { kind: "literal", value: unquoted(shape), ...span };
}

function unquoted(text: string): Literal {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text;
}

/** Only the outermost node gets its place in the file. */
function expressionAt(prepared: Prepared, span: Span): Node {
  const text = prepared.text.slice(span.start, span.end);
  try {
    return { ...parseExpression(text), ...span };
  } catch (error) {
    if (!(error instanceof ClassAdSyntaxError)) throw error;
    return failSyntax(prepared, span.start + offsetOf(text, error), error.cause);
  }
}

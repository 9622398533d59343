// Values and syntax trees as text that parses back to the same thing, and values as JSON.

import { systemClock } from "../base/clock.ts";
import { lowerCase, toBytes } from "./bytes.ts";
import { KEYWORDS } from "./lexer.ts";
import { Real } from "./real.ts";
import type { Node } from "./syntax.ts";
import { absoluteText, pad, relativeText } from "./time-text.ts";
import {
  ABSENT,
  AbsoluteTime,
  ClassAd,
  ErrorValue,
  Evaluation,
  isInteger,
  isList,
  RelativeTime,
  type Value,
} from "./values.ts";

// Nothing that could move a terminal's cursor or reorder its text is printed as it is.
const NEEDS_ESCAPE = /["'\\\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\" };

function quoted(text: string, quote: string): string {
  const escaped = text.replace(NEEDS_ESCAPE, (character) => {
    if (character === '"' || character === "'") return character === quote ? `\\${quote}` : character;
    const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
    return ESCAPES[character] ?? Array.from(toBytes(character), octal).join("");
  });
  return quote + escaped + quote;
}

function nameText(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) && !KEYWORDS.has(name.toLowerCase()) ? name : quoted(name, "'");
}

function nonFiniteText(real: number): string {
  return String(real).replace("Infinity", "INF");
}

function shortestReal(real: number): string {
  if (Object.is(real, -0)) return "-0.0";
  const text = String(real);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

/** C's `%.15E`. */
function scientificReal(real: number): string {
  if (real === 0) return shortestReal(real);
  const [mantissa, exponent] = real.toExponential(15).split("e");
  return `${mantissa}E${Number(exponent) < 0 ? "-" : "+"}${pad(Math.abs(Number(exponent)))}`;
}

class Printer {
  constructor(
    private readonly real: (real: number) => string,
    private readonly comma: string,
    /** Pays for the ads that are printed, when printing is part of an evaluation. */
    private readonly evaluation?: Evaluation,
  ) {}

  value(value: Value): string {
    if (typeof value === "string") return quoted(value, '"');
    if (typeof value !== "object") return String(value);
    if (value instanceof Real) {
      return Number.isFinite(value.value) ? this.real(value.value) : `real("${nonFiniteText(value.value)}")`;
    }
    if (value instanceof AbsoluteTime) return `absTime("${absoluteText(value)}")`;
    if (value instanceof RelativeTime) return `relTime("${relativeText(value)}")`;
    if (value instanceof ClassAd) return this.ad(value.names().map((name) => [name, this.attribute(value, name)]));
    return isList(value) ? `{ ${value.map((item) => this.value(item)).join(this.comma)} }` : "error";
  }

  attribute(ad: ClassAd, name: string): string {
    const syntax = ad.syntaxOf(name);
    if (syntax !== undefined) {
      this.evaluation?.spend(syntax.end - syntax.start);
      return this.syntax(syntax);
    }
    const value = ad.read(lowerCase(name), name, this.evaluation ?? new Evaluation(ad, undefined, systemClock));
    if (value === ABSENT) return "";
    this.evaluation?.spend(name.length);
    return this.value(value);
  }

  syntax(node: Node): string {
    switch (node.kind) {
      case "literal":
        return this.value(node.value);
      case "error":
        return "error";
      case "attribute":
        return (node.absolute ? "." : "") + nameText(node.name);
      case "select":
        return `${this.syntax(node.base)}.${nameText(node.name)}`;
      case "subscript":
        return `${this.syntax(node.base)}[${this.syntax(node.index)}]`;
      case "call":
        return `${nameText(node.name)}(${this.sequence(node.args)})`;
      case "list":
        return `{ ${this.sequence(node.items)} }`;
      case "ad":
        return this.ad(node.definitions.map(({ name, value }) => [name, this.syntax(value)]));
      case "parentheses":
        return `(${this.syntax(node.inner)})`;
      case "unary":
        return node.operator + this.syntax(node.operand);
      case "chain": {
        const links = node.links.map(({ operator, operand }) => ` ${operator} ${this.syntax(operand)}`);
        return this.syntax(node.first) + links.join("");
      }
      case "default":
        return `${this.syntax(node.value)} ${node.loose ? "? :" : "?:"} ${this.syntax(node.fallback)}`;
      case "conditional":
        return `${this.syntax(node.condition)} ? ${this.syntax(node.whenTrue)} : ${this.syntax(node.whenFalse)}`;
    }
  }

  private sequence(nodes: readonly Node[]): string {
    return nodes.map((node) => this.syntax(node)).join(this.comma);
  }

  private ad(attributes: readonly (readonly [name: string, text: string])[]): string {
    return `[ ${attributes.map(([name, text]) => `${nameText(name)} = ${text}`).join("; ")} ]`;
  }
}

const FOR_PEOPLE = new Printer(shortestReal, ", ");

/** A value as a person would write it: one printable line that parses back to the value. */
export function formatValue(value: Value): string {
  return FOR_PEOPLE.value(value);
}

export function unparse(node: Node): string {
  return FOR_PEOPLE.syntax(node);
}

/** What the language's `string()` gives, which is HTCondor's spelling. */
export function stringOf(value: Value, evaluation: Evaluation): string {
  if (typeof value === "string") return value;
  if (value instanceof AbsoluteTime) return absoluteText(value);
  if (value instanceof RelativeTime) return relativeText(value);
  return new Printer(scientificReal, ",", evaluation).value(value);
}

/** What the language's `unparse()` gives: empty for an attribute that the ad lacks. */
export function attributeText(ad: ClassAd, name: string, evaluation: Evaluation): string {
  return new Printer(scientificReal, ",", evaluation).attribute(ad, name);
}

export interface JsonValue {
  readonly type:
    | "undefined"
    | "error"
    | "boolean"
    | "integer"
    | "real"
    | "string"
    | "list"
    | "classad"
    | "abstime"
    | "reltime";
  readonly value: null | boolean | number | string | readonly JsonValue[];
}

/** Numbers that a JSON reader would damage (integers beyond 2^53, infinities, NaN) are given as strings. */
export function toJson(value: Value): JsonValue {
  if (value === undefined) return { type: "undefined", value: null };
  if (typeof value === "boolean") return { type: "boolean", value };
  if (typeof value === "string") return { type: "string", value };
  if (isInteger(value)) return { type: "integer", value: typeof value === "number" ? value : String(value) };
  if (value instanceof Real) {
    return { type: "real", value: Number.isFinite(value.value) ? value.value : nonFiniteText(value.value) };
  }
  if (value instanceof AbsoluteTime) return { type: "abstime", value: absoluteText(value) };
  if (value instanceof RelativeTime) return { type: "reltime", value: value.seconds };
  if (value instanceof ErrorValue) return { type: "error", value: null };
  return isList(value) ? { type: "list", value: value.map(toJson) } : { type: "classad", value: formatValue(value) };
}

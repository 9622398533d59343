// Reads a pattern in PCRE's syntax, given as bytes. What it does not support is refused, never read as something else.

import { MAX_NESTING } from "../limits.ts";
import { addAll, addOtherCase, type ByteSet, CLASS_ESCAPES, opposite, POSIX_CLASSES, setOf } from "./byte-sets.ts";

export type Anchor = "start" | "end" | "lastLineEnd" | "lineStart" | "lineEnd" | "boundary" | "notBoundary";

export type Term =
  | { readonly kind: "byte"; readonly set: ByteSet }
  | { readonly kind: "anchor"; readonly anchor: Anchor }
  | { readonly kind: "sequence"; readonly terms: readonly Term[] }
  | { readonly kind: "choice"; readonly terms: readonly Term[] }
  | { readonly kind: "capture"; readonly term: Term; readonly group: number }
  | { readonly kind: "atomic"; readonly term: Term }
  | { readonly kind: "look"; readonly term: Term; readonly behind: boolean; readonly wanted: boolean }
  | { readonly kind: "backReference"; readonly group: number; readonly ignoreCase: boolean }
  | {
      readonly kind: "repeat";
      readonly term: Term;
      readonly least: number;
      readonly most: number;
      readonly lazy: boolean;
    };

export class BadPattern extends Error {}

const MAX_COUNT = 65_535;
const NOTHING: Term = { kind: "sequence", terms: [] };
const QUANTIFIER = /[*+?]|\{(\d+)(,(\d*))?\}|\{,(\d+)\}/y;
const CONTROLS: Readonly<Record<string, string>> = { a: "\x07", e: "\x1b", f: "\f", n: "\n", r: "\r", t: "\t" };
const ANCHORS: Readonly<Record<string, Anchor>> = {
  A: "start",
  z: "end",
  Z: "lastLineEnd",
  b: "boundary",
  B: "notBoundary",
};

/** `flags` holds any of i, m, s and x. */
export function parsePattern(source: string, flags: string): { readonly term: Term; readonly groups: number } {
  return new PatternParser(source, flags).whole();
}

class PatternParser {
  private at = 0;
  private depth = 0;
  private groups = 0;
  private highestReference = 0;
  private readonly groupNames = new Map<string, number>();
  private readonly source: string;

  constructor(
    source: string,
    private flags: string,
  ) {
    // \Q...\E is the same as escaping each character between.
    this.source = source.replace(/\\Q(.*?)(?:\\E|$)|\\./gs, (whole, text?: string) =>
      text === undefined ? whole : text.replace(/\W/g, "\\$&"),
    );
  }

  whole(): { term: Term; groups: number } {
    const term = this.choice();
    if (this.at < this.source.length || this.highestReference > this.groups) throw new BadPattern();
    return { term, groups: this.groups };
  }

  private choice(): Term {
    const first = this.sequence();
    const terms = [first];
    while (this.accept("|")) terms.push(this.sequence());
    return terms.length === 1 ? first : { kind: "choice", terms };
  }

  private sequence(): Term {
    const terms: Term[] = [];
    this.skipLayout();
    while (!"|)".includes(this.source[this.at] ?? ")")) {
      terms.push(this.quantified(this.atom()));
      this.skipLayout();
    }
    return terms.length === 1 ? (terms[0] ?? NOTHING) : { kind: "sequence", terms };
  }

  private skipLayout(): void {
    if (this.flags.includes("x")) this.take(/(?:[\t-\r ]|#[^\n]*)+/y);
  }

  private quantified(term: Term): Term {
    this.skipLayout();
    const match = this.take(QUANTIFIER);
    if (match === undefined) return term;
    const [symbol, from, comma, to, onlyTo] = match;
    const least = Number(from ?? (symbol === "+" ? 1 : 0));
    const bound = symbol === "?" ? "1" : (onlyTo ?? (comma ? to : from));
    const most = bound ? Number(bound) : Number.POSITIVE_INFINITY;
    if (term.kind === "anchor" || least > most || Number(bound || least) > MAX_COUNT) throw new BadPattern();
    const lazy = this.accept("?");
    const repeat: Term = { kind: "repeat", term, least, most, lazy };
    return !lazy && this.accept("+") ? { kind: "atomic", term: repeat } : repeat;
  }

  private atom(): Term {
    if (this.take(QUANTIFIER) || this.take(/\[:\w+:\]/y)) throw new BadPattern();
    const character = this.next();
    switch (character) {
      case "(":
        return this.group();
      case "[":
        return { kind: "byte", set: this.bracket() };
      case ".":
        return { kind: "byte", set: setOf(this.flags.includes("s") ? "\0\xff" : "\0\t\v\xff") };
      case "^":
        return { kind: "anchor", anchor: this.flags.includes("m") ? "lineStart" : "start" };
      case "$":
        return { kind: "anchor", anchor: this.flags.includes("m") ? "lineEnd" : "lastLineEnd" };
      case "\\":
        return this.escape();
      default:
        return { kind: "byte", set: this.folded(setOf(character + character)) };
    }
  }

  private group(): Term {
    if (this.take(/\?#[^)]*\)/y)) return NOTHING;
    const outerFlags = this.flags;
    const options = this.take(/\?([imsx]*)(?:-([imsx]*))?([:)])/y);
    if (options) {
      const [, on = "", off = "", ending] = options;
      this.flags = [...new Set(outerFlags + on)].filter((flag) => !off.includes(flag)).join("");
      return ending === ")" ? NOTHING : { kind: "sequence", terms: [this.groupBody(outerFlags)] };
    }
    if (this.accept("?>")) return { kind: "atomic", term: this.groupBody(outerFlags) };
    const look = this.take(/\?(<?)([=!])/y);
    if (look)
      return { kind: "look", behind: look[1] === "<", wanted: look[2] === "=", term: this.groupBody(outerFlags) };
    const group = ++this.groups;
    const name = this.take(/\?(?:P?<|')(\w+)[>']/y)?.[1];
    if (name !== undefined) this.groupNames.set(name, group);
    return { kind: "capture", group, term: this.groupBody(outerFlags) };
  }

  private groupBody(outerFlags: string): Term {
    if (++this.depth > MAX_NESTING) throw new BadPattern();
    const term = this.choice();
    if (!this.accept(")")) throw new BadPattern();
    this.depth--;
    this.flags = outerFlags;
    return term;
  }

  private escape(): Term {
    const anchor = ANCHORS[this.source[this.at] ?? ""];
    if (anchor !== undefined) {
      this.at++;
      return { kind: "anchor", anchor };
    }
    const reference = this.take(/[1-9](?!\d)|k<(\w+)>/y);
    if (reference) {
      const group = reference[1] === undefined ? Number(reference[0]) : this.groupNames.get(reference[1]);
      if (group === undefined) throw new BadPattern();
      this.highestReference = Math.max(this.highestReference, group);
      return { kind: "backReference", group, ignoreCase: this.flags.includes("i") };
    }
    const escaped = this.escapedBytes();
    return { kind: "byte", set: typeof escaped === "string" ? this.folded(setOf(escaped + escaped)) : escaped };
  }

  /** After a backslash: one byte, or a class of them. */
  private escapedBytes(): string | ByteSet {
    const code = this.take(/x([\da-fA-F]{1,2})|x\{0*([\da-fA-F]{1,2})\}|0[0-7]{0,2}|[1-3][0-7]{2}/y);
    if (code) {
      const hex = code[1] ?? code[2];
      return String.fromCharCode(hex === undefined ? Number.parseInt(code[0], 8) : Number.parseInt(hex, 16));
    }
    const letter = this.next();
    if (!/[A-Za-z\d]/.test(letter)) return letter;
    const ranges = CLASS_ESCAPES.get(letter.toLowerCase());
    if (ranges !== undefined) return CLASS_ESCAPES.has(letter) ? setOf(ranges) : opposite(setOf(ranges));
    const control = CONTROLS[letter];
    if (control === undefined) throw new BadPattern();
    return control;
  }

  private bracket(): ByteSet {
    const negated = this.accept("^");
    const set = setOf("");
    // The first member may be a `]`.
    do {
      const first = this.bracketMember();
      const last = this.take(/-(?!\])/y) ? this.bracketMember() : first;
      if (typeof first === "string" && typeof last === "string" && first <= last) addAll(set, setOf(first + last));
      else if (typeof first !== "string" && first === last) addAll(set, first);
      else throw new BadPattern();
    } while (!this.accept("]"));
    return negated ? opposite(this.folded(set)) : this.folded(set);
  }

  private bracketMember(): string | ByteSet {
    const posix = this.take(/\[:(\^?)(\w+):\]/y);
    if (posix) {
      const ranges = POSIX_CLASSES.get(posix[2] ?? "");
      if (ranges === undefined) throw new BadPattern();
      return posix[1] ? opposite(setOf(ranges)) : setOf(ranges);
    }
    if (this.accept("\\b")) return "\b";
    return this.accept("\\") ? this.escapedBytes() : this.next();
  }

  private folded(set: ByteSet): ByteSet {
    return this.flags.includes("i") ? addOtherCase(set) : set;
  }

  private next(): string {
    const character = this.source[this.at++];
    if (character === undefined) throw new BadPattern();
    return character;
  }

  private accept(text: string): boolean {
    if (!this.source.startsWith(text, this.at)) return false;
    this.at += text.length;
    return true;
  }

  private take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.source);
    if (match === null) return undefined;
    this.at = pattern.lastIndex;
    return match;
  }
}

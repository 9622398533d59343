// JavaScript's own RegExp is far quicker than pattern.ts, but cannot be stopped. So it is given only patterns whose
// worst case is known beforehand, spelt so that it means what PCRE does.

import type { Budget } from "../limits.ts";
import type { Anchor, Term } from "./parse.ts";

export interface NativePattern {
  /** Whether it matches, not where. Undefined for a text so long that this might take too long. */
  test(bytes: string, budget: Budget): boolean | undefined;
}

/** From one start there are at most `ways * (length + 1) ** repeats` ways through it. */
interface Spelling {
  readonly source: string;
  readonly ways: number;
  readonly repeats: number;
  readonly terms: number;
}

const MAX_MOVES = 200_000;
const MOVES_A_STEP = 50;
const MAX_TERMS = 300;
const MAX_WAYS = 1000;
const ANCHORS: Readonly<Partial<Record<Anchor, string>>> = {
  start: "^",
  end: "$",
  lastLineEnd: "(?=\\n?$)",
  boundary: "\\b",
  notBoundary: "\\B",
};

export function nativePattern(term: Term): NativePattern | undefined {
  const spelling = spell(term);
  if (spelling === undefined || spelling.terms > MAX_TERMS || spelling.ways > MAX_WAYS) return undefined;
  const { source, ways, repeats, terms } = spelling;
  const regExp = new RegExp(source);
  return {
    test(bytes, budget) {
      const moves = ways * terms * (bytes.length + 1) ** (repeats + 1);
      if (moves > MAX_MOVES) return undefined;
      budget.spend(1 + ((moves / MOVES_A_STEP) | 0));
      return regExp.test(bytes);
    },
  };
}

function spell(term: Term): Spelling | undefined {
  switch (term.kind) {
    case "byte":
      return { source: classOf(term.set), ways: 1, repeats: 0, terms: 1 };
    case "anchor": {
      const source = ANCHORS[term.anchor];
      return source === undefined ? undefined : { source, ways: 1, repeats: 0, terms: 1 };
    }
    case "capture":
      return spell(term.term);
    case "sequence":
    case "choice":
      return term.terms.length > MAX_TERMS ? undefined : join(term.kind, term.terms.map(spell));
    case "repeat": {
      if (term.term.kind !== "byte") return undefined;
      const count = `{${term.least},${Number.isFinite(term.most) ? term.most : ""}}`;
      return { source: classOf(term.term.set) + count, ways: 1, repeats: 1, terms: 1 };
    }
    default:
      return undefined;
  }
}

function join(kind: "sequence" | "choice", parts: readonly (Spelling | undefined)[]): Spelling | undefined {
  if (!parts.every((part) => part !== undefined)) return undefined;
  const isChoice = kind === "choice";
  return {
    source: `(?:${parts.map(({ source }) => source).join(isChoice ? "|" : "")})`,
    ways: parts.reduce((all, { ways }) => (isChoice ? all + ways : all * ways), isChoice ? 0 : 1),
    repeats: parts.reduce((all, { repeats }) => (isChoice ? Math.max(all, repeats) : all + repeats), 0),
    terms: parts.reduce((all, { terms }) => all + terms, 1),
  };
}

function classOf(set: Uint8Array): string {
  const spelt = (byte: number): string => `\\x${byte.toString(16).padStart(2, "0")}`;
  let ranges = "";
  for (let from = set.indexOf(1); from >= 0; ) {
    const gap = set.indexOf(0, from);
    const end = gap < 0 ? set.length : gap;
    ranges += `${spelt(from)}-${spelt(end - 1)}`;
    from = set.indexOf(1, end);
  }
  return `[${ranges}]`;
}

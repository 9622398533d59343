// Matches patterns against bytes by backtracking, and pays for every move. JavaScript's own RegExp cannot be stopped
// once it runs, and differs from PCRE in classes, anchors and inline options.

import { equalIgnoringCase, toBytes } from "../bytes.ts";
import { type Budget, LimitExceeded, MAX_PATTERN } from "../limits.ts";
import { type NativePattern, nativePattern } from "./native.ts";
import { type Anchor, BadPattern, parsePattern, type Term } from "./parse.ts";

interface Search {
  readonly text: string;
  readonly budget: Budget;
  /** Start and end of each group, -1 while unset. Group 0 is the whole match. */
  readonly bounds: number[];
  /** Groups and repeats note where they began, and how often they have gone round. */
  readonly notes: number[];
}

/** Whether this term, and all that follows it, matches at a position. */
type Step = (search: Search, at: number) => boolean;
type TermOf<Kind extends Term["kind"]> = Extract<Term, { readonly kind: Kind }>;

function atBoundary(text: string, at: number): boolean {
  return /\w/.test(text[at - 1] ?? "") !== /\w/.test(text[at] ?? "");
}

const ANCHORS: Readonly<Record<Anchor, (text: string, at: number) => boolean>> = {
  start: (_, at) => at === 0,
  end: (text, at) => at === text.length,
  lastLineEnd: (text, at) => at === text.length || (at === text.length - 1 && text[at] === "\n"),
  lineStart: (text, at) => at === 0 || (text[at - 1] === "\n" && at < text.length),
  lineEnd: (text, at) => at === text.length || text[at] === "\n",
  boundary: atBoundary,
  notBoundary: (text, at) => !atBoundary(text, at),
};

class Linker {
  private slots = 0;

  link(term: Term, next: Step): Step {
    const step = this.unpaid(term, next);
    return (search, at) => {
      search.budget.spend(1);
      return step(search, at);
    };
  }

  private unpaid(term: Term, next: Step): Step {
    switch (term.kind) {
      case "byte": {
        const { set } = term;
        return (search, at) => at < search.text.length && set[search.text.charCodeAt(at)] === 1 && next(search, at + 1);
      }
      case "anchor": {
        const holds = ANCHORS[term.anchor];
        return (search, at) => holds(search.text, at) && next(search, at);
      }
      case "sequence":
        return term.terms.reduceRight((rest, each) => this.link(each, rest), next);
      case "choice": {
        const options = term.terms.map((each) => this.link(each, next));
        return (search, at) => options.some((option) => option(search, at));
      }
      case "capture":
        return this.capture(term, next);
      case "atomic": {
        const slot = this.slots++;
        const inner = this.link(term.term, (search, at) => {
          search.notes[slot] = at;
          return true;
        });
        return (search, at) => inner(search, at) && next(search, search.notes[slot] ?? at);
      }
      case "look":
        return this.look(term, next);
      case "backReference":
        return backReference(term, next);
      case "repeat":
        return term.term.kind === "byte" ? repeatByte(term, term.term, next) : this.repeat(term, next);
    }
  }

  private capture({ term, group }: TermOf<"capture">, next: Step): Step {
    const slot = this.slots++;
    const inner = this.link(term, (search, at) => {
      const { bounds, notes } = search;
      const oldStart = bounds[2 * group] ?? -1;
      const oldEnd = bounds[2 * group + 1] ?? -1;
      bounds[2 * group] = notes[slot] ?? at;
      bounds[2 * group + 1] = at;
      if (next(search, at)) return true;
      bounds[2 * group] = oldStart;
      bounds[2 * group + 1] = oldEnd;
      return false;
    });
    return (search, at) => withNote(search, slot, at, inner, at);
  }

  private look({ term, behind, wanted }: TermOf<"look">, next: Step): Step {
    const slot = this.slots++;
    const inner = this.link(term, (search, at) => !behind || at === search.notes[slot]);
    return (search, at) => {
      search.notes[slot] = at;
      let found = inner(search, at);
      for (let from = at - 1; behind && !found && from >= 0; from--) found = inner(search, from);
      return found === wanted && next(search, at);
    };
  }

  private repeat({ term, least, most, lazy }: TermOf<"repeat">, next: Step): Step {
    const rounds = this.slots++;
    const began = this.slots++;
    const again: Step = (search, at) => withNote(search, began, at, body, at);
    const decide: Step = (search, at) => {
      const count = search.notes[rounds] ?? 0;
      if (count < least) return withNote(search, rounds, count + 1, again, at);
      // A round that took nothing would repeat for ever.
      if (count >= most || (count > 0 && search.notes[began] === at)) return next(search, at);
      if (lazy) return next(search, at) || withNote(search, rounds, count + 1, again, at);
      return withNote(search, rounds, count + 1, again, at) || next(search, at);
    };
    const body = this.link(term, decide);
    return (search, at) => withNote(search, rounds, 0, decide, at);
  }
}

/** Takes a step with a note changed, and changes it back if the step fails. */
function withNote(search: Search, slot: number, note: number, step: Step, at: number): boolean {
  const old = search.notes[slot] ?? -1;
  search.notes[slot] = note;
  if (step(search, at)) return true;
  search.notes[slot] = old;
  return false;
}

/** The common repeat, as a loop, so that `.*` on a long text needs no stack. */
function repeatByte({ least, most, lazy }: TermOf<"repeat">, { set }: TermOf<"byte">, next: Step): Step {
  return (search, at) => {
    const { text, budget } = search;
    const limit = Math.min(text.length, at + most);
    let end = at;
    for (;;) {
      budget.spend(1);
      if (lazy && end >= at + least && next(search, end)) return true;
      if (end >= limit || set[text.charCodeAt(end)] !== 1) break;
      end++;
    }
    for (; !lazy && end >= at + least; end--) {
      if (next(search, end)) return true;
    }
    return false;
  };
}

function backReference({ group, ignoreCase }: TermOf<"backReference">, next: Step): Step {
  return (search, at) => {
    const start = search.bounds[2 * group] ?? -1;
    if (start < 0) return false;
    const wanted = search.text.slice(start, search.bounds[2 * group + 1]);
    const found = search.text.slice(at, at + wanted.length);
    search.budget.spend(wanted.length);
    return (ignoreCase ? equalIgnoringCase(wanted, found) : wanted === found) && next(search, at + wanted.length);
  };
}

export class Pattern {
  readonly groups: number;
  private readonly first: Step;
  readonly native: NativePattern | undefined;

  constructor(bytes: string, flags: string) {
    const { term, groups } = parsePattern(bytes, flags);
    this.groups = groups;
    this.native = nativePattern(term);
    this.first = new Linker().link(term, (search, at) => {
      search.bounds[1] = at;
      return true;
    });
  }

  test(bytes: string, budget: Budget): boolean {
    return this.native?.test(bytes, budget) ?? this.find(bytes, 0, budget) !== undefined;
  }

  /** The start and end of each group in the first match at or after `from`. An unset group has -1 for both. */
  find(bytes: string, from: number, budget: Budget): readonly number[] | undefined {
    budget.spend(this.groups);
    const search: Search = { text: bytes, budget, bounds: new Array(2 * this.groups + 2).fill(-1), notes: [] };
    for (let at = from; at <= bytes.length; at++) {
      search.bounds[0] = at;
      if (this.first(search, at)) return search.bounds;
    }
    return undefined;
  }
}

/** Steps for each character of a pattern. Charged even when it is cached, so that an answer never depends on that. */
const COMPILE_COST = 100;
const CACHED_CHARACTERS = 2 * MAX_PATTERN;
const cache = new Map<string, Pattern | undefined>();
let cachedCharacters = 0;

/** Undefined for a bad pattern. Letters in `options` other than i, m, s and x are ignored. */
export function patternFor(source: string, options: string, budget: Budget): Pattern | undefined {
  if (source.length > MAX_PATTERN) throw new LimitExceeded(`a pattern is longer than ${MAX_PATTERN} characters`);
  budget.spend((source.length + 1) * COMPILE_COST);
  const flags = options && [..."imsx"].filter((flag) => options.includes(flag)).join("");
  const key = `${flags}/${source}`;
  const cached = cache.get(key);
  if (cached !== undefined || cache.has(key)) return cached;
  cachedCharacters += key.length;
  if (cachedCharacters > CACHED_CHARACTERS) {
    cache.clear();
    cachedCharacters = key.length;
  }
  try {
    cache.set(key, new Pattern(toBytes(source), flags));
  } catch (error) {
    if (!(error instanceof BadPattern)) throw error;
    cache.set(key, undefined);
  }
  return cache.get(key);
}

// The text of a job description, places in it, and what one reading finds there.

import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import { positionOf } from "../../classad/syntax.ts";

export const JDL_LIMITS = {
  fileBytes: 960 * 1024,
  attributes: 1000,
  /** Characters, once sweeps, node files and inheritance are written out. */
  expanded: 64 * 1024 * 1024,
  /** Of evaluating, matching and searching, counted as ClassAds count them. */
  steps: 20_000_000,
  warnings: 100,
} as const;

export interface Source {
  readonly name: string;
  /** Starts with a byte order mark, which takes no column and leaves room for the `[` that a file may lack. */
  readonly text: string;
  /** Where its relative paths are looked for, in order. None for text that came from no file. */
  readonly folders: readonly string[];
  /** It stands for a command's options, which have no lines, and no attribute InputSandbox. */
  readonly isCommandLine?: boolean;
}

export interface Place {
  readonly source: Source;
  readonly offset: number;
}

export function sourceOf(name: string, typed: string, folders: readonly string[]): Source {
  const text = typed.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
  return { name: oneLine(name), text: text.startsWith("\ufeff") ? text : `\ufeff${text}`, folders };
}

export function located({ source, offset }: Place, message: string): string {
  if (source.isCommandLine) return oneLine(message.replace(/^InputSandbox: /, ""), 1000);
  const { line, column } = positionOf(source.text, offset);
  return `${source.name}:${line}:${column}: ${oneLine(message, 1000)}`;
}

export function fail(place: Place, message: string): never {
  throw new InputError(located(place, message));
}

/** A user's text within a message. */
export function quote(text: string): string {
  return `"${oneLine(text, 80)}"`;
}

/** The first message for each place, since every job of a sweep would repeat it. */
class Notes {
  private readonly messages = new Map<string, string>();
  private overflowed = false;

  add(place: Place, message: string): void {
    const key = `${place.offset} ${place.source.name}`;
    if (this.messages.has(key)) return;
    if (this.messages.size < JDL_LIMITS.warnings) this.messages.set(key, located(place, message));
    else this.overflowed = true;
  }

  list(): string[] {
    const inOrder = [...this.messages.values()].sort(new Intl.Collator("en", { numeric: true }).compare);
    return this.overflowed ? [...inOrder, `only the first ${JDL_LIMITS.warnings} are shown`] : inOrder;
  }
}

export class Findings {
  readonly warnings = new Notes();
  /** What is valid JDL, but keeps the file from being submitted. */
  readonly obstacles = new Notes();
  private expanded = 0;
  private steps = 0;

  work(place: Place, steps: number): void {
    this.steps += steps;
    if (this.steps > JDL_LIMITS.steps)
      fail(place, `working out the file's values passes ${JDL_LIMITS.steps} steps here`);
  }

  spend(place: Place, characters: number): void {
    this.expanded += characters;
    if (this.expanded <= JDL_LIMITS.expanded) return;
    fail(place, `written out, the jobs pass the limit of ${formatSize(JDL_LIMITS.expanded)}; split the file`);
  }
}

// A site's pattern for the output of a job. Its work is bounded, so that no output can hang the head.

import { fromBytes, toBytes } from "../../classad/bytes.ts";
import { Budget } from "../../classad/limits.ts";
import { BadPattern } from "../../classad/regex/parse.ts";
import { Pattern } from "../../classad/regex/pattern.ts";

const MAX_LENGTH = 1000;

export class OutputPattern {
  private readonly pattern: Pattern;

  /** Throws if it is no pattern. */
  constructor(readonly source: string) {
    if (source.length > MAX_LENGTH) throw new Error(`a pattern may have up to ${MAX_LENGTH} characters`);
    try {
      this.pattern = new Pattern(toBytes(source), "");
    } catch (error) {
      throw error instanceof BadPattern ? new Error("it is not a valid regular expression") : error;
    }
  }

  get groups(): number {
    return this.pattern.groups;
  }

  /** Each line that matches, with the text of the first group. Throws if that takes too much work. */
  search(output: string): { line: string; group: string }[] {
    const budget = new Budget();
    return output.split(/\r?\n/).flatMap((line) => {
      const bytes = toBytes(line);
      const bounds = this.pattern.find(bytes, 0, budget);
      return bounds ? [{ line, group: fromBytes(bytes.slice(bounds[2], bounds[3])) }] : [];
    });
  }
}

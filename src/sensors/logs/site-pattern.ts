// A pattern that a site wrote. However it is written, its cost is bounded by the amount of text that it has seen.

import { toBytes } from "../../classad/bytes.ts";
import { Budget, LimitExceeded } from "../../classad/limits.ts";
import { BadPattern } from "../../classad/regex/parse.ts";
import { Pattern } from "../../classad/regex/pattern.ts";

const MAX_LENGTH = 1000;
const MOST_STEPS = 1_000_000;
const STEPS_A_CHARACTER = 100;

/** Each line adds to it, so that one long line may cost more than its share. */
class Allowance extends Budget {
  private steps = MOST_STEPS;

  earn(steps: number): void {
    this.steps = Math.min(Math.max(this.steps, 0) + steps, MOST_STEPS);
  }

  override spend(steps: number): void {
    this.steps -= steps;
    if (this.steps < 0) throw new LimitExceeded();
  }
}

export class SitePattern {
  private readonly pattern: Pattern;
  private readonly allowance = new Allowance();

  /** Throws if it is no pattern. */
  constructor(source: string) {
    if (source.length > MAX_LENGTH) throw new Error(`a pattern may have up to ${MAX_LENGTH} characters`);
    try {
      // A leading `.*` changes nothing but the cost.
      this.pattern = new Pattern(toBytes(source.replace(/^\.\*(?![?+])/, "")), "");
    } catch (error) {
      throw error instanceof BadPattern ? new Error("it is not a valid regular expression") : error;
    }
  }

  test(text: string): boolean | "too costly" {
    this.allowance.earn((text.length + 1) * STEPS_A_CHARACTER);
    try {
      return this.pattern.find(toBytes(text), 0, this.allowance) !== undefined;
    } catch (error) {
      if (error instanceof LimitExceeded || error instanceof RangeError) return "too costly";
      throw error;
    }
  }
}

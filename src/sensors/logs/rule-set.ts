// The rules in force: a site's own first, then the built-in ones as the site has changed them.

import { builtInRules } from "./built-in-rules.ts";
import { NVIDIA_BEGINNINGS, nvidiaMeaning } from "./nvidia-codes.ts";
import { HOUR, KERNEL, type Meaning, PASSING, UNTIL_REBOOT } from "./rule.ts";
import type { SiteRule } from "./rule-settings.ts";
import { SitePattern } from "./site-pattern.ts";

// Some kernel lines begin with a process's name, which a job sets to any 15 bytes, and go on to name its files.
const BEGINS_WITH_PROCESS = /^.{0,15}(?:\[\d+\]:? | \(\d+\): | invoked oom-killer|: page allocation )/;
const USUAL_LASTS = { info: PASSING, warning: HOUR, critical: UNTIL_REBOOT } as const;

export class RuleSet {
  private readonly builtIn = builtInRules();
  private readonly changes: ReadonlyMap<string, SiteRule>;
  private readonly own: readonly { readonly rule: SiteRule; readonly pattern: SitePattern }[];
  private tooCostly: string | undefined;

  constructor(
    rules: readonly SiteRule[] = [],
    private readonly useBuiltIn = true,
  ) {
    this.changes = new Map(rules.map((rule) => [rule.reason, rule]));
    this.own = rules.flatMap((rule) =>
      rule.match === undefined || rule.enabled === false ? [] : { rule, pattern: new SitePattern(rule.match) },
    );
  }

  /** Says so if a rule has had to leave a line unjudged. */
  get fault(): string | undefined {
    if (this.tooCostly === undefined) return undefined;
    return `the pattern of the rule ${this.tooCostly} takes too many steps, and has skipped lines; simplify it`;
  }

  /** Patterns, one of which fits the start of each kernel line that can match. */
  kernelBeginnings(): string[] {
    if (this.own.length > 0) return [""];
    return [...this.builtIn.map(({ pattern }) => pattern.source.slice("^".length)), ...NVIDIA_BEGINNINGS];
  }

  match(program: string, text: string): Meaning | undefined {
    for (const { rule, pattern } of this.own) {
      const wanted = rule.program ?? KERNEL;
      const found = (wanted === program || wanted === "*") && pattern.test(text);
      if (found === "too costly") this.tooCostly = rule.reason;
      else if (found) return changed({ reason: rule.reason, severity: "warning", lastsMs: HOUR }, rule);
    }
    const meaning = this.useBuiltIn ? this.builtInMeaning(program, text) : undefined;
    if (meaning === undefined || BEGINS_WITH_PROCESS.test(text)) return undefined;
    const change = this.changes.get(meaning.reason);
    if (change === undefined) return meaning;
    return change.enabled === false || change.match !== undefined ? undefined : changed(meaning, change);
  }

  private builtInMeaning(program: string, text: string): Meaning | undefined {
    for (const rule of this.builtIn) {
      if ((rule.program ?? KERNEL) === program && rule.pattern.test(text)) return rule;
    }
    return nvidiaMeaning(program, text);
  }
}

function changed(meaning: Meaning, { severity = meaning.severity, lasts, count, summary }: SiteRule): Meaning {
  return {
    reason: meaning.reason,
    severity,
    lastsMs: lasts ?? (severity === meaning.severity ? meaning.lastsMs : USUAL_LASTS[severity]),
    count: count ?? meaning.count,
    summary: summary ?? meaning.summary,
  };
}

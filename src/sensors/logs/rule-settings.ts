// The `rules` key, by which a site adds rules, and changes or switches off the built-in ones.

import * as z from "zod";
import { choice, count, flag, listOf, parsedValue, text } from "../../base/config-values.ts";
import { nearest } from "../../base/text.ts";
import { parseDuration } from "../../base/units.ts";
import { SEVERITIES, type Severity } from "../../contracts/events.ts";
import { builtInRules } from "./built-in-rules.ts";
import { NVIDIA_REASON } from "./nvidia-codes.ts";
import { PASSING, UNTIL_REBOOT } from "./rule.ts";
import { SitePattern } from "./site-pattern.ts";

export interface SiteRule {
  readonly reason: string;
  /** Absent in a change to a built-in rule. */
  readonly match?: string;
  readonly program?: string;
  readonly severity?: Severity;
  /** In milliseconds. */
  readonly lasts?: number;
  readonly count?: number;
  readonly summary?: string;
  readonly enabled?: boolean;
}

const MAX_RULES = 100;
const MAX_COUNT = 100;

export function siteRules(): z.ZodType<SiteRule[]> {
  const rule = z.strictObject({
    reason: parsedValue("a code of up to 48 letters, digits, _ and -", (typed) =>
      /^[a-z\d][\w-]{0,47}$/i.test(typed) ? typed.toLowerCase() : undefined,
    ),
    match: parsedValue("a regular expression", checkPattern).optional(),
    program: text.optional(),
    severity: choice(SEVERITIES).optional(),
    lasts: parsedValue("event, reboot, or a duration such as 1h", parseLasts).optional(),
    count: count.refine((lines) => lines >= 1 && lines <= MAX_COUNT, `expected from 1 to ${MAX_COUNT}`).optional(),
    summary: text.refine((typed) => typed.length <= 100, "expected up to 100 characters").optional(),
    enabled: flag.optional(),
  });
  return listOf(rule).superRefine((rules, context) => {
    if (rules.length > MAX_RULES) return context.addIssue(`more than the limit of ${MAX_RULES} rules`);
    for (const [index, each] of rules.entries()) {
      const message = faultOf(each, rules.slice(0, index));
      if (message !== undefined) context.addIssue({ code: "custom", path: [index, "reason"], message });
    }
  });
}

function checkPattern(typed: string): string {
  if (new SitePattern(typed).test("") === true) throw new Error("the pattern matches an empty line; make it narrower");
  return typed;
}

function parseLasts(typed: string): number | undefined {
  const word = typed.trim().toLowerCase();
  if (word === "event") return PASSING;
  return word === "reboot" ? UNTIL_REBOOT : parseDuration(typed);
}

function faultOf({ reason, match, program }: SiteRule, earlier: readonly SiteRule[]): string | undefined {
  if (earlier.some((rule) => rule.reason === reason)) return `another rule is already called "${reason}"`;
  if (match !== undefined) return undefined;
  if (program !== undefined) return '"program" goes with "match"';
  const known = builtInRules().map((rule) => rule.reason);
  if (known.includes(reason) || NVIDIA_REASON.test(reason)) return undefined;
  const likely = nearest(reason, [...known, reason.replace(/^(s?xid)_?(\d+)$|.*/, "$1-$2")]);
  const hint = likely === undefined ? 'a new one needs "match"' : `did you mean "${likely}"?`;
  return `no built-in rule is called "${reason}"; ${hint}`;
}

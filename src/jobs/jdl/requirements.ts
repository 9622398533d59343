// Where a job may run: Requirements with the attributes that stand for a clause, Rank, and the usual slips in both.

import { compileExpression, ErrorValue, formatValue, unparse } from "../../classad/index.ts";
import { childrenOf, type Node } from "../../classad/syntax.ts";
import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import type { Description } from "./description.ts";
import { isResourceTag, tagsOf } from "./resources.ts";
import { fail } from "./source.ts";

const SCOPES = /^(other|target|my|self|root|parent|toplevel)$/i;
/** Those that matching adds to the language. */
const BROKER_FUNCTIONS = /^ppt_get(Cluster|Network)Parameter$/i;
const CHOICES = [
  ["Site", "DroverSite"],
  ["SubmitTo", "GlueCEUniqueID"],
  ["QueueName", "GlueCEName"],
  ["GridCE", "GlueCEInfoHostName"],
] as const;

export function readRequirements(job: Description): string | null {
  const names = (attribute: string): string[] => job.texts(attribute).map(({ text }) => text.trim());
  const clauses: string[] = [];
  for (const [attribute, published] of CHOICES) {
    const allowed = names(attribute);
    const isOpen = allowed.length === 0 || (attribute === "Site" && allowed.some((name) => /^any$/i.test(name)));
    if (!isOpen) clauses.push(`Member(other.${published}, ${formatValue(allowed)})`);
  }
  const banned = [...names("BannedSites"), ...names("BannedSite")];
  if (banned.length > 0) clauses.push(`!Member(other.DroverSite, ${formatValue(banned)})`);
  for (const tag of tagsOf(job).filter((each) => !isResourceTag(each))) {
    clauses.push(`Member(${formatValue(tag)}, other.GlueHostApplicationSoftwareRunTimeEnvironment)`);
  }
  const own = expressionOf(job, "Requirements");
  if (own !== null) clauses.unshift(clauses.length > 0 ? `(${own})` : own);
  return clauses.length === 0 ? null : bounded(job, "Requirements", clauses.join(" && "));
}

export function expressionOf(job: Description, attribute: string): string | null {
  const node = job.get(attribute)?.value;
  if (!node) return null;
  if (node.kind === "literal" && typeof node.value === "string") {
    fail(job.at(attribute), `${attribute} is an expression, not text; leave out the quotes around it`);
  }
  if (node.kind === "list" || node.kind === "ad") {
    fail(job.at(attribute), `${attribute} is one expression; leave out the brackets, and join clauses with &&`);
  }
  return bounded(job, attribute, unparse(node));
}

function bounded(job: Description, attribute: string, text: string): string {
  if (text.length <= JOB_LIMITS.text) return text;
  return fail(job.at(attribute), `${attribute}: longer than ${JOB_LIMITS.text} characters`);
}

/** `linted` holds what has been seen: many nodes may inherit one expression. */
export function lintExpressions(job: Description, linted: Set<string>): void {
  for (const attribute of ["Requirements", "Rank"]) {
    const text = expressionOf(job, attribute);
    if (text === null || linted.has(text)) continue;
    linted.add(text);
    const slips = slipsIn(job, text);
    if (slips.length > 0) job.warn(attribute, `${attribute}: ${slips.slice(0, 5).join("; ")}`);
  }
}

function slipsIn(job: Description, text: string): string[] {
  const { syntax, references, unknownFunctions } = compileExpression(text);
  const slips = unknownFunctions
    .filter((name) => !BROKER_FUNCTIONS.test(name))
    .map((name) => `Drover has no function ${name}(), so a clause with it is never true`);
  for (const [first = "", second = ""] of references) {
    if (!SCOPES.test(first) && !job.get(first)) {
      const fix = /^(glue|drover)/i.test(first) ? `did you mean other.${first}?` : "if it is text, put it in quotes";
      slips.push(`the job has no attribute ${first}; ${fix}`);
    } else if (/^other\.site$/i.test(`${first}.${second}`)) {
      slips.push(`queues have no attribute ${second}; did you mean other.DroverSite?`);
    }
  }
  return [...slips, ...slipsInCalls(job, syntax)];
}

function slipsInCalls(job: Description, node: Node): string[] {
  const deeper = childrenOf(node).flatMap((child) => slipsInCalls(job, child));
  if (node.kind !== "call") return deeper;
  const [first, second] = node.args;
  const name = node.name.toLowerCase();
  if (name === "member" && (first?.kind === "list" || second?.kind === "literal")) {
    return [`${node.name} takes the value first, then the list`, ...deeper];
  }
  if (name === "regexp" && first?.kind === "literal" && !isPattern(job, unparse(first))) {
    return [`${unparse(first)} is not a regular expression; for any text, write .* in place of *`, ...deeper];
  }
  return deeper;
}

/** A repeat such as {1000} makes a short pattern long. */
const PATTERN_STEPS = 1000;

function isPattern(job: Description, quoted: string): boolean {
  job.findings.work(job.place, PATTERN_STEPS + quoted.length);
  return !(compileExpression(`regexp(${quoted}, "")`).evaluate() instanceof ErrorValue);
}

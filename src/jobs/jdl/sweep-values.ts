// The values that a parametric job runs over. The same three attributes mean other things to gLite and to DIRAC.

import { plural } from "../../base/text.ts";
import type { Node } from "../../classad/syntax.ts";
import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import type { Description, Setting } from "./description.ts";
import { fail } from "./source.ts";

export type Parameter = string | readonly string[];
/** The values of each sequence, by its name in lower case. The one without a name is "". */
export type Sequences = ReadonlyMap<string, readonly Parameter[]>;

const FAR = 1e15;

/** `Parameters` is a bound that is never reached. With a list, the start and step index it. */
export function gliteValues(job: Description): readonly Parameter[] {
  const list = listOf(job, "Parameters");
  const start = job.integer("ParameterStart", list ? 0 : -FAR, FAR) ?? 0;
  const step = job.integer("ParameterStep", 1, FAR) ?? 1;
  const bound = list?.length ?? job.integer("Parameters", -FAR, FAR) ?? 0;
  const count = Math.ceil((bound - start) / step);
  if (count < 1) fail(job.at("Parameters"), `Parameters gives no job: from ${start} up to, but without, ${bound}`);
  checkCount(job, count);
  const indices = Array.from({ length: count }, (_, index) => start + index * step);
  return indices.map((index) => list?.[index] ?? String(index));
}

/** `Parameters` is a count, or a list. */
export function diracSequences(job: Description): Sequences {
  const count = listOf(job, "Parameters")?.length ?? job.integer("Parameters", 1, FAR) ?? 0;
  if (count < 1) fail(job.at("Parameters"), "Parameters gives no job: the list is empty");
  checkCount(job, count);
  const sequences = new Map<string, readonly Parameter[]>();
  for (const key of job.settings.keys()) {
    const [match, suffix = ""] = /^parameter(?:s|start|step|factor)(\..+)?$/.exec(key) ?? [];
    if (match === undefined || sequences.has(suffix.slice(1))) continue;
    job.findings.spend(job.place, count * 20);
    const name = job.get(`Parameters${suffix}`)?.name ?? "";
    const values = listOf(job, name);
    if (suffix !== "" && name !== "" && values?.length !== count) {
      fail(job.at(name), `${name}: expected a list of ${plural(count, "value")}, one for each job`);
    }
    sequences.set(suffix.slice(1), values ?? progression(job, suffix, count));
  }
  return sequences;
}

function progression(job: Description, suffix: string, count: number): string[] {
  const step = job.number(`ParameterStep${suffix}`) ?? 0;
  const factor = job.number(`ParameterFactor${suffix}`) ?? 1;
  const values: string[] = [];
  for (let value = job.number(`ParameterStart${suffix}`) ?? 1; values.length < count; value = value * factor + step) {
    if (!Number.isFinite(value)) fail(job.at(`ParameterFactor${suffix}`), "the values grow beyond any number");
    // Steps of 0.1 would otherwise give 0.30000000000000004.
    values.push(String(Number.isInteger(value) ? value : Number(value.toPrecision(12))));
  }
  return values;
}

function checkCount(job: Description, count: number): void {
  if (count <= JOB_LIMITS.jobsASubmission) return;
  fail(job.at("Parameters"), `Parameters gives ${count} jobs; the limit is ${JOB_LIMITS.jobsASubmission}`);
}

function listOf(job: Description, name: string): Parameter[] | undefined {
  const setting = job.get(name);
  if (setting?.value.kind !== "list") return undefined;
  return setting.value.items.map((item) =>
    item.kind === "list" ? item.items.map((inner) => spelling(job, setting, inner)) : spelling(job, setting, item),
  );
}

/** Words and numbers need no quotes, and stay as typed: 001 and 0.10 are parts of file names. */
function spelling(job: Description, setting: Setting, node: Node): string {
  if (node.kind === "literal" && typeof node.value === "string") return node.value;
  const typed = setting.source.text.slice(node.start, node.end);
  if (/^[\w.+-]+$/.test(typed)) return typed;
  const [only, another] = job.textsOf(setting, node);
  if (only && !another) return only.text;
  return fail({ source: setting.source, offset: node.start }, `${setting.name}: expected a value or a list of values`);
}

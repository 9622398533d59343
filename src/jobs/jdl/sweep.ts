// Expands a parametric job into one description for each value.

import { Real } from "../../classad/real.ts";
import type { Node } from "../../classad/syntax.ts";
import type { Description, Setting } from "./description.ts";
import { DIRAC_PLACEHOLDER } from "./dialect.ts";
import { hasJobType } from "./job-type.ts";
import { rewrite } from "./rewrite.ts";
import { fail, type Place } from "./source.ts";
import { diracSequences, gliteValues, type Parameter } from "./sweep-values.ts";

export interface SweepPoint {
  readonly job: Description;
  /** What tells it from the others. */
  readonly label: string;
  /** gLite gives the job its value in the environment too. */
  readonly variable: string | undefined;
}

const SWEEP_ATTRIBUTE = /^parameter(s|start|step|factor)(\.|$)/;
const GLITE_PLACEHOLDERS = /_PARAM_/g;
const DIRAC_PLACEHOLDERS = new RegExp(DIRAC_PLACEHOLDER, "g");

/** Undefined for a job that is no sweep. `certain` says whether the dialect was chosen or recognised. */
export function expandSweep(job: Description, certain: boolean): Iterable<SweepPoint> | undefined {
  const template = job.with(new Map([...job.settings].filter(([key]) => !SWEEP_ATTRIBUTE.test(key))));
  if (job.dialect === "dirac" && template.written().includes("%j")) {
    job.findings.warnings.add(placeOf(template, /%j/), "%j stays as it is; the job finds its id in DROVER_JOB_ID");
  }
  if (!isSweep(job)) return undefined;
  return job.dialect === "dirac" ? diracPoints(job, template) : glitePoints(job, template, certain);
}

function isSweep(job: Description): boolean {
  const parameters = job.get("Parameters");
  if (!parameters) {
    if (hasJobType(job, "parametric")) fail(job.at("JobType"), "a parametric job needs Parameters");
    const [, stray] = [...job.settings].find(([key]) => SWEEP_ATTRIBUTE.test(key)) ?? [];
    if (stray) fail(stray, `${stray.name} is given without Parameters`);
    if (job.written().includes("_PARAM_")) {
      job.findings.warnings.add(placeOf(job, /_PARAM_/), "_PARAM_ stays as it is, since there are no Parameters");
    }
    return false;
  }
  if (parameters.value.kind !== "ad") return true;
  if (hasJobType(job, "parametric")) fail(job.at("Parameters"), "Parameters: expected a number or a list in { }");
  job.warn("Parameters", "Parameters is ignored: it is neither a number nor a list");
  return false;
}

function placeOf(job: Description, pattern: RegExp): Place {
  const holds = ({ source, value }: Setting): boolean => pattern.test(source.text.slice(value.start, value.end));
  return [...job.settings.values()].find(holds) ?? job.place;
}

function* glitePoints(job: Description, template: Description, certain: boolean): Generator<SweepPoint> {
  const values = gliteValues(job);
  if (!certain && job.get("Parameters")?.value.kind !== "list" && values.length !== job.number("Parameters")) {
    const readings = `${values.length} jobs to gLite and ${job.number("Parameters")} to DIRAC`;
    fail(job.at("Parameters"), `this is ${readings}; add JobType = "Parametric", or give --dialect`);
  }
  if (!hasJobType(job, "parametric")) job.warn("Parameters", 'read as a sweep, though JobType is not "Parametric"');
  if (!template.written().includes("_PARAM_") && DIRAC_PLACEHOLDER.test(template.written())) {
    const advice = "write _PARAM_ for the value, or give --dialect dirac";
    job.findings.warnings.add(placeOf(template, DIRAC_PLACEHOLDER), `% means nothing to gLite; ${advice}`);
  }
  for (const value of values) {
    const text = textOf(value);
    yield { job: filledIn(template, GLITE_PLACEHOLDERS, () => value), label: text, variable: text };
  }
}

function* diracPoints(job: Description, template: Description): Generator<SweepPoint> {
  const sequences = diracSequences(job);
  const count = sequences.get("")?.length ?? 0;
  if (template.written().includes("_PARAM_")) job.warn("Parameters", "DIRAC's dialect has %s in place of _PARAM_");
  for (let index = 0; index < count; index++) {
    const label = String(index).padStart(String(count - 1).length, "0");
    const valueFor = (placeholder: string): Parameter => {
      if (placeholder === "%n") return label;
      const name = placeholder.slice(2, -2);
      const value = sequences.get(name.toLowerCase())?.[index];
      return value ?? fail(job.at("Parameters"), `${placeholder} is used, but there is no Parameters.${name}`);
    };
    yield { job: filledIn(template, DIRAC_PLACEHOLDERS, valueFor), label, variable: undefined };
  }
}

function textOf(value: Parameter): string {
  return typeof value === "string" ? value : `{${value.join(",")}}`;
}

function filledIn(template: Description, placeholders: RegExp, valueFor: (found: string) => Parameter): Description {
  const paidFor = (placeholder: string): Parameter => {
    const value = valueFor(placeholder);
    template.findings.spend(template.place, textOf(value).length);
    return value;
  };
  const fill = (node: Node): Node | undefined => {
    const { start, end } = node;
    const literal = (value: string | number): Node => ({ kind: "literal", value, start, end });
    if (node.kind === "attribute" && node.name.match(placeholders)?.[0] === node.name) {
      const text = textOf(paidFor(node.name));
      return /^-?\d{1,15}(\.\d+)?$/.test(text) ? numeral(text, node) : literal(text);
    }
    if (node.kind !== "literal" || typeof node.value !== "string") return undefined;
    const whole = node.value.match(placeholders)?.[0] === node.value ? paidFor(node.value) : undefined;
    if (typeof whole === "object") return { kind: "list", items: whole.map(literal), start, end };
    return literal(whole ?? node.value.replace(placeholders, (found) => textOf(paidFor(found))));
  };
  const settings = new Map<string, Setting>();
  for (const [key, setting] of template.settings)
    settings.set(key, { ...setting, value: rewrite(setting.value, fill) });
  return template.with(settings);
}

function numeral(text: string, { start, end }: Node): Node {
  return { kind: "literal", value: text.includes(".") ? new Real(Number(text)) : Number(text), start, end };
}

// The values of sbatch's options, in sbatch's own forms and default units.

import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import { fail, quote } from "../jdl/source.ts";
import type { Directive } from "./directives.ts";

export interface TaskArray {
  /** Ascending. */
  readonly indices: readonly number[];
  readonly step: number;
  readonly maxRunning: number | undefined;
}

export function refuse(option: Directive, wanted: string): never {
  return fail(option, `--${option.name}: expected ${wanted}, found ${quote(option.value ?? "")}`);
}

export function countOf(option: Directive, text = option.value ?? ""): number {
  const [, digits, kilo] = /^\s*(\d{1,7})(k?)$/i.exec(text) ?? [];
  return Number(digits) * (kilo ? 1024 : 1) || refuse(option, "a whole number from 1");
}

/** Undefined for no limit. */
export function secondsOf(option: Directive): number | undefined {
  const text = option.value ?? "";
  if (/^(-1|infinite|unlimited)$/i.test(text)) return undefined;
  const [, days, clock] = /^(?:(\d{1,5})-)?(\d{1,8}(?::\d{1,8}){0,2})$/.exec(text) ?? [];
  if (clock === undefined) refuse(option, "minutes, MM:SS, HH:MM:SS, D-HH, D-HH:MM or D-HH:MM:SS");
  const parts = clock.split(":").map(Number);
  const units = days !== undefined || parts.length === 3 ? [3600, 60, 1] : [60, 1];
  return parts.reduce((sum, part, at) => sum + part * (units[at] ?? 0), Number(days ?? 0) * 86_400) || undefined;
}

export function mebibytesOf(option: Directive): number {
  const [, digits, unit = "m"] = /^(\d{1,12})(?:([kmgt])b?)?$/i.exec(option.value ?? "") ?? [];
  if (digits === undefined) refuse(option, "a whole number of megabytes, or one with K, M, G or T");
  return Math.ceil(Number(digits) * 1024 ** ("kmgt".indexOf(unit.toLowerCase()) - 1));
}

/** `[TYPE:]COUNT`, or a type alone. */
export function gpusOf(option: Directive, text: string): { model: string | undefined; count: number } {
  const [, model, count = "1"] =
    /^(?:(?!\d+$)([\w.+-]+)(?::|$))?(\d{1,4})?$/.exec(text) ?? refuse(option, "[TYPE:]COUNT");
  return { model, count: Number(count) };
}

export function arrayOf(option: Directive): TaskArray {
  const form = "indices such as 0-9, 1,3,8 or 0-20:5%2";
  const [, ranges = "", limit] = /^\[?([^%\]]*)\]?(?:%(\d{1,7}))?$/.exec(option.value ?? "") ?? [];
  const indices = new Set<number>();
  for (const range of ranges.split(",")) {
    const [, first, last = first, step = "1"] = /^(\d{1,7})(?:-(\d{1,7})(?::(\d{1,7}))?)?$/.exec(range) ?? [];
    if (first === undefined || Number(last) < Number(first) || Number(step) === 0) refuse(option, form);
    for (let index = Number(first); index <= Number(last); index += Number(step)) {
      if (indices.add(index).size <= JOB_LIMITS.jobsASubmission) continue;
      fail(option, `--array gives more than the limit of ${JOB_LIMITS.jobsASubmission} jobs`);
    }
  }
  const sorted = [...indices].sort((a, b) => a - b);
  const [first = 0, second = first + 1] = sorted;
  const isEven = sorted.every((index, at) => index === first + at * (second - first));
  return { indices: sorted, step: isEven ? second - first : 1, maxRunning: Number(limit) || undefined };
}

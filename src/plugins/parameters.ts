// Reads a typed value as the parameter that a plugin has declared.

import type * as z from "zod";
import { choice, decimal, duration, flag, listOf, parsedValue, size, text } from "../base/config-values.ts";
import { nearest } from "../base/text.ts";
import type { Parameter, ParameterValue } from "../contracts/plugin-protocol.ts";

export type Reading = { readonly value: ParameterValue; readonly fault?: undefined } | { readonly fault: string };

const UNITS: Partial<Record<Parameter["type"], string>> = { duration: " seconds", size: " bytes" };

export function readParameter(parameter: Parameter, typed: unknown): Reading {
  const result = schemaOf(parameter).safeParse(typed);
  // A refusal repeats the value.
  if (!result.success)
    return { fault: parameter.secret ? `expected ${parameter.type}` : (result.error.issues[0]?.message ?? "") };
  const { min = -Infinity, max = Infinity, type } = parameter;
  const value = result.data;
  if (typeof value === "number" && value < min) return { fault: `expected at least ${min}${UNITS[type] ?? ""}` };
  if (typeof value === "number" && value > max) return { fault: `expected at most ${max}${UNITS[type] ?? ""}` };
  return { value };
}

export function whyUnknownParameter(name: string, known: readonly string[]): string {
  const likely = nearest(name, known);
  if (likely !== undefined) return `the plugin has no such parameter; did you mean "${likely}"?`;
  return known.length === 0 ? "the plugin has no parameters" : `the plugin's parameters are ${known.join(", ")}`;
}

function schemaOf({ type, choices }: Parameter): z.ZodType<ParameterValue> {
  const word = choices ? choice(choices) : text;
  switch (type) {
    case "text":
      return word;
    case "list":
      return listOf(word);
    case "integer":
      return parsedValue("a whole number", (typed) =>
        /^\s*[-+]?\d{1,15}\s*$/.test(typed) ? Number(typed) : undefined,
      );
    case "number":
      return decimal;
    case "flag":
      return flag;
    case "duration":
      return duration.transform((ms) => ms / 1000);
    case "size":
      return size;
  }
}

// Puts a schema's refusals into a person's words, with the likely fix.

import type * as z from "zod";
import { nearest, oneLine } from "./text.ts";

export interface Fault {
  readonly path: readonly PropertyKey[];
  /** The key itself is wrong, not its value. */
  readonly atKey: boolean;
  readonly cause: string;
}

const SHAPES: Readonly<Record<string, string>> = {
  object: "keys with values",
  record: "keys with values",
  array: "a list",
};

export function faultsOf(schema: z.ZodType, data: unknown): Fault[] {
  const issues = schema.safeParse(data, { error: wordIssue, reportInput: true }).error?.issues ?? [];
  return issues.flatMap((issue): Fault[] => {
    if (issue.code === "unrecognized_keys") {
      const known = issue.message.split(" ");
      return issue.keys.map((key) => ({ path: [...issue.path, key], atKey: true, cause: unknownKey(key, known) }));
    }
    const key = issue.path.findLast((step) => typeof step === "string");
    if (key === undefined) return [{ path: issue.path, atKey: false, cause: issue.message }];
    const label = valueAt(data, issue.path) === undefined ? `"${key}" is missing` : key;
    return [{ path: issue.path, atKey: false, cause: `${label}: ${issue.message}` }];
  });
}

function unknownKey(key: string, known: readonly string[]): string {
  const likely = nearest(key, known);
  const hint = likely === undefined ? `the keys here are ${known.join(", ")}` : `did you mean "${likely}"?`;
  return `unknown key "${oneLine(key, 60)}"; ${hint}`;
}

function valueAt(data: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((value, step) => (typeof value === "object" && value ? Reflect.get(value, step) : value), data);
}

function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys": {
      // Only here is the schema at hand, so its keys travel in the message.
      const definition = issue.inst?._zod.def;
      return definition && "shape" in definition ? Object.keys(definition.shape ?? {}).join(" ") : "";
    }
    case "invalid_type":
      return `expected ${SHAPES[issue.expected] ?? `a ${issue.expected}`}`;
    default:
      return undefined;
  }
}

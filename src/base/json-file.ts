// Reads a JSON file that Drover wrote itself.

import type * as z from "zod";
import { DroverError, messageOf } from "./errors.ts";
import { readFileIfPresent } from "./files.ts";

/** Undefined if it is absent. */
export function readJsonFile<T>(path: string, schema: z.ZodType<T>): T | undefined {
  let result: z.ZodSafeParseResult<T>;
  try {
    const text = readFileIfPresent(path);
    if (text === undefined) return undefined;
    result = schema.safeParse(JSON.parse(text));
  } catch (cause) {
    throw new DroverError(`${path} cannot be read: ${messageOf(cause)}`, { cause });
  }
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new DroverError(`${path} is damaged: ${issue?.path.join(".")}: ${issue?.message}`);
}

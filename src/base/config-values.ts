// Schemas for the values that people type in configuration files. Each says what it wanted when it refuses.

import * as z from "zod";
import { messageOf } from "./errors.ts";
import { expandHostlist } from "./hostlist.ts";
import { nearest, oneLine } from "./text.ts";
import { parseDuration, parsePercent, parseSize } from "./units.ts";

export type Scalar = string | number | boolean;

/** A value read by `parse`, which gives undefined, or throws, for what it refuses. */
export function parsedValue<T>(wanted: string, parse: (text: string) => T | undefined): z.ZodType<T, Scalar> {
  const scalar = z.custom<Scalar>((input) => input !== null && !["object", "undefined"].includes(typeof input), {
    error: `expected ${wanted}`,
  });
  return scalar.transform((input, context) => {
    try {
      const value = parse(String(input));
      if (value !== undefined) return value;
      context.addIssue({ code: "custom", message: `expected ${wanted}, not "${oneLine(String(input), 60)}"` });
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
    }
    return z.NEVER;
  });
}

/** Text. YAML reads `27000` as a number, which is taken as the text that was typed. */
export const text = parsedValue("text", (typed) => typed);

/** In milliseconds. */
export const duration = parsedValue("a duration such as 30s, 5m or 1h", parseDuration);

/** In bytes. */
export const size = parsedValue("a size such as 512M or 4G", parseSize);

/** From 0 to 100. */
export const percent = parsedValue("a percentage from 0% to 100%", (typed) => {
  const value = parsePercent(typed);
  return value !== undefined && value <= 100 ? value : undefined;
});

export const decimal = parsedValue("a number", (typed) =>
  typed.trim() !== "" && Number.isFinite(Number(typed)) ? Number(typed) : undefined,
);

export const count = parsedValue("a whole number", (typed) =>
  /^\s*\d{1,15}\s*$/.test(typed) ? Number(typed) : undefined,
);

/** Also the yes, no, on and off of YAML 1.1, which Ansible users type. */
export const flag = parsedValue("true or false", (typed) => {
  if (/^(true|yes|on)$/i.test(typed.trim())) return true;
  return /^(false|no|off)$/i.test(typed.trim()) ? false : undefined;
});

/** One of the words, in any letter case. */
export function choice<const Word extends string>(words: readonly Word[]): z.ZodType<Word, Scalar> {
  return parsedValue(`one of ${words.join(", ")}`, (typed) => {
    const word = words.find((candidate) => candidate.toLowerCase() === typed.trim().toLowerCase());
    const likely = word === undefined ? nearest(typed, words) : undefined;
    if (likely !== undefined) throw new Error(`unknown value "${oneLine(typed, 60)}"; did you mean "${likely}"?`);
    return word;
  });
}

/** A list; a single value stands for a list of one. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((input) => (Array.isArray(input) || input === undefined ? input : [input]), z.array(item));
}

/** A hostlist, or a YAML list of them, as a set of names. */
export const hostlist: z.ZodType<ReadonlySet<string>> = z.preprocess(
  (input) => (Array.isArray(input) && input.every((item) => typeof item === "string") ? input.join(",") : input),
  parsedValue('a hostlist such as "n[01-16],login"', (typed) => new Set(expandHostlist(typed))),
);

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export function parseEndpoint(typed: string): Endpoint | undefined {
  const match = /^(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})$/.exec(typed.trim());
  if (!match || Number(match[3]) > 65_535) return undefined;
  return { host: match[1] ?? match[2] ?? "", port: Number(match[3]) };
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export const endpoint = parsedValue("HOST:PORT, such as 0.0.0.0:7420", parseEndpoint);

/** A value is not repeated in the refusal, since an address may hold a secret. */
export const httpUrl = parsedValue("an address", (typed) => {
  if (/^https?:\/\/\S+$/i.test(typed) && URL.canParse(typed)) return typed;
  throw new Error("expected an address that starts with http:// or https://");
});

/** An optional key whose schema is made only if the key is given, so that agents do not pay for the head's keys. */
export function whenGiven<T>(make: () => z.ZodType<T>): z.ZodOptional<z.ZodType<T>> {
  // `optional` looks into a lazy schema, but not beyond the start of a pipe.
  return z.unknown().pipe(z.lazy(make)).optional();
}

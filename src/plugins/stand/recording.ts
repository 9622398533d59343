// Reads a recording: the lines of `drover plugin record`, or the output of `drover events --json`.

import * as z from "zod";
import { parsedValue } from "../../base/config-values.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import { faultsOf } from "../../base/schema-faults.ts";
import { oneLine } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import { HEAD } from "../../contracts/envelope.ts";
import { EVENT, SEVERITIES } from "../../contracts/events.ts";

export interface Recorded {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly sender: string;
  readonly type: string;
  readonly payload: unknown;
  /** The file and the line or entry, to speak of it. */
  readonly place: string;
}

const MAX_BYTES = 64 << 20;

const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:?\d\d)$/;
const time = parsedValue("a time with its zone, such as 2030-01-31T08:00:00Z", (typed) =>
  TIME.test(typed) && !Number.isNaN(Date.parse(typed)) ? Date.parse(typed) : undefined,
);

const message = z.object({ time, sender: z.string(), type: z.string(), payload: z.unknown() });

const event = z
  .object({
    time,
    type: z.string(),
    node: z.string().nullish(),
    severity: z.enum(SEVERITIES).default("info"),
    message: z.string(),
    check: z.string().nullish(),
  })
  .transform(({ time, type, node, severity, message, check }) => ({
    time,
    sender: node ?? HEAD,
    type: `${EVENT.name}.${type}`,
    payload: { severity, message, ...(check ? { check } : {}) },
  }));

/** In the order of their times. */
export function readRecording(path: string): Recorded[] {
  const text = readTypedFile(path, MAX_BYTES);
  const entries = text.trimStart().startsWith("[") ? entriesOfList(text, path) : entriesOfLines(text, path);
  if (entries.length === 0) throw new InputError(`${path}: there are no messages in it`);
  return entries.map(([place, entry]) => recordedOf(entry, place)).sort((a, b) => a.time - b.time);
}

function entriesOfList(text: string, path: string): [string, unknown][] {
  const list = parseJson(text, path, 1) as unknown[];
  return list.map((entry, index) => [`${path}: entry ${index + 1}`, entry]);
}

function entriesOfLines(text: string, path: string): [string, unknown][] {
  return text
    .split("\n")
    .flatMap((line, index): [string, unknown][] =>
      line.trim() === "" ? [] : [[`${path}:${index + 1}:1`, parseJson(line, path, index + 1)]],
    );
}

function parseJson(text: string, path: string, firstLine: number): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const before = text.slice(0, Number(position ?? 0)).split("\n");
    const lineAndColumn = `${firstLine + before.length - 1}:${(before.at(-1)?.length ?? 0) + 1}`;
    // Some of the parser's messages quote the text in place of giving its position.
    const place = position === undefined && text.includes("\n") ? path : `${path}:${lineAndColumn}`;
    throw new InputError(
      `${place}: expected a JSON list, or one JSON object a line: ${oneLine(messageOf(error), 200)}`,
    );
  }
}

function recordedOf(entry: unknown, place: string): Recorded {
  const schema = typeof entry === "object" && entry !== null && "payload" in entry ? message : event;
  const result = schema.safeParse(entry);
  if (result.success) return { ...result.data, place };
  throw new InputError(`${place}: ${faultsOf(schema, entry)[0]?.cause}`);
}

// Reads an accounting file of any size, packed by gzip or not. Its first line tells its format.

import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, InputError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { JOBCOMP_LINE, jobcompReader } from "../batch/slurm/jobcomp.ts";
import { SacctJsonReader } from "../batch/slurm/sacct-json.ts";
import { SacctTextReader } from "../batch/slurm/sacct-text.ts";
import type { AccountingReader, AccountingRecord } from "../contracts/jobs.ts";
import { PBS_LOG_LINE, pbsLogReader } from "./job-pbs-log.ts";

const MAX_LINE_LENGTH = 1 << 20;
const GZIP = "1f8b";
const ENCODINGS: Readonly<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "no such file",
  EACCES: "permission denied",
  EISDIR: "is a directory, not a file",
  Z_BUF_ERROR: "the gzip data ends too early",
  Z_DATA_ERROR: "the gzip data is damaged",
};

/** `-` is standard input. Throws InputError where it cannot go on. */
export async function* accountingRecords(path: string): AsyncGenerator<AccountingRecord> {
  let json: SacctJsonReader | undefined;
  let reader: AccountingReader | undefined;
  let partial = "";
  let line = 0;
  const take = (text: string): AccountingRecord[] => {
    line += 1;
    if (!reader && /^\s*(#|$)/.test(text)) return [];
    reader ??= readerFor(text.trim(), line);
    return reader.take(text, line);
  };
  for await (const text of textOf(path)) {
    if (!reader && partial === "" && /^\s*\{/.test(text)) json ??= new SacctJsonReader();
    if (json) {
      yield* json.take(text);
      continue;
    }
    // A carriage return at the very end may be half of a line's end.
    const lines = (partial + text).split(/\r\n|\n|\r(?!$)/);
    partial = lines.pop() ?? "";
    yield* lines.flatMap(take);
    if (partial.length > MAX_LINE_LENGTH) throw new InputError(`line ${line + 1} is longer than the limit of 1 MiB`);
  }
  json?.end();
  if (partial !== "") yield* take(partial.trimEnd());
  yield* reader?.end?.() ?? [];
}

function readerFor(first: string, line: number): AccountingReader {
  if (JOBCOMP_LINE.test(first)) return jobcompReader;
  if (PBS_LOG_LINE.test(first)) return pbsLogReader;
  if (/\bJobID(Raw)?\b/i.test(first)) return new SacctTextReader();
  throw new InputError(
    `line ${line}, "${oneLine(first, 40)}", begins neither sacct --parsable2 with its heading, sacct --json, ` +
      "Slurm's jobcomp text nor a PBS accounting log",
  );
}

async function* textOf(path: string): AsyncGenerator<string> {
  try {
    const source: AsyncIterableIterator<Buffer> = (path === "-" ? process.stdin : createReadStream(path))[
      Symbol.asyncIterator
    ]();
    const first = await source.next();
    if (first.done) return;
    const whole = async function* (): AsyncGenerator<Buffer> {
      yield first.value;
      yield* source;
    };
    const magic = first.value.toString("hex", 0, 2);
    // An error in either stream also ends the loop below.
    const bytes = magic === GZIP ? pipeline(Readable.from(whole()), createGunzip(), () => {}) : whole();
    const decoder = new TextDecoder(ENCODINGS[magic]);
    for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
  } catch (cause) {
    throw new InputError(CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause), { cause });
  }
}

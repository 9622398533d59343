// What `drover eval` does: one expression from the arguments, or one for each line of standard input.

import { once } from "node:events";
import { InputError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import {
  type ClassAd,
  ClassAdSyntaxError,
  compileExpression,
  ErrorValue,
  formatValue,
  parseClassAd,
  toJson,
} from "../classad/index.ts";
import { type JsonOption, note, print, report } from "./output.ts";

interface Ads {
  readonly my?: string;
  readonly other?: string;
}

export interface EvalOptions extends JsonOption, Ads {
  readonly jsonl?: boolean;
}

const MAX_LINE = 4_000_000;

export async function runEval(text: string | undefined, options: EvalOptions): Promise<void> {
  if (text !== undefined && /^--[a-z][a-z-]*$/.test(text)) throw new InputError(`unknown option '${text}'`);
  if (options.jsonl) {
    if (text !== undefined) throw new InputError("--jsonl reads expressions from standard input, not from arguments");
    return answerLines(options);
  }
  if (text === undefined) throw new InputError("give an expression, or --jsonl to read them from standard input");
  const expression = parsed("expression", text, compileExpression);
  const value = expression.evaluate(...parseAds(options));
  report(options, toJson(value), () => [formatValue(value)]);
  for (const name of expression.unknownFunctions) note(`there is no function ${oneLine(name)}`);
  if (value instanceof ErrorValue && value.limit !== undefined) note(value.limit);
}

function parsed<T>(place: string, text: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof ClassAdSyntaxError ? new InputError(`${place}: ${error.message}`, { cause: error }) : error;
  }
}

function parseAds(ads: Ads): [my: ClassAd | undefined, other: ClassAd | undefined] {
  const parse = (side: keyof Ads) => {
    const text = ads[side];
    return text === undefined ? undefined : parsed(`the ${side} ad`, text, parseClassAd);
  };
  return [parse("my"), parse("other")];
}

/** The ads of the command line serve the lines that name none. */
async function answerLines(defaults: Ads): Promise<void> {
  parseAds(defaults);
  let number = 0;
  for await (const line of linesOf(process.stdin.setEncoding("utf8"))) {
    number++;
    if (line.length <= MAX_LINE && line.trim() === "") continue;
    print(JSON.stringify(answer(line, number, defaults)));
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  }
}

function answer(line: string, number: number, defaults: Ads): object {
  try {
    const request = readRequest(line, defaults);
    return toJson(parsed("expr", request.expr, compileExpression).evaluate(...parseAds(request)));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const message = `input line ${number}: ${error.message}`;
    note(message);
    if (error.cause instanceof ClassAdSyntaxError) return { type: "syntax_error", value: null };
    process.exitCode = 2;
    return { type: "error", value: null, error: message };
  }
}

function readRequest(line: string, defaults: Ads): Ads & { readonly expr: string } {
  if (line.length > MAX_LINE) throw new InputError(`longer than ${MAX_LINE} characters`);
  let fields: Readonly<Record<string, unknown>> | null;
  try {
    // Trimming also removes a byte order mark and a carriage return.
    fields = JSON.parse(line.trim());
  } catch {
    throw new InputError("not valid JSON");
  }
  const text = (name: string): string | undefined => {
    const value = fields?.[name] ?? undefined;
    if (value !== undefined && typeof value !== "string") throw new InputError(`"${name}" must be a string`);
    return value;
  };
  const expr = text("expr");
  if (expr === undefined) throw new InputError('expected an object with "expr"');
  return { expr, my: text("my") ?? defaults.my, other: text("other") ?? defaults.other };
}

/** Keeps no more of an overlong line than shows it to be one. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let pending = "";
  for await (const chunk of chunks) {
    for (const [index, part] of chunk.split("\n").entries()) {
      if (index > 0) {
        yield pending;
        pending = "";
      }
      if (pending.length <= MAX_LINE) pending += part;
    }
  }
  yield pending;
}

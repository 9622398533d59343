// Reads YAML against a schema. Every fault is reported as `file:line:column: cause`.

import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Pair,
  Parser,
  visit,
} from "yaml";
import type * as z from "zod";
import { InputError, messageOf } from "./errors.ts";
import { type Fault, faultsOf } from "./schema-faults.ts";
import { readTypedFile } from "./text-file.ts";

type Refuse = (offset: number, cause: string) => never;

export interface Placed<T> {
  readonly value: T;
  /** `file:line:column` of a part of it. */
  placeOf(part: readonly PropertyKey[]): string;
}

/** The keys below which there is other people's data: its keys keep their case, or its numbers are numbers however spelt. */
interface Verbatim {
  readonly keys: readonly string[];
  readonly numbers: readonly string[];
}

const MAX_BYTES = 1 << 20;
const MAX_DEPTH = 32;
const MAX_FAULTS_SHOWN = 10;

export function readYamlFile<T>(path: string, schema: z.ZodType<T>): T {
  return parseYaml(readTypedFile(path, MAX_BYTES), path, schema);
}

/** For a file whose parts are spoken of after it has been read. */
export function readPlacedYamlFile<T>(path: string, schema: z.ZodType<T>, verbatim: Verbatim): Placed<T> {
  return parsePlaced(readTypedFile(path, MAX_BYTES), path, schema, verbatim);
}

export function parseYaml<T>(text: string, path: string, schema: z.ZodType<T>): T {
  return parsePlaced(text, path, schema, { keys: [], numbers: [] }).value;
}

function parsePlaced<T>(text: string, path: string, schema: z.ZodType<T>, verbatim: Verbatim): Placed<T> {
  const lines = new LineCounter();
  const placeAt = (offset: number): string => {
    const { line, col } = lines.linePos(offset);
    return `${path}:${Math.max(line, 1)}:${Math.max(col, 1)}`;
  };
  const at = (offset: number, cause: string): string => `${placeAt(offset)}: ${cause}`;
  const refuse = (offset: number, cause: string): never => {
    throw new InputError(at(offset, cause));
  };

  const composer = new Composer({ merge: true, logLevel: "error" });
  const [document, second] = composer.compose(tokensOf(text, lines, refuse), true, text.length);
  if (!document) return refuse(0, "there is no YAML here");
  if (second) refuse(second.range[0], "a second document begins here; remove the ---");
  const [error] = [...document.errors, ...document.warnings];
  if (error) refuse(error.pos[0], explainSyntax(error.code, error.message, text.charAt(error.pos[0])));
  normalise(document, refuse, verbatim);

  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: 1000 }) ?? {};
  } catch (cause) {
    refuse(0, messageOf(cause));
  }
  // Compiling a parser costs more than it saves on one file.
  const result = schema.safeParse(data, { jitless: true });
  if (result.success) {
    return { value: result.data, placeOf: (part) => placeAt(offsetOf(document, { path: part, atKey: false })) };
  }

  const placed = faultsOf(schema, data).map((fault) => ({ offset: offsetOf(document, fault), cause: fault.cause }));
  const shown = placed.sort((a, b) => a.offset - b.offset).slice(0, MAX_FAULTS_SHOWN);
  const more = placed.length > shown.length ? [`and ${placed.length - shown.length} more`] : [];
  throw new InputError([...shown.map(({ offset, cause }) => at(offset, cause)), ...more].join("\n"));
}

/** Stops at the limit of nesting, before the parser has spent seconds on it. */
function* tokensOf(text: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH) refuse(parser.offset, `nested deeper than the limit of ${MAX_DEPTH}`);
  }
  yield* parser.end();
}

function explainSyntax(code: string, message: string, character: string): string {
  if (code === "TAB_AS_INDENT") return "a tab is used for indentation; YAML needs spaces";
  if (code === "DUPLICATE_KEY") return "this key is given twice";
  if (code === "TAG_RESOLVE_FAILED") return "a value that starts with ! must be in quotes";
  if (character === "`") return "a ` cannot start a value; if this is a Markdown fence, remove the line";
  if (character === "[") return `${message}; inside { } or [ ], put a hostlist in quotes: "n[1-4]"`;
  return message;
}

/** Folds the case of keys, keeps numbers as they were typed, and lets an empty section stand for none. */
function normalise(document: Document, refuse: Refuse, verbatim: Verbatim): void {
  visit(document, {
    Node(_, node, ancestors) {
      const offset = node.range?.[0] ?? 0;
      if (isAlias(node)) {
        const target = node.resolve(document);
        if (!target) refuse(offset, `no anchor &${node.source} comes before; a value that starts with * needs quotes`);
        if (ancestors.includes(target)) refuse(offset, `*${node.source} contains itself`);
      }
      const isBelow = (keys: readonly string[]): boolean =>
        ancestors.some((pair) => isPair(pair) && isScalar(pair.key) && keys.includes(String(pair.key.value)));
      if (isBelow(verbatim.numbers)) return;
      if (isScalar(node) && ["number", "boolean"].includes(typeof node.value) && String(node.value) !== node.source) {
        node.value = node.source;
      }
      if (!isMap(node)) return;
      const seen = new Set<string>();
      for (const { key } of node.items) {
        if (!isScalar(key) || typeof key.value !== "string") continue;
        const folded = isBelow(verbatim.keys) ? key.value : key.value.toLowerCase();
        if (seen.has(folded)) refuse(key.range?.[0] ?? offset, "this key is given twice");
        seen.add(folded);
        key.value = folded;
      }
      // Only at the top: an empty `nodes:` in a check must not silently come to mean all nodes.
      const isEmpty = ({ value }: Pair): boolean => isScalar(value) && value.value === null;
      if (node === document.contents) node.items = node.items.filter((pair) => !isEmpty(pair));
      const key = node.items.find(isEmpty)?.key;
      if (isScalar(key)) refuse(key.range?.[0] ?? offset, `"${key.value}" has no value; give it one, or remove it`);
    },
  });
}

/** Where the fault's value is, or else the nearest thing around it that exists. */
function offsetOf(document: Document, fault: Omit<Fault, "cause">): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const [index, step] of fault.path.entries()) {
    if (isAlias(node)) node = node.resolve(document);
    if (isMap(node)) {
      const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === step);
      node = fault.atKey && index === fault.path.length - 1 ? pair?.key : pair?.value;
    } else {
      node = isSeq(node) ? node.items[Number(step)] : undefined;
    }
    if (!isNode(node)) break;
    offset = node.range?.[0] ?? offset;
  }
  return offset;
}

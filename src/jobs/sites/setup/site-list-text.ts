// Changes one entry of `sites:` in the text of drover.yaml. Every other character stays, comments and layout too.

import { isMap, isNode, isScalar, isSeq, type Node, type Pair, parseDocument, stringify, type YAMLSeq } from "yaml";
import { InputError } from "../../../base/errors.ts";

export type EntryKeys = Readonly<Record<string, string | readonly string[] | undefined>>;

/** A text with \n line ends, and where its parts are. */
class ConfigText {
  readonly top: Node | null;
  readonly sites: Pair | undefined;
  readonly list: YAMLSeq | undefined;

  constructor(readonly text: string) {
    this.top = parseDocument(text.replaceAll("\u00a0", " ")).contents;
    this.sites = pairOf(this.top, "sites");
    this.list = isSeq(this.sites?.value) ? this.sites.value : undefined;
  }

  entry(name: string): Node {
    const entry = this.list?.items.find((item) => {
      const value = pairOf(item, "name")?.value;
      return isScalar(value) && value.source?.toLowerCase() === name.toLowerCase();
    });
    if (!isNode(entry)) throw new InputError("sites: is not a plain list with that entry");
    return entry;
  }

  spliced(start: number, end: number, inserted: string): string {
    return this.text.slice(0, start) + inserted + this.text.slice(end);
  }

  /** Adds lines below the one on which something ends. */
  withLinesAfter(node: unknown, lines: readonly string[]): string {
    const end = this.lineEnd(this.endOf(node));
    return this.spliced(end, end, lines.map((line) => `\n${line}`).join(""));
  }

  lineStart(offset: number): number {
    return this.text.slice(0, offset).lastIndexOf("\n") + 1;
  }

  lineEnd(offset: number): number {
    const end = this.text.indexOf("\n", offset);
    return end < 0 ? this.text.length : end;
  }

  indentOf(node: unknown): string {
    return " ".repeat(startOf(node) - this.lineStart(startOf(node)));
  }

  /** Of its last value. The range of a block takes in the comments below it, which are about what follows. */
  endOf(node: unknown): number {
    if (isMap(node) && !node.flow) return this.endOf(node.items.at(-1)?.value);
    if (isSeq(node) && !node.flow) return this.endOf(node.items.at(-1));
    return this.text.slice(0, isNode(node) ? node.range?.[1] : 0).trimEnd().length;
  }
}

export function withEntry(text: string, keys: EntryKeys): string {
  const config = new ConfigText(text);
  const { top, sites, list } = config;
  const pairs = pairsOf(keys);
  const inFlow = `{ ${pairs.join(", ")} }`;
  const inBlock = (indent: string): string[] => pairs.map((pair, index) => `${indent}${index ? "  " : "- "}${pair}`);

  if (list && !list.flow) return config.withLinesAfter(list, inBlock(config.indentOf(list)));
  if (list) return withLastItem(config, list, list.items.at(-1), inFlow);
  if (sites && isEmpty(sites.value)) {
    const bare = new ConfigText(config.spliced(config.endOf(sites.key), config.endOf(sites.value), ":"));
    return bare.withLinesAfter(bare.sites?.key, inBlock(`${config.indentOf(sites.key)}  `));
  }
  if (sites) {
    // One entry may stand without a list.
    if (!isMap(sites.value)) throw new InputError("sites: is not a plain list");
    return withEntry(asList(config, sites.value), keys);
  }
  if (isMap(top) && top.flow) return withLastItem(config, top, top.items.at(-1)?.value, `sites: [${inFlow}]`);
  const indent = isMap(top) ? config.indentOf(top) : "";
  const section = `${[`${indent}sites:`, ...inBlock(`${indent}  `)].join("\n")}\n`;
  const end = /^\.\.\.(\s|$)/m.exec(text)?.index ?? text.length;
  const gap = end === 0 ? "" : "\n\n".slice(/\n{0,2}$/.exec(text.slice(0, end))?.[0].length);
  return config.spliced(end, end, gap + section);
}

/** Sets those keys of an entry, and leaves its others. */
export function withKeys(text: string, name: string, keys: EntryKeys): string {
  let changed = listed(text);
  for (const [key, value] of Object.entries(keys)) {
    if (value === undefined) continue;
    const config = new ConfigText(changed);
    const entry = config.entry(name);
    const old = pairOf(entry, key);
    const [pair = ""] = pairsOf({ [key]: value });
    if (old) changed = config.spliced(startOf(old.key), config.endOf(old.value), pair);
    else if (isMap(entry) && entry.flow) changed = withLastItem(config, entry, entry.items.at(-1)?.value, pair);
    else changed = config.withLinesAfter(entry, [config.indentOf(entry) + pair]);
  }
  return changed;
}

export function withoutEntry(text: string, name: string): string {
  const config = new ConfigText(listed(text));
  const entry = config.entry(name);
  const { list, sites } = config;
  const end = config.endOf(entry);
  if (list?.flow) {
    const comma = /^\s*,[ \t]*/.exec(config.text.slice(end))?.[0] ?? "";
    const before = comma ? "" : (/,[ \t]*$/.exec(config.text.slice(0, startOf(entry)))?.[0] ?? "");
    return config.spliced(startOf(entry) - before.length, end + comma.length, "");
  }
  const dash = [...config.text.slice(0, startOf(entry)).matchAll(/^ *-(?=\s)/gm)].at(-1)?.index ?? 0;
  const rest = new ConfigText(config.spliced(dash, config.lineEnd(end) + 1, ""));
  if (list?.items.length !== 1) return rest.text;
  const start = rest.lineStart(startOf(sites?.key));
  const hasComment = rest.text.slice(start, rest.lineEnd(start)).includes("#");
  return hasComment ? rest.text : rest.spliced(start, rest.lineEnd(start) + 1, "").replace(/\n\n$/, "\n");
}

export function entryInFlowStyle(keys: EntryKeys): string {
  return `{ ${pairsOf(keys).join(", ")} }`;
}

function listed(text: string): string {
  const config = new ConfigText(text);
  return isMap(config.sites?.value) ? asList(config, config.sites.value) : text;
}

function asList(config: ConfigText, only: Node): string {
  const [start, end] = [startOf(only), config.endOf(only)];
  const typed = config.text.slice(start, end);
  return config.spliced(start, end, isMap(only) && only.flow ? `[${typed}]` : `- ${typed.replaceAll("\n", "\n  ")}`);
}

function withLastItem(config: ConfigText, collection: Node, last: unknown, item: string): string {
  const at = last === undefined ? startOf(collection) + 1 : config.endOf(last);
  return config.spliced(at, at, last === undefined ? item : `, ${item}`);
}

function pairsOf(keys: EntryKeys): string[] {
  return Object.entries(keys).flatMap(([key, value]) => {
    if (value === undefined) return [];
    return `${key}: ${typeof value === "string" ? scalar(value) : `[${value.map(scalar).join(", ")}]`}`;
  });
}

/** Reads the same in a block and between brackets. */
function scalar(value: string): string {
  const isPlain = /^[\w/~][\w/.@:=+~ -]*$/.test(value) && stringify(value, { lineWidth: 0 }) === `${value}\n`;
  // A bare no-break space is read as a space.
  return isPlain ? value : JSON.stringify(value).replaceAll("\u00a0", "\\u00a0");
}

function pairOf(map: unknown, key: string): Pair | undefined {
  if (!isMap(map)) return undefined;
  return map.items.find((pair) => isScalar(pair.key) && String(pair.key.value).toLowerCase() === key);
}

function isEmpty(value: unknown): boolean {
  return isScalar(value) && value.value === null;
}

function startOf(node: unknown): number {
  return (isNode(node) ? node.range?.[0] : undefined) ?? 0;
}

// What the `drover inventory` commands ask of the head, and how they print it.

import { csvRow } from "../base/csv.ts";
import { compressHostlist, expandHostlist } from "../base/hostlist.ts";
import { oneLine, plural } from "../base/text.ts";
import * as calls from "../client/inventory.ts";
import type * as api from "../contracts/inventory.ts";
import { localTime } from "./node-text.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";

interface Flags extends JsonOption {
  readonly csv?: boolean;
  readonly key?: string;
}

type Row = readonly string[];

const ABSENT = "(none)";
const NODES_A_REQUEST = 200;
const head = async () => (await connectToHead()).connection;

/** `rows` begin with the names of the columns. */
function present(flags: Flags, document: unknown, rows: () => readonly Row[], lines: () => readonly string[]): void {
  // Joined here, since a site's lines are too many to be passed as arguments.
  report(flags, document, () => [(flags.csv ? rows().map(csvRow) : lines()).join("\n")]);
}

export async function summary(flags: Flags & { node?: string }): Promise<void> {
  const found = await calls.inventorySummary(await head(), { node: flags.node, key: flags.key });
  const rows = () => [
    ["key", "value", "count", "nodes"],
    ...found.keys.flatMap(({ key, values }) => values.map((share) => [key, ...cellsOf(share, "")])),
  ];
  present(flags, found, rows, () => {
    if (found.count === 0) return ["No node has sent its inventory yet."];
    if (found.keys.length === 0) return ["No key matches."];
    const body = found.keys.flatMap(({ key, values }) =>
      values.map((share, index) => [index === 0 ? key : "", ...cellsOf(share, ABSENT)]),
    );
    return table([["KEY", "VALUE", "COUNT", "NODES"], ...body]);
  });
  if (found.missing !== "" && !flags.json) note(`No inventory yet: ${found.missing}`);
}

function cellsOf({ value, count, nodes }: api.ValueShare, absent: string): Row {
  return [value ?? absent, String(count), nodes];
}

export async function show(hostlist: string, flags: Flags): Promise<void> {
  const connection = await head();
  const names = expandHostlist(hostlist);
  const found: api.NodeInventory[] = [];
  for (let start = 0; start < names.length; start += NODES_A_REQUEST) {
    const node = compressHostlist(names.slice(start, start + NODES_A_REQUEST));
    found.push(...(await calls.nodeInventories(connection, { node, key: flags.key })));
  }
  const rows = () => [
    ["node", "key", "value", "since"],
    ...found.flatMap(({ node, items }) => items.map(({ key, value, since }) => [node, key, value, since])),
  ];
  present(flags, found, rows, () => found.flatMap((node) => ["", ...nodeLines(node, flags)]).slice(1));
}

function nodeLines({ node, items, unread }: api.NodeInventory, flags: Flags): string[] {
  const values = table(items.map(({ key, value, since }) => [key, value, `since ${localTime(since)}`]));
  const nothing = flags.key === undefined ? "It has sent no inventory yet." : "No key matches.";
  const gaps = unread.map(({ key, cause }) => oneLine(`Not read: ${key === "*" ? "anything" : key} (${cause})`));
  return [node, ...[...(items.length === 0 ? [nothing] : values), ...gaps].map((line) => `  ${line}`)];
}

export async function history(flags: Flags & { node?: string; since?: string; limit: number }): Promise<void> {
  const { node, key, since, limit } = flags;
  const found = await calls.inventoryHistory(await head(), { node, key, since, limit });
  const rows = () => [
    ["time", "node", "key", "from", "to"],
    ...found.map((change) => [change.time, change.node, change.key, change.from ?? "", change.to ?? ""]),
  ];
  present(flags, found, rows, () => (found.length === 0 ? ["No changes."] : historyLines(found)));
  if (found.length === limit) note(`These are the newest ${limit}; --limit, --since, --node and --key change that.`);
}

/** The same change within a minute is one line. */
function historyLines(changes: readonly api.InventoryChange[]): string[] {
  const alike = new Map<string, { first: api.InventoryChange; nodes: Set<string> }>();
  for (const change of changes) {
    const identity = JSON.stringify([change.time.slice(0, 16), change.key, change.from, change.to]);
    if (!alike.has(identity)) alike.set(identity, { first: change, nodes: new Set() });
    alike.get(identity)?.nodes.add(change.node);
  }
  const body = [...alike.values()].map(({ first: { time, key, from, to }, nodes }) => [
    localTime(time),
    key,
    from ?? ABSENT,
    to ?? ABSENT,
    compressHostlist(nodes),
  ]);
  return table([["TIME", "KEY", "FROM", "TO", "NODES"], ...body]);
}

export async function diff(flags: Flags & { group?: string }): Promise<void> {
  const found = await calls.inventoryDiff(await head(), { group: flags.group, key: flags.key });
  const rows = () => [["group", "key", "standing", "value", "count", "nodes"], ...found.flatMap(diffRows)];
  present(flags, found, rows, () =>
    found.length === 0 ? ["No node has sent its inventory yet."] : found.flatMap(groupLines),
  );
}

function diffRows({ group, differences }: api.GroupDiff): Row[] {
  return differences.flatMap(({ key, majority, others }) => [
    ...(majority ? [[group, key, "majority", ...cellsOf(majority, "")]] : []),
    ...others.map((share) => [group, key, majority ? "differs" : "tie", ...cellsOf(share, "")]),
  ]);
}

function groupLines({ group, kind, count, differences }: api.GroupDiff): string[] {
  const title = oneLine(`${kind === "site" ? "site" : `${kind} ${group}`}, ${plural(count, "node")}`);
  if (differences.length === 0) return [`${title}: ${count > 1 ? "no differences" : "nothing to compare"}`];
  const body = differences.flatMap(({ key, majority, others }) => {
    const usual = majority ? `${majority.value ?? ABSENT} on ${plural(majority.count, "node")}` : "no majority: a tie";
    return others.map(({ value, nodes }, index) => [index ? "" : key, nodes, value ?? ABSENT, index ? "" : usual]);
  });
  return [`${title}:`, ...table([["KEY", "NODES", "VALUE", "USUAL"], ...body]).map((line) => `  ${line}`)];
}

export async function refresh(hostlist: string, flags: JsonOption): Promise<void> {
  const answers = await calls.refreshInventory(await head(), hostlist);
  const byMessage = new Map<string, string[]>();
  for (const { node, message } of answers) {
    if (!byMessage.has(message)) byMessage.set(message, []);
    byMessage.get(message)?.push(node);
  }
  report(flags, answers, () => [...byMessage].map(([text, nodes]) => `${compressHostlist(nodes)}: ${oneLine(text)}`));
  if (answers.some(({ ok }) => !ok)) process.exitCode = 1;
}

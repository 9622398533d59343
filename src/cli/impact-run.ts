// The work of `drover plugin usage` and `drover plugin sample`.

import { InputError } from "../base/errors.ts";
import { compressHostlist } from "../base/hostlist.ts";
import { plural } from "../base/text.ts";
import { pluginUsage, samplePlugin } from "../client/impact.ts";
import type { ActionResult } from "../contracts/api.ts";
import { HEAD } from "../contracts/envelope.ts";
import { IMPACT, type UsageReport } from "../contracts/impact.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";

interface SampleFlags extends JsonOption {
  readonly nodes?: string;
  readonly head?: boolean;
  readonly every?: number;
  readonly for?: number;
}

export async function usage(flags: JsonOption & { nodes?: string }): Promise<void> {
  const found = await pluginUsage((await connectToHead()).connection, flags.nodes);
  report(flags, found, () => usageLines(found));
  if (found.missing !== "" && !flags.json) {
    note(
      `No figures from ${found.missing}. They come every 30 rounds, or on \`drover plugin sample ${IMPACT} --nodes L\`.`,
    );
  }
}

export async function sample(plugin: string, flags: SampleFlags): Promise<void> {
  if ((flags.nodes === undefined) === !flags.head) throw new InputError("give either --nodes or --head");
  const order = { plugin, nodes: flags.nodes ?? HEAD, everyMs: flags.every, forMs: flags.for };
  const results = await samplePlugin((await connectToHead()).connection, order);
  report(flags, results, () => resultLines(results));
  if (results.some(({ ok }) => !ok)) process.exitCode = 1;
}

const percent = (value: number): string => `${value.toFixed(4)}%`;

function usageLines({ plugins, head, measured }: UsageReport): string[] {
  const lines: string[] = [];
  if (plugins.length > 0) {
    const rows = plugins.map((row) => [
      row.name,
      String(row.nodes),
      percent(row.meanPercent),
      percent(row.maxPercent),
      row.maxNode,
    ]);
    lines.push(`Share of one core, on ${plural(measured, "node")}:`);
    lines.push(...table([["PLUGIN", "NODES", "MEAN", "HIGHEST", "ON"], ...rows]));
  }
  if (head.length > 0) {
    if (lines.length > 0) lines.push("");
    lines.push("Share of one core, on the head:");
    lines.push(...table([["PLUGIN", "CPU"], ...head.map((row) => [row.name, percent(row.meanPercent)])]));
  }
  return lines;
}

/** One line for all nodes that gave the same answer. */
function resultLines(results: readonly ActionResult[]): string[] {
  const byMessage = new Map<string, string[]>();
  for (const { node, message } of results) {
    if (!byMessage.has(message)) byMessage.set(message, []);
    byMessage.get(message)?.push(node);
  }
  return [...byMessage].map(
    ([message, nodes]) => `${nodes[0] === HEAD ? "head" : compressHostlist(nodes)}: ${message}`,
  );
}

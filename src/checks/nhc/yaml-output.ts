// Writes translated lines as a drover.yaml, each check under the line that it came from.

import { Document, isSeq, visit } from "yaml";
import { oneLine } from "../../base/text.ts";
import type { Entry } from "./call.ts";
import type { TranslatedLine } from "./translate.ts";

const WIDTH = 120;

export function formatConfiguration(path: string, lines: readonly TranslatedLine[]): string {
  const hasChecks = lines.some(({ entries }) => entries.length > 0);
  return [
    `# Imported from ${oneLine(path)}. docs/nhc.md describes the cut-over.`,
    "",
    "repair:",
    "  mode: observe # drains nothing; change it to act once NHC is switched off",
    '  adopt_reasons: ["NHC:"] # in act mode, Drover takes over the nodes that NHC drained',
    "",
    hasChecks ? "checks:" : "checks: []",
    ...lines.flatMap(formatLine).map((line) => `  ${line}`.trimEnd()),
  ].join("\n");
}

/** The warnings that are about running under an agent, each given once, at the first line that it concerns. */
export function withAgentWarnings(lines: readonly TranslatedLine[]): TranslatedLine[] {
  const advice = new Map<(entry: Entry) => boolean, string>([
    [
      (entry) => entry.check === "command" || entry.lines !== undefined,
      "here and below: commands from a head run, and files' contents are read, as nobody, " +
        "unless agent.commands says root in the node's own drover.yaml",
    ],
    [
      (entry) => entry.nhc !== undefined,
      "here and below: an agent runs lines of shell every 5 minutes, also during jobs; mind that for benchmarks",
    ],
    [
      (entry) => (entry.nodes ?? entry.hosts) !== undefined,
      "here and below: targets also match a node's name without its domain, where NHC tries only the full host name",
    ],
  ]);
  return lines.map((line) => {
    const due = [...advice].filter(([concerns]) => line.entries.some(concerns));
    for (const [concerns] of due) advice.delete(concerns);
    return { ...line, warnings: [...line.warnings, ...due.map(([, text]) => text)] };
  });
}

function formatLine({ line, entries, warnings }: TranslatedLine): string[] {
  const original = line.typed.split("\n").map((typed) => {
    const shown = oneLine(typed, typed.length + 1);
    if (line.kind !== "comment") return `# line ${line.number}: ${shown}`;
    return shown === "" || shown.startsWith("#") ? shown : `# ${shown}`;
  });
  return [
    ...original,
    ...warnings.map((warning) => `#   warning: ${oneLine(warning)}`),
    ...entries.flatMap(formatEntry),
  ];
}

function formatEntry(entry: Entry): string[] {
  const options = { lineWidth: 0, blockQuote: false, aliasDuplicateObjects: false };
  const inline = new Document(entry, options).toString({ ...options, collectionStyle: "flow" }).trim();
  if (inline.length + 4 <= WIDTH && !inline.includes("\n")) return [`- ${inline}`];
  const block = new Document([entry], options);
  visit(block, {
    Pair(_, { value }) {
      if (isSeq(value) && JSON.stringify(value).length < WIDTH - 30) value.flow = true;
    },
  });
  return block.toString(options).trimEnd().split("\n");
}

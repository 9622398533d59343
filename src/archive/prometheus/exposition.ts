// Prometheus's text format, version 0.0.4.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import { exactNumber } from "../../base/exact-number.ts";
import { oneLine } from "../../base/text.ts";
import { type Family, labelText, nodeLabel, type Sheet } from "./series.ts";

export const EXPOSITION_TYPE = "text/plain; version=0.0.4; charset=utf-8";

const LINES_A_TURN = 10_000;

/** The head does its other work meanwhile, so `sheets` should make each only when it is asked for. */
export async function exposition(sheets: Iterable<Sheet>): Promise<Buffer> {
  // The lines of a family must stand together.
  const families = new Map<string, { done: Buffer[]; text: string }>();
  const putAway = (): void => {
    for (const family of families.values()) {
      family.done.push(Buffer.from(family.text));
      family.text = "";
    }
  };
  let lines = 0;
  for (const { node, series, values } of sheets) {
    const ofNode = labelText(nodeLabel(node));
    for (const [index, { family, labelText: own, scale }] of series.entries()) {
      let written = families.get(family.name);
      if (!written) {
        written = { done: [], text: heading(family) };
        families.set(family.name, written);
      }
      const labels = ofNode !== "" && own !== "" ? `${ofNode},${own}` : ofNode + own;
      const value = valueText((values[index] as number) * scale);
      written.text += labels === "" ? `${family.name} ${value}\n` : `${family.name}{${labels}} ${value}\n`;
    }
    lines += series.length;
    if (lines < LINES_A_TURN) continue;
    lines = 0;
    putAway();
    await yieldToOthers();
  }
  putAway();
  return Buffer.concat([...families.keys()].sort().flatMap((name) => families.get(name)?.done ?? []));
}

function heading({ name, type, help }: Family): string {
  return `# HELP ${name} ${oneLine(help).replaceAll("\\", "\\\\")}\n# TYPE ${name} ${type}\n`;
}

function valueText(value: number): string {
  if (value === Number.POSITIVE_INFINITY) return "+Inf";
  return value === Number.NEGATIVE_INFINITY ? "-Inf" : exactNumber(value);
}

// What a Slurm node state means: a base state, flags joined by +, and perhaps a suffix, which is a flag too.

import type { BatchNode } from "../../contracts/batch.ts";

export type NodeState = Omit<
  BatchNode,
  "name" | "reason" | "reasonBy" | "address" | "hostname" | "partitions" | "cpus" | "allocatedCpus"
>;

const BASES = new Set(["UNKNOWN", "DOWN", "IDLE", "ALLOCATED", "ERROR", "MIXED", "FUTURE"]);

const DRAIN = ["DRAIN", "FAIL"];
const BUSY = ["ALLOCATED", "MIXED", "COMPLETING"];
const POWER_SAVED = ["POWERING_UP", "POWER_UP", "POWERING_DOWN", "POWERED_DOWN", "POWER_DOWN", "FUTURE"];
const REBOOTING = ["REBOOT_REQUESTED", "REBOOT_ISSUED"];
const OTHER_FLAGS = [
  ...["BLOCKED", "CLOUD", "DYNAMIC_FUTURE", "DYNAMIC_NORM", "EXTERNAL", "INVALID_REG", "MAINTENANCE"],
  ...["NOT_RESPONDING", "PERFCTRS", "PLANNED", "RESERVED", "RESUME"],
];
const KNOWN = new Set([...BASES, ...DRAIN, ...BUSY, ...POWER_SAVED, ...REBOOTING, ...OTHER_FLAGS]);

const SUFFIXES: Readonly<Record<string, string>> = {
  "*": "NOT_RESPONDING",
  "~": "POWERED_DOWN",
  "#": "POWERING_UP",
  "!": "POWER_DOWN",
  "%": "POWERING_DOWN",
  $: "MAINTENANCE",
  "@": "REBOOT_REQUESTED",
  "^": "REBOOT_ISSUED",
  "-": "PLANNED",
  "+": "COMPLETING",
};

export function readNodeState(text: string): NodeState {
  const spelledOut = text.toUpperCase().replace(/[*~#!%$@^-]|\+$/g, (suffix) => `+${SUFFIXES[suffix]}`);
  const words = spelledOut.split("+");
  const has = (...wanted: string[]): boolean => wanted.some((word) => words.includes(word));
  const understood = BASES.has(words[0] ?? "") && words.every((word) => KNOWN.has(word));
  return {
    state: understood ? label(words) : text.toLowerCase(),
    understood,
    drain: has(...DRAIN),
    down: has("DOWN", "ERROR"),
    busy: has(...BUSY),
    ...(has("COMPLETING") && !has("ALLOCATED", "MIXED") ? { onlyCompleting: true } : {}),
    responding: !has("NOT_RESPONDING"),
    powerSaved: has(...POWER_SAVED),
    rebooting: has(...REBOOTING),
    maintenance: has("MAINTENANCE"),
    ...(has("RESERVED") ? { reserved: true } : {}),
  };
}

/** The one word that matters most to a person. */
function label(words: readonly string[]): string {
  if (words.includes("REBOOT_ISSUED")) return "rebooting";
  if (words.includes("DOWN")) return "down";
  if (DRAIN.some((word) => words.includes(word))) {
    return BUSY.some((word) => words.includes(word)) ? "draining" : "drained";
  }
  const notable = ["POWERING_UP", "POWERING_DOWN", "POWERED_DOWN", "MAINTENANCE", "COMPLETING"];
  const word = notable.find((flag) => words.includes(flag)) ?? words[0] ?? "";
  return word.toLowerCase().replace("_", "-");
}

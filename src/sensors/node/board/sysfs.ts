// Looking around under /sys, where a thing that is absent or may not be read is simply not there.

import { accessSync, constants, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Machine } from "../machine.ts";

const LOOK_AGAIN_MS = 600_000;

/** The matching names in a folder, with `cpu2` before `cpu10`. */
export function namesIn(folder: string, pattern: RegExp): string[] {
  try {
    if (!statSync(folder, { throwIfNoEntry: false })) return [];
    const names = readdirSync(folder).filter((name) => pattern.test(name));
    return names.sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
  } catch {
    return [];
  }
}

export function textAt(...path: string[]): string | undefined {
  try {
    return readFileSync(join(...path), "utf8").trim();
  } catch {
    return undefined;
  }
}

/** NaN for anything but a whole number. */
export function integerOf(text: string | undefined): number {
  return text !== undefined && /^-?\d+\s*$/.test(text) ? Number(text) : Number.NaN;
}

/** Remembers what `look` found for ten minutes, since hardware seldom comes or goes. */
export function seldom<Found>({ clock }: Machine, look: () => Found): () => Found {
  let last: { found: Found; at: number } | undefined;
  return () => {
    const at = clock.monotonic();
    if (last === undefined || at - last.at >= LOOK_AGAIN_MS) last = { found: look(), at };
    return last.found;
  };
}

export function mayRead(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

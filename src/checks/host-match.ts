// The `hosts` key: a match string for a node's name or for its kernel's host name, which may include a domain.

import { hostname } from "node:os";
import { join } from "node:path";
import { readFileIfPresent } from "../base/files.ts";
import { bounded, type Match } from "./match-string.ts";

export function kernelHostName(root: string): string {
  const recorded = root === "/" ? undefined : readFileIfPresent(join(root, "proc/sys/kernel/hostname"));
  return recorded?.trim() || hostname();
}

/** One of the names must fit; for a negated pattern, none. */
export function coversHost(hosts: Match, names: readonly string[]): boolean {
  return bounded(() => names.some((name) => hosts.fits(name))) !== hosts.negated;
}

// Users' names from the passwd file alone, which cannot hang as a directory service can.

import { join } from "node:path";
import { readFileIfPresent } from "../../../base/files.ts";

/** By uid. */
export function localUserNames(root: string): Map<string, string> {
  const rows = (readFileIfPresent(join(root, "etc/passwd")) ?? "").matchAll(/^([^:\n]+):[^:\n]*:(\d+):/gm);
  // The first entry for a uid counts.
  return new Map([...rows].reverse().map(([, name = "", uid = ""]) => [uid, name]));
}

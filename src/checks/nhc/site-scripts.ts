// NHC's include directory, as far as it can be seen from where the file is read.

import { readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isRoot } from "../../base/home.ts";
import { whyNotRootOwned } from "../../base/programs.ts";
import { readTypedFile } from "../../base/text-file.ts";

export const USUAL_SCRIPTS = "/etc/nhc/scripts";
const NHC_OWN = /^(common\.|lbnl_|ww_|csc_nvidia_smi\.)/;
const MAX_SCRIPT_BYTES = 1 << 20;

/** Root does not take up a folder that someone else could have put there. */
export function scriptsBeside(path: string): string | undefined {
  const folder = join(dirname(resolve(path)), "scripts");
  if (folder === USUAL_SCRIPTS || !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  return isRoot() && whyNotRootOwned(folder) !== undefined ? undefined : folder;
}

/** The checks that the site's own scripts define. Some may replace built-in ones. */
export function siteCheckNames(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => name.endsWith(".nhc") && !NHC_OWN.test(name))
      .map((name) => readTypedFile(join(folder, name), MAX_SCRIPT_BYTES))
      .flatMap((script) => [...script.matchAll(/^[ \t]*(?:function +(check_\w+)|(check_\w+) *\(\))/gm)])
      .map(([, keyworded, bare = ""]) => keyworded ?? bare);
  } catch {
    // The folder need only exist on the nodes.
    return [];
  }
}

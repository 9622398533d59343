// Makes a plugin's folder from one of the templates.

import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { codeOf, InputError } from "../../base/errors.ts";
import { packagePath } from "../../base/package.ts";
import { oneLine } from "../../base/text.ts";
import { PLUGIN_NAME, type PluginKind } from "../../contracts/plugin-protocol.ts";
import { whyNotPermitted } from "../external/permitted-types.ts";

export const TEST_FILE = "test.yaml";

export interface Template {
  readonly kind: PluginKind | "nagios";
  readonly language: "python" | "typescript" | "shell";
}

/** The plugin has the folder's name. Gives the paths of its files, the one to edit first. */
export function newPlugin(dir: string, template: Template): string[] {
  const name = basename(dir);
  if (!PLUGIN_NAME.test(name)) {
    const rule = "a name has up to 40 lower-case letters, digits and hyphens, and starts with a letter";
    throw new InputError(`"${oneLine(name, 60)}" cannot name a plugin: ${rule}`);
  }
  const isTaken = ["metric", "event"].some((family) => whyNotPermitted(`${family}.${name}`) !== undefined);
  if (template.kind === "nagios" && whyNotPermitted(`metric.${name}`) !== undefined) {
    throw new InputError(`metric.${name} is Drover's own; choose another name, such as nagios-${name}`);
  }
  const stem = isTaken && template.kind !== "nagios" ? `site-${name}` : name;
  const files = filesOf(template);
  makeFolder(dir);
  try {
    return files.map(([file, source]) => {
      // A metric's name has no hyphen, which an expression would read as a minus.
      const text = readFileSync(source, "utf8").replace(/my([-_])plugin/g, (_, dash) => stem.replaceAll("-", dash));
      writeFileSync(join(dir, file), text, { flag: "wx", mode: text.startsWith("#!") ? 0o755 : 0o644 });
      return join(dir, file);
    });
  } catch (error) {
    rmSync(dir, { recursive: true });
    throw error;
  }
}

function filesOf({ kind, language }: Template): [name: string, source: string][] {
  const root = packagePath("templates", "plugins");
  const folder = kind === "nagios" ? join(root, kind) : join(root, language, kind);
  const own = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  const test = join(root, "tests", `${kind}.yaml`);
  return [...own.map(({ name }): [string, string] => [name, join(folder, name)]), [TEST_FILE, test]];
}

function makeFolder(dir: string): void {
  try {
    mkdirSync(dir);
  } catch (error) {
    if (codeOf(error) === "EEXIST") throw new InputError(`${dir} exists already, and is left as it is`);
    if (codeOf(error) === "ENOENT") throw new InputError(`${dir} cannot be made: the folder around it does not exist`);
    throw error;
  }
}

// Lets a plugin.mjs import `drover-hpc/plugin` where nothing is installed. The module travels in the environment,
// since the plugin's account may not be able to read Drover's own folder.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../base/package.ts";

const VARIABLE = "DROVER_PRELOAD";

/** For Node, before the plugin's file. */
export const PRELOAD_WORDS = ["--import", `data:text/javascript,await import(process.env.${VARIABLE})`];

export function preloadEnvironment(dir: string): NodeJS.ProcessEnv {
  if (!existsSync(join(dir, "plugin.mjs"))) return {};
  const sdk = asUrl(readFileSync(packagePath("dist/plugin/index.mjs"), "utf8"));
  const hooks = `export const resolve = (name, context, next) =>
    name === "drover-hpc/plugin" ? { url: "${sdk}", shortCircuit: true } : next(name, context);`;
  // Where Node has registerHooks, that saves the thread that register starts.
  const preload = `import module from "node:module";
    const hooks = "${asUrl(hooks)}";
    if (module.registerHooks) module.registerHooks(await import(hooks));
    else module.register(hooks);`;
  return { [VARIABLE]: asUrl(preload) };
}

function asUrl(source: string): string {
  return `data:text/javascript;base64,${Buffer.from(source).toString("base64")}`;
}

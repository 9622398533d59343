// Where this installation keeps the runner: one script that needs nothing but Node, and is copied to each site.

import { existsSync } from "node:fs";
import { DroverError } from "../base/errors.ts";
import { packagePath } from "../base/package.ts";

export function runnerScriptPath(): string {
  const path = packagePath("dist", "runner.cjs");
  if (!existsSync(path)) throw new DroverError(`${path} is missing; \`npm run build\` makes it`);
  return path;
}

// Drover's own installation, whether it runs from dist/ or from its sources.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

export function packagePath(...parts: readonly string[]): string {
  let root = dirname(fileURLToPath(import.meta.url));
  while (root !== "/" && !isPackageRoot(root)) root = dirname(root);
  return join(root, ...parts);
}

// dist/ has a package.json of its own, which only marks the launcher as CommonJS.
function isPackageRoot(folder: string): boolean {
  return existsSync(join(folder, "package.json")) && !existsSync(join(folder, "chunks"));
}

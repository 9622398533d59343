// Runs bench/main.ts, which Node 20 cannot read by itself.

import { rmSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

// Two folders deep, since test/support finds the repository from there.
const outfile = "dist/bench/main.mjs";
await build({
  absWorkingDir: process.cwd(),
  entryPoints: ["bench/main.ts"],
  outfile,
  bundle: true,
  packages: "external",
  format: "esm",
  platform: "node",
  logLevel: "warning",
});
process.on("exit", () => rmSync("dist/bench", { recursive: true, force: true }));
await import(pathToFileURL(outfile).href);

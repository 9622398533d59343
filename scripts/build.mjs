// Bundles the program and the dashboard into dist/. Each command loads only the chunks that it needs.

import { chmodSync, existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build as bundle } from "esbuild";
import { build as bundleWeb } from "vite";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

await bundle({
  entryPoints: { drover: "src/cli/main.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: ["libsql"],
  minifyWhitespace: true,
  minifySyntax: true,
  // Bundled CommonJS libraries load Node's own modules with require.
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
  logLevel: "warning",
});
chmodSync("dist/drover.js", 0o755);

if (existsSync("web/index.html") && !process.argv.includes("--no-web"))
  await bundleWeb({ root: "web", logLevel: "warn" });

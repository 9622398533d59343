// Bundles the program and the dashboard into dist/. Each command loads only the chunks that it needs.
// Chunks are named after their content and the launcher is replaced last, so a running Drover is not disturbed.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build as bundle, transform } from "esbuild";

const FOR_NODE = { platform: "node", target: "node20", logLevel: "warning" };

/** @param {string} path @param {string} text @param {number} [mode] */
function replaceFile(path, text, mode = 0o644) {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode });
  renameSync(draft, path);
}

/** esbuild splits only ES modules, and Node 20 caches only scripts. So each chunk becomes a function for the launcher. */
async function asScript(/** @type {string} */ esModule) {
  const { code } = await transform(esModule, {
    ...FOR_NODE,
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta": "importMeta" },
    // Names are kept, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
  });
  return `(function(module,require,importMeta){"use strict";${code}\n})`;
}

async function buildProgram() {
  const { outputFiles } = await bundle({
    ...FOR_NODE,
    absWorkingDir: process.cwd(),
    entryPoints: ["src/cli/main.ts"],
    entryNames: "start-[hash]",
    outdir: "dist/chunks",
    bundle: true,
    splitting: true,
    format: "esm",
    external: ["libsql"],
    // The same library as ES modules: what is unused is left out, and it does not read the environment at each token.
    alias: { yaml: "./node_modules/yaml/browser/index.js" },
    write: false,
  });
  mkdirSync("dist/chunks", { recursive: true });
  const digest = createHash("sha256");
  for (const { path, text } of outputFiles) {
    const script = await asScript(text);
    digest.update(script);
    replaceFile(path, script);
  }
  const main = outputFiles.map(({ path }) => `./${basename(path)}`).find((name) => name.startsWith("./start-"));
  const launcher = await transform(readFileSync("scripts/launcher.cjs", "utf8"), {
    ...FOR_NODE,
    define: { "BUILD.id": JSON.stringify(digest.digest("hex")), "BUILD.main": JSON.stringify(main) },
  });
  replaceFile("dist/package.json", '{ "type": "commonjs" }\n');
  replaceFile("dist/drover.js", launcher.code, 0o755);
}

/** What is copied to sites, and runs on their compute nodes: one script that needs nothing but Node. */
async function buildRunner() {
  const { outputFiles } = await bundle({
    ...FOR_NODE,
    absWorkingDir: process.cwd(),
    entryPoints: ["src/cli/runner-main.ts"],
    bundle: true,
    format: "cjs",
    define: { "import.meta.url": "importMetaUrl" },
    banner: { js: '"use strict";const importMetaUrl=require("node:url").pathToFileURL(__filename).href;' },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    write: false,
  });
  replaceFile("dist/runner.cjs", outputFiles[0].text);
}

/** `drover-hpc/plugin`: one module that needs nothing else, and its declarations. */
async function buildPluginSdk() {
  const { outputFiles } = await bundle({
    ...FOR_NODE,
    absWorkingDir: process.cwd(),
    entryPoints: ["src/plugins/sdk/index.ts"],
    bundle: true,
    format: "esm",
    write: false,
  });
  mkdirSync("dist/plugin", { recursive: true });
  // Drover loads it from a data: URL, which would otherwise be its name in stack traces.
  replaceFile("dist/plugin/index.mjs", `${outputFiles[0].text}//# sourceURL=drover-hpc/plugin\n`);
  const typescript = createRequire(import.meta.url)("typescript");
  for (const name of ["index", "types"]) {
    const source = readFileSync(`src/plugins/sdk/${name}.ts`, "utf8");
    const { outputText } = typescript.transpileDeclaration(source, { fileName: `${name}.ts` });
    replaceFile(`dist/plugin/${name}.d.mts`, outputText.replaceAll('"./types.ts"', '"./types.mjs"'));
  }
}

/** What the checks find on this machine does not matter; only that their code has run. */
function writeCodeCache() {
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ["dist/drover.js", "check", "--config", "scripts/code-cache.yaml"],
    { env: { DROVER_WRITE_CODE_CACHE: "1", DROVER_HOME: "dist/no-home" }, encoding: "utf8" },
  );
  if (status === null || stderr !== "") console.error(`The code cache may be incomplete:\n${stderr || stdout}`);
}

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
await buildProgram();
await buildRunner();
await buildPluginSdk();
writeCodeCache();
if (existsSync("web/index.html") && !process.argv.includes("--no-web")) {
  const { build: bundleWeb } = await import("vite");
  await bundleWeb({ root: "web", logLevel: "warn" });
}

#!/usr/bin/env node
// Becomes dist/drover.js. Loads the program's chunks, with V8's compiled code for them where a cache has it.
// Compiling, and Node's loader of ES modules, would otherwise cost a short command more than its work does.
//
// The cache is one file for each version of Node: a line of JSON that says where each chunk's code is, then that code.
// Without one that fits, Drover only starts more slowly. It is written only when DROVER_WRITE_CODE_CACHE=1.

const fs = require("node:fs");
const { Script } = require("node:vm");

/* BUILD, which build.mjs defines, is { id, main }: a digest of all the chunks, and the name of the first. */
const CHUNKS = `${__dirname}/chunks`;
const CACHE = `${__dirname}/node-${process.versions.node}-${process.arch}.cache`;
const WRITABLE_BY_OTHERS = 0o022;

/** @type {Map<string, { script: Script, module: { exports: unknown } }>} */
const loaded = new Map();

/** @returns {Buffer | undefined} The cache is code, so it counts only if nobody but this file's owner can write it. */
function readTrustedCache() {
  const descriptor = fs.openSync(CACHE, "r");
  try {
    const { uid, mode } = fs.fstatSync(descriptor);
    const trusted = uid === fs.statSync(__filename).uid && (mode & WRITABLE_BY_OTHERS) === 0;
    return trusted ? fs.readFileSync(descriptor) : undefined;
  } finally {
    fs.closeSync(descriptor);
  }
}

/** @returns {Map<string, Buffer>} compiled code by chunk */
function readCache() {
  const code = new Map();
  try {
    const file = readTrustedCache();
    if (!file) return code;
    let offset = file.indexOf("\n") + 1;
    const { build, lengths } = JSON.parse(file.toString("latin1", 0, offset));
    if (build !== BUILD.id) return code;
    for (const [name, length] of lengths) {
      code.set(name, file.subarray(offset, offset + length));
      offset += length;
    }
    if (offset !== file.length) code.clear();
  } catch {
    code.clear();
  }
  return code;
}

/** V8 compiles a function when it is first called, so the cache holds what this run has used. */
function writeCache() {
  const parts = [...loaded].map(([name, { script }]) => ({ name, code: script.createCachedData() }));
  const index = { build: BUILD.id, lengths: parts.map(({ name, code }) => [name, code.length]) };
  const content = Buffer.concat([Buffer.from(`${JSON.stringify(index)}\n`), ...parts.map(({ code }) => code)]);
  const draft = `${CACHE}.${process.pid}`;
  fs.writeFileSync(draft, content, { mode: 0o644, flag: "wx", flush: true });
  fs.renameSync(draft, CACHE);
}

/** @param {string} name `./CHUNK`, or a module for Node to find */
function load(name) {
  if (!name.startsWith("./")) return require(name);
  const known = loaded.get(name);
  if (known) return known.module.exports;
  const filename = CHUNKS + name.slice(1);
  const script = new Script(fs.readFileSync(filename, "utf8"), { filename, cachedData: cache.get(name) });
  const module = { exports: {} };
  script.runInThisContext()(module, load, {
    get url() {
      return require("node:url").pathToFileURL(filename).href;
    },
    filename,
    dirname: CHUNKS,
  });
  loaded.set(name, { script, module });
  return module.exports;
}

const cache = readCache();
if (process.env.DROVER_WRITE_CODE_CACHE === "1") process.on("exit", writeCache);
load(BUILD.main);

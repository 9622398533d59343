// Puts the PBS stand-in behind Drover: in this process, or as programs in a folder.

import { chmodSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { buildSync } from "esbuild";
import type { RunCommand } from "../../src/base/command.ts";
import { writeFileAtomic } from "../../src/base/files.ts";
import { type PbsSite, pbsCommand } from "./pbs-stand-in.ts";
import { scratchDir, writeTree } from "./scratch.ts";

export function runOn(site: PbsSite): RunCommand {
  return async ([program, ...words], { env = {} }) => ({
    kind: "exited",
    truncated: false,
    ...pbsCommand(site, [basename(program), ...words], env),
  });
}

const PROGRAM = `
  import { readFileSync, renameSync, writeFileSync } from "node:fs";
  import { basename, join } from "node:path";
  import { pbsCommand } from "./pbs-stand-in.ts";
  const path = join(__dirname, "../site.json");
  const before = readFileSync(path, "utf8");
  const site = JSON.parse(before);
  const { status, stdout, stderr } = pbsCommand(site, [basename(__filename), ...process.argv.slice(2)], process.env);
  if (JSON.stringify(site) !== before) {
    writeFileSync(path + process.pid, JSON.stringify(site));
    renameSync(path + process.pid, path);
  }
  if (basename(__filename) === "qsub" && status === 0) writeFileSync(join(__dirname, "..", stdout.trim()), readFileSync(0));
  process.stdout.write(stdout);
  process.stderr.write(stderr);
  process.exitCode = status;
`;

/** An installation that lasts as long as the running test. Its settings are in `prefix`/pbs.conf, and a job's script in `prefix`/ID. */
export function installPbs(site: PbsSite) {
  const prefix = scratchDir({ "site.json": JSON.stringify(site) });
  const stdin = { contents: PROGRAM, resolveDir: import.meta.dirname };
  const { outputFiles } = buildSync({ stdin, bundle: true, platform: "node", write: false });
  writeTree(prefix, { "pbs.conf": `PBS_SERVER=localhost\nPBS_EXEC=${prefix}\n` });
  for (const name of ["pbsnodes", "qstat", "qselect", "qmgr", "qrerun", "qdel", "qstart", "qstop", "qsub"]) {
    writeTree(prefix, { [`bin/${name}`]: `#!${process.execPath}\n${outputFiles[0].text}` });
    chmodSync(join(prefix, "bin", name), 0o755);
  }
  const path = join(prefix, "site.json");
  const read = (): PbsSite => JSON.parse(readFileSync(path, "utf8"));
  return {
    prefix,
    read,
    change: (parts: Partial<PbsSite>) => writeFileAtomic(path, JSON.stringify({ ...read(), ...parts })),
  };
}

// Throw-away PostgreSQL servers: one that the whole run shares, started on first need, and any that a test wants alone.

import { execFile, execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { onTestFinished } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { freePort } from "./scratch.ts";
import { eventually } from "./wait.ts";

const DEBIAN = "/usr/lib/postgresql";
const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
const initdb = versions.map((version) => join(DEBIAN, version, "bin/initdb")).find(existsSync) ?? findProgram("initdb");

export const needsPostgres = initdb ? undefined : "postgresql is not installed";

/** PostgreSQL refuses to run as root. */
function serverAccount() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}

/** Gives `dir` to the server's account, and the options with which to run its programs there. */
export function serverOptions(dir: string) {
  const account = serverAccount();
  if (account) chownSync(dir, account.uid, account.gid);
  return { ...account, cwd: dir, env: { PATH: `${dirname(initdb ?? "")}:/usr/bin:/bin`, PGDATA: join(dir, "data") } };
}

export const INITDB = "initdb --username=drover --auth=trust --encoding=UTF8 --no-locale --no-sync";

// It outlives the worker that starts it, and clears up after the run however that ends.
const SERVE_UNTIL_RUN_ENDS = `
  { ${INITDB} && pg_ctl start -o "-k '$PWD' -h '' -F -c shared_buffers=32MB -c full_page_writes=off"; } >log 2>&1
  tail --pid="$1" -s 0.2 -f /dev/null
  pg_ctl stop -m immediate
  rm -rf "$PWD"`;

export async function runSql(url: string, text: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

let shared: Promise<string> | undefined;

async function startShared(): Promise<string> {
  // Each test file runs in a child of vitest.
  const run = String(process.ppid);
  const dir = join(tmpdir(), `drover-postgres-${run}`);
  if (mkdirSync(dir, { recursive: true, mode: 0o755 }) !== undefined) {
    spawn("sh", ["-c", SERVE_UNTIL_RUN_ENDS, "sh", run], {
      ...serverOptions(dir),
      detached: true,
      stdio: "ignore",
    }).unref();
  }
  const url = `postgres://drover@/postgres?host=${dir}`;
  await eventually(() => runSql(url, "select"), 60_000).catch((error) => {
    throw new Error(`${error.message}\n${readFileSync(join(dir, "log"), "utf8")}`);
  });
  return url;
}

/** The URL of an empty schema on the shared server. It lasts as long as the run. */
export async function emptyPostgres(): Promise<string> {
  shared ??= startShared();
  const url = await shared;
  const schema = `test_${randomBytes(6).toString("hex")}`;
  await runSql(url, `create schema ${schema}`);
  return `${url}&options=-csearch_path%3D${schema}`;
}

/** A server of the running test's own, on loopback, that asks for a password. Each of `files` goes into its data folder. */
export async function ownPostgres(password: string, files: Record<string, string> = {}) {
  const dir = mkdtempSync(join(tmpdir(), "drover-postgres-"));
  const options = serverOptions(dir);
  const sh = (script: string) => promisify(execFile)("sh", ["-c", script], options);
  onTestFinished(async () => {
    await sh("pg_ctl stop -m immediate || true");
    rmSync(dir, { recursive: true });
  });
  const put = (path: string, content: string) => {
    writeFileSync(path, content, { mode: 0o600 });
    if (options.uid !== undefined && options.gid !== undefined) chownSync(path, options.uid, options.gid);
  };
  put(join(dir, "password"), password);
  await sh(`${INITDB} --auth-host=scram-sha-256 --pwfile=password`);
  for (const [name, content] of Object.entries(files)) put(join(dir, "data", name), content);
  const port = await freePort();
  const start = () => sh(`pg_ctl start -l log -o "-k '${dir}' -h 127.0.0.1 -p ${port} -F"`);
  await start();
  return {
    port,
    start,
    stop: () => sh("pg_ctl stop -m fast"),
    socket: `postgres://drover@/postgres?host=${dir}&port=${port}`,
  };
}

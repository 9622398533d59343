// The slapd that a head runs for itself. Anyone may read it; the password to write is in this process alone.

import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { type Clock, sleep, withDeadline } from "../../base/clock.ts";
import { type Endpoint, formatEndpoint } from "../../base/config-values.ts";
import { isRoot } from "../../base/home.ts";
import type { Log } from "../../base/log.ts";
import { Supervisor } from "../../base/supervisor.ts";
import { findInstallation, type Installation } from "./installation.ts";
import { GLUE1_ROOT } from "./layout.ts";
import type { OwnServerSettings } from "./settings.ts";

export interface SlapdOptions {
  /** Its own folder. */
  readonly dir: string;
  readonly settings: OwnServerSettings;
  readonly suffixes: readonly string[];
  readonly clock: Clock;
  readonly log: Log;
}

export interface Slapd {
  readonly url: string;
  readonly bind: { readonly dn: string; readonly password: string };
  close(): Promise<void>;
}

const WRITER = `cn=drover,${GLUE1_ROOT}`;
const NOBODY = 65_534;
const DATABASE_BYTES = 256 << 20;
const IDLE_SECONDS = 120;
const LISTEN_WAIT_MS = 5000;
const LOOPBACK: Readonly<Record<string, string>> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

/** It starts empty. */
export async function startSlapd(options: SlapdOptions): Promise<Slapd> {
  const { dir, settings, suffixes, clock, log } = options;
  const installation = findInstallation(settings);
  const password = randomBytes(24).toString("base64url");
  const account = isRoot() ? { uid: NOBODY, gid: NOBODY } : undefined;
  // Its paths are relative to this, since the head's home is closed to other accounts.
  const cwd = join(dir, "slapd");
  rmSync(cwd, { recursive: true, force: true });
  for (const folder of [cwd, ...suffixes.map((_, index) => join(cwd, `db${index}`))]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (account) chownSync(folder, account.uid, account.gid);
  }
  writeFileSync(join(cwd, "slapd.conf"), configuration(options, installation, password), { mode: 0o600 });
  if (account) chownSync(join(cwd, "slapd.conf"), account.uid, account.gid);

  const supervisor = new Supervisor({
    program: installation.program,
    words: ["-d", "none", "-f", "slapd.conf", "-h", `ldap://${formatEndpoint(settings.listen)}/`],
    recordPath: join(dir, "slapd.pid"),
    place: { cwd, ...account },
    endsWithParent: true,
    ready: /slapd starting/,
    noteworthy: /mdb_/,
    fatal: /errno=|line \d+:|failed|could not|denied/i,
    clock,
    log,
  });
  await supervisor.start();
  const { host, port } = settings.listen;
  const reachable = { host: LOOPBACK[host] ?? host, port };
  await untilListening(reachable, clock);
  return {
    url: `ldap://${formatEndpoint(reachable)}`,
    bind: { dn: WRITER, password },
    close: () => supervisor.close(),
  };
}

/** slapd says that it starts a moment before it listens. Gives up in silence: the first request will tell why. */
export async function untilListening(endpoint: Endpoint, clock: Clock): Promise<void> {
  for (const deadline = clock.monotonic() + LISTEN_WAIT_MS; clock.monotonic() < deadline; await sleep(clock, 20)) {
    const socket = connect(endpoint);
    const connected = await withDeadline(clock, LISTEN_WAIT_MS, once(socket, "connect")).catch(() => undefined);
    socket.destroy();
    if (connected) return;
  }
}

function configuration({ settings, suffixes }: SlapdOptions, installed: Installation, password: string): string {
  const quoted = (value: string): string => `"${value.replace(/["\\]/g, "\\$&")}"`;
  const hashed = `{SHA}${createHash("sha1").update(password).digest("base64")}`;
  const lines = [
    "# The head writes this file anew each time it starts. Change the `ldap` key of drover.yaml instead.",
    ...installed.schemas.map((path) => `include ${quoted(path)}`),
    ...(installed.mdbModule === undefined ? [] : [`moduleload ${quoted(installed.mdbModule)}`]),
    "allow bind_v2",
    "loglevel 0",
    "threads 4",
    `idletimeout ${IDLE_SECONDS}`,
    `writetimeout ${IDLE_SECONDS}`,
    `timelimit ${Math.ceil(settings.time_limit / 1000)}`,
    `sizelimit ${settings.size_limit}`,
    "access to * by * read",
    ...suffixes.flatMap((suffix, index) => [
      "",
      "database mdb",
      `suffix ${quoted(suffix)}`,
      `directory db${index}`,
      `maxsize ${DATABASE_BYTES}`,
      "dbnosync",
      "monitoring off",
      `rootdn ${quoted(WRITER)}`,
      ...(suffix === GLUE1_ROOT ? [`rootpw ${hashed}`] : []),
    ]),
  ];
  return `${lines.join("\n")}\n`;
}

// Makes one connection, with libpq's defaults and its meaning of `sslmode`, and says plainly why it cannot.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import pg from "pg";
import { codeOf, messageOf } from "../../base/errors.ts";
import { userName } from "../../base/home.ts";
import type { PostgresAddress } from "../../base/postgres-url.ts";

const DEFAULT_PORT = "5432";
const CONNECT_SECONDS = 10;
// A server that has vanished in the middle of a statement says nothing.
const STATEMENT_MS = 300_000;
const KEEP_ALIVE_MS = 10_000;
const SOCKET_DIRS = ["/var/run/postgresql", "/tmp"];
const NO_TLS_THERE = /does not support SSL/;
const NOT_IN_HBA = "28000";

const { INT8, NUMERIC, BOOL } = pg.types.builtins;
/** Results are what SQLite would give. */
const types = new pg.TypeOverrides();
types.setTypeParser(INT8, Number);
types.setTypeParser(NUMERIC, Number);
types.setTypeParser(BOOL, (text) => Number(text === "t"));

export async function connect(address: PostgresAddress, name: string, password?: string): Promise<pg.Client> {
  const port = address.port ?? process.env.PGPORT ?? DEFAULT_PORT;
  const host = address.host ?? process.env.PGHOST ?? localServer(port);
  const config: pg.ClientConfig = {
    host,
    port: Number(port),
    user: address.user ?? process.env.PGUSER ?? userName(),
    database: address.dbname,
    password: () => {
      const known = password ?? address.password ?? process.env.PGPASSWORD;
      if (!known) throw new Error("the server asks for a password; name a file that holds it in store.password_file");
      return known;
    },
    options: address.options,
    application_name: name,
    connectionTimeoutMillis: Number(address.connect_timeout ?? CONNECT_SECONDS) * 1000,
    query_timeout: STATEMENT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    types,
  };
  const mode = host.startsWith("/") ? "disable" : (address.sslmode ?? process.env.PGSSLMODE ?? "prefer");
  try {
    return await negotiate(config, mode, address);
  } catch (cause) {
    throw new Error(reasonOf(cause, host, port), { cause });
  }
}

function localServer(port: string): string {
  return SOCKET_DIRS.find((dir) => existsSync(join(dir, `.s.PGSQL.${port}`))) ?? "localhost";
}

async function negotiate(config: pg.ClientConfig, mode: string, address: PostgresAddress): Promise<pg.Client> {
  if (mode === "disable") return await attempt({ ...config, ssl: false });
  try {
    return await attempt({ ...config, ssl: tlsOptions(mode, config.host, address) });
  } catch (error) {
    const optional = mode === "prefer" || mode === "allow";
    if (!optional || !(NO_TLS_THERE.test(messageOf(error)) || codeOf(error) === NOT_IN_HBA)) throw error;
    return await attempt({ ...config, ssl: false }).catch((second: unknown) => {
      throw codeOf(error) === NOT_IN_HBA && codeOf(second) === NOT_IN_HBA ? error : second;
    });
  }
}

async function attempt(config: pg.ClientConfig): Promise<pg.Client> {
  const client = new pg.Client(config);
  // Unheard, it would end the process. The statement that it interrupts fails too.
  client.on("error", () => {});
  try {
    await client.connect();
    return client;
  } catch (error) {
    client.connection.stream.destroy();
    throw error;
  }
}

function tlsOptions(mode: string, host: string | undefined, address: PostgresAddress): ConnectionOptions {
  const rootFile = address.sslrootcert ?? process.env.PGSSLROOTCERT;
  const ca = rootFile === "system" ? undefined : readPem(rootFile, "root.crt");
  if (mode === "verify-ca" && !ca) throw new Error("sslmode=verify-ca needs the authority's file in sslrootcert");
  const checksName = mode === "verify-full" || rootFile === "system";
  return {
    host,
    ca,
    cert: readPem(address.sslcert ?? process.env.PGSSLCERT, "postgresql.crt"),
    key: readPem(address.sslkey ?? process.env.PGSSLKEY, "postgresql.key"),
    rejectUnauthorized: checksName || ca !== undefined,
    ...(checksName ? {} : { checkServerIdentity: () => undefined }),
  };
}

function readPem(given: string | undefined, usualName: string): string | undefined {
  const path = given ?? join(homedir(), ".postgresql", usualName);
  return given !== undefined || existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

function reasonOf(error: unknown, host: string, port: string): string {
  const code = codeOf(error);
  const message = messageOf(error);
  if (code === "ECONNREFUSED" || (code === "ENOENT" && host.startsWith("/"))) {
    return `no PostgreSQL server is listening at ${host}, port ${port}`;
  }
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return `the host name ${host} is not known`;
  if (code === "3D000") return `${message}; make it with \`createdb\``;
  if (/timeout expired/.test(message)) return `${host} does not answer on port ${port}`;
  if (NO_TLS_THERE.test(message)) return "the server does not offer TLS, which sslmode asks for";
  return message || (code ?? "the connection failed");
}

// The store's one connection to PostgreSQL, made again when it breaks.
// A head's claim on the database is a lock of that same connection, so a head without the claim can write nothing.

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import type pg from "pg";
import { messageOf } from "../../base/errors.ts";
import type { PostgresAddress } from "../../base/postgres-url.ts";
import { passwordOf } from "../../base/secret.ts";
import { connect } from "./connect.ts";

export interface SessionOptions {
  readonly password?: string;
  /** Read at each connection, so that it can be changed under a running head. */
  readonly password_file?: string;
  /** Claims the database for this head. Called if another has taken it while the connection was broken. */
  readonly onSuperseded?: (error: Error) => void;
}

/** How long after a break statements wait for the server, so that a restart goes unnoticed. Later they fail at once. */
const PATIENCE_MS = 10_000;
const RETRY_MS = 250;
/** "DROV". With the schema it names the lock. */
const LOCK_CLASS = 0x44524f56;
// The server thus frees the claim of a head whose machine has died within half a minute.
const SET_UP = "set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 4";

class ClaimedByAnother extends Error {}

export class Session {
  /** How the server shows this process's connections. It keeps 63 bytes. */
  private readonly name = `drover ${randomBytes(4).toString("hex")} on ${hostname()}`.slice(0, 63);
  private current: pg.Client | undefined;
  /** Settles when the break is mended, or has lasted too long. */
  private waiting: Promise<unknown> = Promise.resolve();
  private fault = "";
  private readonly closing = new AbortController();

  constructor(
    private readonly address: PostgresAddress,
    private readonly options: SessionOptions,
  ) {}

  get connected(): boolean {
    return this.current !== undefined;
  }

  async open(): Promise<void> {
    const client = await connect(this.address, this.name, passwordOf(this.options));
    try {
      await client.query(SET_UP);
      await requireUnicode(client);
      if (this.options.onSuperseded) await this.claim(client);
      this.closing.signal.throwIfAborted();
    } catch (error) {
      await client.end();
      throw error;
    }
    this.current = client;
    client.on("error", (error) => this.broke(client, error));
  }

  async client(): Promise<pg.Client> {
    if (!this.current) await this.waiting;
    if (!this.current) throw new Error(`the store cannot be reached: ${this.fault}`);
    return this.current;
  }

  broke(client: pg.Client, error: unknown): void {
    if (client !== this.current) return;
    this.current = undefined;
    this.fault = messageOf(error);
    client.connection.stream.destroy();
    this.waiting = Promise.race([this.mend(), pause(PATIENCE_MS, undefined, { ref: false })]);
  }

  async close(): Promise<void> {
    const client = this.current;
    this.current = undefined;
    this.fault = "it is closed";
    this.closing.abort();
    await client?.end();
  }

  private async mend(): Promise<void> {
    while (!this.closing.signal.aborted) {
      try {
        return await this.open();
      } catch (error) {
        this.fault = messageOf(error);
        if (error instanceof ClaimedByAnother) return this.options.onSuperseded?.(error);
      }
      await pause(RETRY_MS);
    }
  }

  private async claim(client: pg.Client): Promise<void> {
    const schema = "(select oid from pg_namespace where nspname = current_schema())";
    const { rows } = await client.query(`select pg_try_advisory_lock(${LOCK_CLASS}, ${schema}::int) as won`);
    // Null if there is no such schema, which the first statement will say.
    if (rows[0].won !== 0) return;
    const holders = await client.query<{ pid: number; name: string }>(
      `select pid, application_name as name from pg_locks join pg_stat_activity using (pid)
       where locktype = 'advisory' and classid = ${LOCK_CLASS} and objid = ${schema} and datname = current_database()`,
    );
    const [holder] = holders.rows;
    if (!holder) return await this.claim(client);
    if (holder.name !== this.name) throw new ClaimedByAnother(`another head is using it (${holder.name})`);
    // Our own earlier connection, whose end the server has not noticed.
    await client.query("select pg_terminate_backend($1)", [holder.pid]);
    throw new Error("the server still has the broken connection");
  }
}

/** Else the first message with a character beyond the database's own would be refused, again and again. */
async function requireUnicode(client: pg.Client): Promise<void> {
  const encoding: string = (await client.query("show server_encoding")).rows[0].server_encoding;
  if (encoding === "UTF8" || encoding === "SQL_ASCII") return;
  throw new Error(`its encoding is ${encoding}; make it with \`createdb --encoding=UTF8 --template=template0\``);
}

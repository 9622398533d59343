// Lends the session to one caller at a time, in the order of their asking, as SQLite's driver does.

import { CompiledQuery, type DatabaseConnection, type Driver, type QueryResult } from "kysely";
import pg from "pg";
import { bindable } from "../values.ts";
import type { Session } from "./session.ts";

const WRITES = new Set(["INSERT", "UPDATE", "DELETE"]);
/** Of the SQLSTATEs with which the server ends a connection. */
const HANGING_UP = /^(08|57P)/;

/** Keeps to one client, so that the rest of a broken transaction does not run on the next. */
class Turn implements DatabaseConnection {
  constructor(
    private readonly session: Session,
    private readonly client: pg.Client,
    readonly end: () => void,
  ) {}

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const values = bindable(parameters);
    const { command, rowCount, rows } = await this.client.query(sql, values).catch((error: unknown) => {
      const refusal = error instanceof pg.DatabaseError && !HANGING_UP.test(error.code ?? "");
      if (!refusal) this.session.broke(this.client, error);
      throw error;
    });
    if (sql === "commit" && command === "ROLLBACK") throw new Error("a statement failed, so nothing was committed");
    return WRITES.has(command) ? { rows, numAffectedRows: BigInt(rowCount ?? 0) } : { rows };
  }

  async *streamQuery<Row>(query: CompiledQuery): AsyncIterableIterator<QueryResult<Row>> {
    yield await this.executeQuery<Row>(query);
  }
}

export class SessionDriver implements Driver {
  private lastInLine: Promise<void> = Promise.resolve();

  constructor(private readonly session: Session) {}

  init(): Promise<void> {
    return this.session.open();
  }

  async acquireConnection(): Promise<Turn> {
    const ahead = this.lastInLine;
    let end = (): void => {};
    this.lastInLine = new Promise((resolve) => {
      end = resolve;
    });
    await ahead;
    try {
      return new Turn(this.session, await this.session.client(), end);
    } catch (error) {
      end();
      throw error;
    }
  }

  async releaseConnection(turn: Turn): Promise<void> {
    turn.end();
  }

  async beginTransaction(turn: Turn): Promise<void> {
    await turn.executeQuery(CompiledQuery.raw("begin"));
  }

  async commitTransaction(turn: Turn): Promise<void> {
    await turn.executeQuery(CompiledQuery.raw("commit"));
  }

  /** It fails only with the connection, which rolls back too. The caller wants the first error. */
  async rollbackTransaction(turn: Turn): Promise<void> {
    await turn.executeQuery(CompiledQuery.raw("rollback")).catch(() => {});
  }

  /** What has been asked for is written first, unless the server is away. */
  async destroy(): Promise<void> {
    if (this.session.connected) await this.lastInLine;
    await this.session.close();
  }
}

// The stored runs, and each node's past.

import { createHash } from "node:crypto";
import type { Generated, Kysely } from "kysely";
import type { VerificationRun } from "../../contracts/verification.ts";
import type { Migrations, Store } from "../../store/store.ts";
import { learn, type Observation, type Past } from "./judge.ts";

type Tables = {
  verification_runs: {
    id: Generated<number>;
    node: string;
    state: VerificationRun["state"];
    message: string;
    actor: string | null;
    started_at: number;
    ended_at: number | null;
    tests: string;
  };
  /** `setup` is a digest of the test's name and its setup. */
  verification_past: { node: string; setup: string; machine: string; figures: string };
  /** Nodes whose next pass is taken as it comes, whatever their peers do. */
  verification_resets: { node: string };
};

export const verificationMigrations: Migrations = {
  "repair-101-verification": {
    async up({ schema }) {
      await schema
        .createTable("verification_runs")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
        .addColumn("node", "text", (column) => column.notNull())
        .addColumn("state", "text", (column) => column.notNull())
        .addColumn("message", "text", (column) => column.notNull())
        .addColumn("actor", "text")
        .addColumn("started_at", "bigint", (column) => column.notNull())
        .addColumn("ended_at", "bigint")
        .addColumn("tests", "text", (column) => column.notNull())
        .execute();
      await schema.createIndex("verification_runs_by_node").on("verification_runs").columns(["node", "id"]).execute();
      await schema
        .createTable("verification_past")
        .addColumn("node", "text", (column) => column.notNull())
        .addColumn("setup", "text", (column) => column.notNull())
        .addColumn("machine", "text", (column) => column.notNull())
        .addColumn("figures", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("verification_past_key", ["node", "setup"])
        .execute();
      await schema.createIndex("verification_peers").on("verification_past").columns(["setup", "machine"]).execute();
      await schema
        .createTable("verification_resets")
        .addColumn("node", "text", (column) => column.primaryKey())
        .execute();
    },
  },
};

const RUNS_KEPT_A_NODE = 100;
const MOST_PEERS = 51;

export type Ending = Pick<VerificationRun, "state" | "message" | "tests">;

/** On the store, or on a transaction of it. */
export class Records {
  private readonly tables: Kysely<Tables>;

  constructor(store: Store) {
    this.tables = store.withTables<Tables>();
  }

  /** Gives the run's id. */
  async begin(node: string, actor: string | undefined, now: number): Promise<number> {
    const { id } = await this.tables
      .insertInto("verification_runs")
      .values({ node, state: "running", message: "running", actor: actor ?? null, started_at: now, tests: "[]" })
      .returning("id")
      .executeTakeFirstOrThrow();
    const kept = this.tables
      .selectFrom("verification_runs")
      .select("id")
      .where("node", "=", node)
      .orderBy("id", "desc")
      .limit(RUNS_KEPT_A_NODE);
    await this.tables.deleteFrom("verification_runs").where("node", "=", node).where("id", "not in", kept).execute();
    return id;
  }

  async end(id: number, { state, message, tests }: Ending, now: number): Promise<void> {
    const ending = { state, message, tests: JSON.stringify(tests), ended_at: now };
    await this.tables.updateTable("verification_runs").set(ending).where("id", "=", id).execute();
  }

  async abortUnfinished(now: number): Promise<void> {
    const ending = { state: "aborted", message: "the head stopped before it ended", ended_at: now } as const;
    await this.tables.updateTable("verification_runs").set(ending).where("state", "=", "running").execute();
  }

  /** Newest first. */
  async runs(nodes: readonly string[] | undefined, limit: number): Promise<VerificationRun[]> {
    let query = this.tables.selectFrom("verification_runs").selectAll().orderBy("id", "desc").limit(limit);
    if (nodes) query = query.where("node", "in", nodes);
    return (await query.execute()).map(({ started_at, ended_at, tests, ...row }) => ({
      ...row,
      startedAt: new Date(Number(started_at)).toISOString(),
      endedAt: ended_at === null ? null : new Date(Number(ended_at)).toISOString(),
      tests: JSON.parse(tests),
    }));
  }

  async pastOf(node: string, observation: Observation): Promise<Past> {
    const row = await this.pasts(observation).where("node", "=", node).executeTakeFirst();
    return row ? JSON.parse(row.figures) : [];
  }

  async peersOf(node: string, observation: Observation): Promise<Past[]> {
    // Without the self-test, nothing says which nodes are built alike.
    if (observation.machine === "") return [];
    const reset = this.tables.selectFrom("verification_resets").select("node").where("node", "=", node);
    if (await reset.executeTakeFirst()) return [];
    const alike = this.pasts(observation).where("machine", "=", observation.machine).where("node", "!=", node);
    return (await alike.limit(MOST_PEERS).execute()).map(({ figures }) => JSON.parse(figures));
  }

  /** Only for a run that has passed as a whole. */
  async remember(node: string, observations: readonly Observation[]): Promise<void> {
    for (const observation of observations) {
      if (observation.readings.length === 0 || observation.disturbed !== undefined) continue;
      const [own, peers] = [await this.pastOf(node, observation), await this.peersOf(node, observation)];
      const figures = JSON.stringify(learn(own, peers, observation.readings));
      const { machine } = observation;
      await this.tables
        .insertInto("verification_past")
        .values({ node, setup: digestOf(observation), machine, figures })
        .onConflict((conflict) => conflict.columns(["node", "setup"]).doUpdateSet({ machine, figures }))
        .execute();
    }
    // What was not learnt has no past yet, and would be judged by the peers again.
    if (observations.some(({ disturbed }) => disturbed !== undefined)) return;
    await this.tables.deleteFrom("verification_resets").where("node", "=", node).execute();
  }

  async reset(node: string): Promise<void> {
    await this.tables.deleteFrom("verification_past").where("node", "=", node).execute();
    await this.tables
      .insertInto("verification_resets")
      .values({ node })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  private pasts(observation: Observation) {
    return this.tables.selectFrom("verification_past").select("figures").where("setup", "=", digestOf(observation));
  }
}

function digestOf({ test, setup }: Observation): string {
  return createHash("sha256").update(`${test}\n${setup}`).digest("base64url");
}

// Every result that the head has, in the store.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import { PROBE_STATUSES, type ProbeName, type ProbeResult, type ProbeStatus } from "../contracts/probes.ts";
import type { Store } from "../store/store.ts";
import type { ProbeTables } from "./tables.ts";

export type StoredResult = ProbeResult & { readonly validUntil: string };

/** A status holds from `endedAt` until the next result of that probe, or else until `validUntil`. */
export interface StatusMark {
  readonly site: string;
  readonly host: string;
  readonly probe: ProbeName;
  readonly status: ProbeStatus;
  readonly endedAt: number;
  readonly validUntil: number;
}

export interface ResultFilter {
  /** A site or a host, in any letter case. */
  readonly service?: string;
  readonly site?: string;
  readonly host?: string;
  readonly probe?: ProbeName;
  readonly statuses?: readonly ProbeStatus[];
  /** Those that ended from then on. */
  readonly since?: number;
  /** Those that ended before then. */
  readonly until?: number;
  readonly limit: number;
}

const EXPIRED_A_TURN = 1000;
const DAY_MS = 86_400_000;

export class ProbeResults {
  private readonly tables;

  constructor(store: Store) {
    this.tables = store.withTables<ProbeTables>();
  }

  /** False if it was there already. */
  async add(result: StoredResult): Promise<boolean> {
    const { site, host, probe, status, summary } = result;
    const times = {
      started_at: Date.parse(result.startedAt),
      ended_at: Date.parse(result.endedAt),
      valid_until: Date.parse(result.validUntil),
    };
    const { numInsertedOrUpdatedRows } = await this.tables
      .insertInto("probe_results")
      .values({ site, host, probe, status, summary, ...times, result: JSON.stringify(result) })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirstOrThrow();
    return Number(numInsertedOrUpdatedRows) > 0;
  }

  /** Newest first. */
  async find(filter: ResultFilter): Promise<StoredResult[]> {
    const { service, site, host, probe, statuses, since, until, limit } = filter;
    if (statuses?.length === 0) return [];
    let query = this.tables.selectFrom("probe_results").select("result");
    if (service !== undefined) {
      const name = service.toLowerCase();
      query = query.where((row) => row.or([row(row.fn("lower", ["site"]), "=", name), row("host", "=", name)]));
    }
    if (site !== undefined) query = query.where("site", "=", site);
    if (host !== undefined) query = query.where("host", "=", host);
    if (probe !== undefined) query = query.where("probe", "=", probe);
    if (statuses !== undefined) query = query.where("status", "in", statuses);
    if (since !== undefined) query = query.where("ended_at", ">=", since);
    if (until !== undefined) query = query.where("ended_at", "<", until);
    const rows = await query.orderBy("ended_at", "desc").limit(limit).execute();
    return rows.map(({ result }) => JSON.parse(result));
  }

  /** The last of each probe of each service, valid or not; of those with one of these statuses. */
  async latest(statuses: readonly ProbeStatus[] = PROBE_STATUSES): Promise<StoredResult[]> {
    const last = this.tables
      .selectFrom("probe_results")
      .select(({ fn }) => ["site", "host", "probe", fn.max("ended_at").as("ended_at")])
      .where("status", "in", statuses)
      .groupBy(["site", "host", "probe"]);
    const rows = await this.tables
      .selectFrom(last.as("newest"))
      .innerJoin("probe_results as kept", (join) =>
        join
          .onRef("kept.site", "=", "newest.site")
          .onRef("kept.host", "=", "newest.host")
          .onRef("kept.probe", "=", "newest.probe")
          .onRef("kept.ended_at", "=", "newest.ended_at"),
      )
      .select("kept.result")
      .execute();
    return rows.map(({ result }) => JSON.parse(result));
  }

  /** Those that bear on the time from `from` to `to`, in no order. A grid's month is read a day at a time. */
  async marks(from: number, to: number): Promise<StatusMark[]> {
    const all = this.tables.selectFrom("probe_results");
    const { last } = await all.select(({ fn }) => fn.max("valid_until").as("last")).executeTakeFirstOrThrow();
    const marks: StatusMark[] = [];
    for (let start = from; start < (last ?? from); start += DAY_MS) {
      const ofDay = await all
        .select(["site", "host", "probe", "status", "ended_at as endedAt", "valid_until as validUntil"])
        .where("valid_until", ">", start)
        .where("valid_until", "<=", start + DAY_MS)
        .where("ended_at", "<", to)
        .execute();
      for (const mark of ofDay) marks.push(mark);
      await yieldToOthers();
    }
    return marks;
  }

  /** Deletes those that ended before then, a few at a time so that the head goes on meanwhile. */
  async expire(before: number, stop: AbortSignal): Promise<void> {
    const old = this.tables.selectFrom("probe_results").select("ended_at").where("ended_at", "<", before);
    const some = this.tables.deleteFrom("probe_results").where("ended_at", "in", old.limit(EXPIRED_A_TURN));
    while (!stop.aborted && (await some.executeTakeFirstOrThrow()).numDeletedRows > 0) await yieldToOthers();
  }
}

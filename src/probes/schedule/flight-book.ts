// The job probes' runs in flight. Each state is in the store before the next step is made, so a restart takes them up.

import { Turns } from "../../base/turns.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { Store } from "../../store/store.ts";
import type { ProbeRun } from "../job/run.ts";
import { keyOf, type Subject } from "../latest-results.ts";
import type { Recorder } from "../recorder.ts";
import type { ProbeTables } from "../tables.ts";

export interface Flight {
  readonly subject: Subject;
  /** Whose job it is, whatever the configuration says by now. */
  readonly owner: Owner;
  /** An operator wanted it, so neither a downtime nor `off` ends it. */
  readonly isAsked: boolean;
  readonly run: ProbeRun;
}

/** Of one probe of one service. One flight at most is open; the others' jobs are still being removed. */
interface Page {
  readonly timeoutsInRow: number;
  readonly flights: readonly Flight[];
}

const EMPTY: Page = { timeoutsInRow: 0, flights: [] };

export function isOpen({ run }: Flight): boolean {
  return run.phase !== "clearing" && run.phase !== "over";
}

export class FlightBook {
  private readonly turns = new Turns();
  private isClosed = false;

  private constructor(
    private readonly store: Store,
    private readonly recorder: Recorder,
    private readonly pages: Map<string, Page>,
  ) {}

  static async load(store: Store, recorder: Recorder): Promise<FlightBook> {
    const rows = await store.withTables<ProbeTables>().selectFrom("probe_runs").selectAll().execute();
    return new FlightBook(store, recorder, new Map(rows.map((row) => [keyOf(row), JSON.parse(row.state)])));
  }

  flights(): Flight[] {
    return [...this.pages.values()].flatMap(({ flights }) => flights);
  }

  of(subject: Subject): Page {
    return this.pages.get(keyOf(subject)) ?? EMPTY;
  }

  /** A run's result is recorded in the commit that first has it, and so exactly once. */
  write(flight: Flight): Promise<void> {
    return this.turns.take(async () => {
      if (this.isClosed) throw new Error("the head is stopping");
      const { subject, run } = flight;
      const before = this.of(subject);
      const wasOpen = before.flights.some((known) => known.run.key === run.key && isOpen(known));
      const result = wasOpen ? run.result : undefined;
      const others = before.flights.filter((known) => known.run.key !== run.key);
      const page = {
        timeoutsInRow: result ? run.timeoutsInRow : before.timeoutsInRow,
        flights: run.phase === "over" ? others : [...others, flight],
      };
      const change = (store: Store): Promise<void> => savePage(store, subject, page);
      await (result ? this.recorder.record({ ...result, ...subject }, change) : change(this.store));
      if (isEmpty(page)) this.pages.delete(keyOf(subject));
      else this.pages.set(keyOf(subject), page);
    });
  }

  /** Once what is being written is in the store. */
  close(): Promise<void> {
    return this.turns.take(async () => {
      this.isClosed = true;
    });
  }
}

function isEmpty({ timeoutsInRow, flights }: Page): boolean {
  return timeoutsInRow === 0 && flights.length === 0;
}

async function savePage(store: Store, subject: Subject, page: Page): Promise<void> {
  const tables = store.withTables<ProbeTables>();
  const key = { site: subject.site.toLowerCase(), host: subject.host.toLowerCase(), probe: subject.probe };
  if (isEmpty(page)) {
    await tables
      .deleteFrom("probe_runs")
      .where((row) => row.and(key))
      .execute();
    return;
  }
  const state = JSON.stringify(page);
  await tables
    .insertInto("probe_runs")
    .values({ ...key, state })
    .onConflict((conflict) => conflict.columns(["site", "host", "probe"]).doUpdateSet({ state }))
    .execute();
}

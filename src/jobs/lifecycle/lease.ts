// The one row that admits one broker to a store.
//
// Every write of the broker checks the row in its own transaction, so one that has lost it can commit nothing, however
// long it slept. A holder is seen to live by a counter that rises: no two machines' clocks are compared.

import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { type Clock, sleep, type Timer } from "../../base/clock.ts";
import { codeOf, DroverError } from "../../base/errors.ts";
import { isDiskFull } from "../../store/disk.ts";
import type { Store } from "../../store/store.ts";
import { brokerTables, type Tables } from "./tables.ts";

const BEAT_MS = 2000;
/** A holder whose counter stands still for so long is taken to be gone. */
export const LEASE_MS = 10_000;
const LOOK_MS = 250;

type Row = Tables["broker_lease"];

/** Another broker is at work on this store. */
export class LeaseHeld extends DroverError {}
/** This broker has been closed or replaced. */
export class LeaseLost extends DroverError {}

export interface LeaseOptions {
  readonly store: Store;
  readonly clock: Clock;
  /** Takes it even from a broker that lives, as a head does from one that was started on demand. */
  readonly takeOver: boolean;
  readonly onLost: (error: LeaseLost) => void;
}

export class Lease {
  private readonly holder = randomUUID();
  private timer: Timer | undefined;
  private ended: LeaseLost | undefined;

  constructor(private readonly options: LeaseOptions) {}

  async acquire(): Promise<void> {
    const { store, clock, takeOver } = this.options;
    const began = clock.monotonic();
    let first: Row | undefined;
    for (;;) {
      const row = await brokerTables(store).selectFrom("broker_lease").selectAll().executeTakeFirst();
      first ??= row;
      const isFree = row === undefined || takeOver || hasDied(row);
      if (!isFree && (row.holder !== first?.holder || row.beat !== first.beat)) {
        throw new LeaseHeld(`another broker is using this store (process ${row.pid} on ${row.host})`);
      }
      if (!isFree && clock.monotonic() - began < LEASE_MS) await sleep(clock, LOOK_MS);
      else if (await this.replace(row)) break;
    }
    this.beatLater();
  }

  /** Does the work in a transaction that only the holder can commit. */
  async write<T>(work: (transaction: Store) => Promise<T>): Promise<T> {
    if (this.ended) throw this.ended;
    const written = this.options.store.transaction().execute(async (transaction) => {
      if (this.ended) throw this.ended;
      const { numUpdatedRows } = await brokerTables(transaction)
        .updateTable("broker_lease")
        .set((row) => ({ beat: row("beat", "+", 1) }))
        .where("holder", "=", this.holder)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) throw this.lose();
      return await work(transaction);
    });
    return await written.catch(explainFullDisk);
  }

  async release(): Promise<void> {
    this.ended ??= new LeaseLost("the broker is stopping");
    this.timer?.cancel();
    await brokerTables(this.options.store).deleteFrom("broker_lease").where("holder", "=", this.holder).execute();
  }

  /** False if another broker was quicker. */
  private async replace(old: Row | undefined): Promise<boolean> {
    const mine = { id: 1, holder: this.holder, host: hostname(), pid: process.pid, beat: 0 };
    const written = await brokerTables(this.options.store)
      .insertInto("broker_lease")
      .values(mine)
      .onConflict((conflict) =>
        conflict
          .column("id")
          .doUpdateSet(mine)
          .where("broker_lease.holder", "=", old?.holder ?? "")
          .where("broker_lease.beat", "=", old?.beat ?? 0),
      )
      .returning("holder")
      .execute()
      .catch(explainFullDisk);
    return written.length === 1;
  }

  private beatLater(): void {
    if (this.ended) return;
    this.timer = this.options.clock.after(BEAT_MS, () => {
      // A store that is away or full takes the lease from nobody.
      void this.write(async () => {})
        .catch(() => {})
        .then(() => this.beatLater());
    });
  }

  private lose(): LeaseLost {
    if (this.ended) return this.ended;
    this.ended = new LeaseLost("another broker has taken over this store");
    this.timer?.cancel();
    this.options.onLost(this.ended);
    return this.ended;
  }
}

function explainFullDisk(cause: unknown): never {
  throw isDiskFull(cause) ? new DroverError("the disk of the broker's store is full", { cause }) : cause;
}

function hasDied({ host, pid }: Row): boolean {
  if (host !== hostname()) return false;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

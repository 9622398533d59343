// `drover repair pause`. It is stored, so that a restart does not end it.

import type { Clock } from "../base/clock.ts";
import { oneLine } from "../base/text.ts";
import type { PauseRecord } from "../contracts/repair.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Store } from "../store/store.ts";

type Tables = { repair_pause: PauseRecord };

export class Pause {
  private constructor(
    private current: PauseRecord | undefined,
    private readonly events: EventWriter,
    private readonly clock: Clock,
  ) {}

  static async load(store: Store, events: EventWriter, clock: Clock): Promise<Pause> {
    const row = await store.withTables<Tables>().selectFrom("repair_pause").selectAll().executeTakeFirst();
    return new Pause(row, events, clock);
  }

  get record(): PauseRecord | undefined {
    return this.current;
  }

  get why(): string | undefined {
    if (!this.current) return undefined;
    const { actor, reason } = this.current;
    return `repairs are paused by ${actor}${reason === "" ? "" : `: ${reason}`}`;
  }

  /** It holds from this instant, and also if it cannot be stored: a full disk must not keep repairs going. */
  async begin(actor: string, reason = ""): Promise<void> {
    const record = { actor, reason: oneLine(reason), since: new Date(this.clock.now()).toISOString() };
    this.current = record;
    const message = `${this.why}. Drover changes nothing by itself until \`drover repair resume\``;
    await this.events.commit([{ type: "repair.paused", severity: "warning", actor, message }], async (transaction) => {
      const tables = transaction.withTables<Tables>();
      await tables.deleteFrom("repair_pause").execute();
      await tables.insertInto("repair_pause").values(record).execute();
    });
  }

  async end(actor: string): Promise<void> {
    const ended = this.current;
    if (!ended) return;
    const message = `${actor} has ended the pause of repairs`;
    await this.events.commit([{ type: "repair.unpaused", severity: "info", actor, message }], async (transaction) => {
      await transaction.withTables<Tables>().deleteFrom("repair_pause").execute();
    });
    if (this.current === ended) this.current = undefined;
  }
}

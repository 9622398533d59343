// What is in memory is also in the journal, until it is in chunks. A generation holds what one open window does.

import type { Complaints } from "./complaints.ts";
import { EntryReader, EntryWriter, type JournalledRound } from "./format/journal-entries.ts";
import type { Segment } from "./segment.ts";
import type { SampleStore, Tables } from "./tables.ts";

const ENTRY_BYTES = 1 << 19;
const ENTRIES_A_READ = 64;
const ENTRIES_A_COMMIT = 4;

export class Journal {
  private writer = new EntryWriter();
  private queue: Tables["sample_journal"][] = [];
  private lastId = 0;
  private generation = 0;

  constructor(private readonly store: SampleStore) {}

  /** Whether enough waits to be worth a commit of its own. */
  get isBackedUp(): boolean {
    return this.queue.length > 0;
  }

  /** Must come first. Gives whether the journal held anything. */
  async replay(take: (round: JournalledRound) => void, complaints: Complaints): Promise<boolean> {
    let reader: EntryReader | undefined;
    for (;;) {
      const next = this.store.selectFrom("sample_journal").selectAll().where("id", ">", this.lastId);
      const entries = await next.orderBy("id").limit(ENTRIES_A_READ).execute();
      if (entries.length === 0) break;
      for (const { id, generation, data } of entries) {
        if (generation !== this.generation) reader = new EntryReader();
        [this.lastId, this.generation] = [id, generation];
        const read = (): EntryReader | undefined => {
          reader?.read(data, take);
          return reader;
        };
        // Each entry builds on those before it.
        reader = complaints.unlessDamaged(read, () => `the journal of samples, from entry ${id} on,`);
      }
    }
    this.generation++;
    return this.lastId > 0;
  }

  /** Takes the segment's newest round. */
  add(segment: Segment): void {
    this.writer.add(segment);
    if (this.writer.size >= ENTRY_BYTES) this.endEntry();
  }

  /** Gives the number of the generation that has ended. */
  endGeneration(): number {
    this.endEntry();
    this.writer = new EntryWriter();
    return this.generation++;
  }

  /** Stores all that was added before the call. If it fails, nothing is lost and it can be called again. */
  async commit(): Promise<void> {
    this.endEntry();
    const last = this.lastId;
    while ((this.queue[0]?.id ?? Number.POSITIVE_INFINITY) <= last) {
      const entries = this.queue.slice(0, ENTRIES_A_COMMIT);
      // A commit whose answer was lost may have been made.
      const insert = this.store.insertInto("sample_journal").values(entries);
      await insert.onConflict((conflict) => conflict.doNothing()).execute();
      this.queue = this.queue.filter((entry) => !entries.includes(entry));
    }
  }

  /** Forgets that generation and those before it, once they are in chunks. */
  async release(generation: number): Promise<void> {
    this.queue = this.queue.filter((entry) => entry.generation > generation);
    await this.store.deleteFrom("sample_journal").where("generation", "<=", generation).execute();
  }

  private endEntry(): void {
    if (this.writer.size === 0) return;
    this.queue.push({ id: ++this.lastId, generation: this.generation, data: this.writer.takeEntry() });
  }
}

// Where samples are on their way from memory to long windows, and the moving of them.

import { setImmediate } from "node:timers/promises";
import type { Catalogue } from "./catalogue.ts";
import { Compactor } from "./compactor.ts";
import type { Journal } from "./journal.ts";
import { type HeldHour, OpenWindow } from "./open-window.ts";
import { FIVE_MINUTES, floorTo, HOURLY, keyOf, type Place, RAW } from "./tiers.ts";
import type { Windows } from "./windows.ts";

const laneOf = (place: Place): string => keyOf({ ...place, start: 0 });

export class Shelves {
  open: OpenWindow;
  /** The window before, while it is being stored. */
  private closing: { readonly window: OpenWindow; readonly generation: number } | undefined;
  /** Hours with stored parts that have not been rolled up. */
  private readonly unfinished = new Map<string, Place>();
  private readonly compactor: Compactor;

  /** `beforeWrite` may throw, to stop the work. */
  constructor(
    private readonly windows: Windows,
    private readonly catalogue: Catalogue,
    private readonly journal: Journal,
    private readonly beforeWrite: () => Promise<void>,
  ) {
    this.open = new OpenWindow(catalogue);
    this.compactor = new Compactor(windows, catalogue);
  }

  async load(): Promise<void> {
    for (const place of await this.windows.places(RAW.young)) this.unfinished.set(keyOf(place), place);
  }

  /** Of all that is in memory. */
  get weight(): number {
    return this.open.weight + (this.closing?.window.weight ?? 0);
  }

  get hasWork(): boolean {
    return this.open.weight > 0 || this.closing !== undefined || this.unfinished.size > 0;
  }

  /** The oldest first. They can still be read after they have been stored. */
  heldHours(): HeldHour[] {
    return [...(this.closing?.window.hours.values() ?? []), ...this.open.hours.values()];
  }

  unfinishedHours(): Place[] {
    return [...this.unfinished.values()];
  }

  /** Begins a new open window. The old one must have been stored. */
  turnOver(): void {
    this.closing = { window: this.open, generation: this.journal.endGeneration() };
    this.open = new OpenWindow(this.catalogue);
  }

  /**
   * Stores what is in memory, and rolls up the hours before `thisHour`. Unless `isThorough`, an hour waits until its
   * sensor has gone on to a later one, since the rest of a backlog is likely to follow.
   */
  async flush(thisHour: number, isThorough: boolean): Promise<void> {
    if (this.closing) await this.storeClosing(thisHour, isThorough);
    if (this.open.weight > 0) {
      this.turnOver();
      await this.storeClosing(thisHour, isThorough);
    }
    if (isThorough) await this.rollUpUnfinished(({ start }) => start < thisHour);
  }

  /** Merges roll-ups into the long windows that have ended by then. */
  async age(thisHour: number): Promise<void> {
    for (const level of [FIVE_MINUTES, HOURLY]) {
      const { spanMs } = level.old;
      const young = await this.windows.places(level.young, floorTo(thisHour, spanMs));
      const places = young.map((place) => ({ ...place, start: floorTo(place.start, spanMs) }));
      for (const place of new Map(places.map((place) => [keyOf(place), place])).values()) {
        await this.write(() => this.compactor.merge(level, place));
      }
    }
  }

  private async storeClosing(thisHour: number, isThorough: boolean): Promise<void> {
    if (!this.closing) return;
    const { window, generation } = this.closing;
    const newest = new Map<string, number>();
    const hours = [...window.hours].sort(([, a], [, b]) => a.place.start - b.place.start);
    for (const [, { place }] of hours) newest.set(laneOf(place), place.start);
    const isOver = (place: Place): boolean =>
      place.start < thisHour && (isThorough || place.start < (newest.get(laneOf(place)) ?? 0));

    await this.catalogue.save();
    for (const [key, held] of hours) {
      // A busy hour goes through a part, so that its roll-ups can have the journal's pages.
      const isWhole = isOver(held.place) && !this.unfinished.has(key);
      this.unfinished.set(key, held.place);
      if (isWhole) await this.rollUp(held.place, held);
      else await this.write(() => this.compactor.storePart(held));
      window.hours.delete(key);
    }
    await this.journal.release(generation);
    this.closing = undefined;
    await this.rollUpUnfinished(isOver);
  }

  private async rollUpUnfinished(isOver: (place: Place) => boolean): Promise<void> {
    for (const place of this.unfinishedHours().filter(isOver)) await this.rollUp(place, undefined);
  }

  private async rollUp(place: Place, held: HeldHour | undefined): Promise<void> {
    await this.write(() => this.compactor.rollUp(place, held));
    this.unfinished.delete(keyOf(place));
  }

  private async write(work: () => Promise<void>): Promise<void> {
    await this.beforeWrite();
    await work();
    // SQLite's promises never leave the event loop a turn.
    await setImmediate();
  }
}

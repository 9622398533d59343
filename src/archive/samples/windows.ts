// Stored windows and their chunks: finding, reading, replacing and deleting them.

import { inBatches } from "../../store/batches.ts";
import type { Metric } from "./catalogue.ts";
import { ChunkCache, type StoredChunk } from "./chunk-cache.ts";
import type { Complaints } from "./complaints.ts";
import { Timelines, type TimelinesWriter } from "./format/timelines.ts";
import type { Gathering } from "./gathering.ts";
import type { SampleStore, Tables } from "./tables.ts";
import { type Level, levelOf, type Place, RAW, type Tier } from "./tiers.ts";

export type Window = Tables["sample_windows"];
export type Chunk = Tables["sample_chunks"];

/** A transaction writes about this much, since repairs wait for the same connection. */
const BATCH_BYTES = 1 << 20;
const METRICS_A_READ = 200;
const WINDOWS_A_DELETE = 8;

export interface Rewrite {
  /** Read, and then deleted. */
  readonly replaced: readonly Window[];
  /** Only read. */
  readonly consulted?: readonly Window[];
  readonly made: readonly Window[];
  /** For the raw one among those made. */
  readonly timelines?: TimelinesWriter;
  /** Ids of metrics to make besides those of the replaced windows. */
  readonly added?: readonly number[];
  /** `stored` are the metric's chunks, the oldest first. */
  make(metric: number, stored: readonly StoredChunk[]): Promise<Chunk[]>;
}

export class Windows {
  readonly cache = new ChunkCache();
  private readonly timelines = new WeakMap<Buffer, Timelines>();

  private constructor(
    readonly store: SampleStore,
    private readonly complaints: Complaints,
    private lastId: number,
  ) {}

  static async open(store: SampleStore, complaints: Complaints): Promise<Windows> {
    const last = await store.selectFrom("sample_windows").select("id").orderBy("id", "desc").limit(1).execute();
    return new Windows(store, complaints, last[0]?.id ?? 0);
  }

  /** It is stored by a rewrite. Ids rise, so they tell the older of two windows. */
  create(tier: Tier, { sensor, block, start }: Place): Window {
    return { id: ++this.lastId, tier: tier.id, sensor, block, start, times: null };
  }

  places(tier: Tier, before = Number.MAX_SAFE_INTEGER): Promise<Place[]> {
    const ofTier = this.store.selectFrom("sample_windows").where("tier", "=", tier.id).where("start", "<", before);
    return ofTier.select(["sensor", "block", "start"]).distinct().orderBy("start").execute();
  }

  async newestStart(tiers: readonly Tier[]): Promise<number | undefined> {
    const ids = tiers.map(({ id }) => id);
    const starts = this.store.selectFrom("sample_windows").where("tier", "in", ids).select("start");
    return (await starts.orderBy("start", "desc").limit(1).executeTakeFirst())?.start;
  }

  /** Those that start from `start` and before `until`. */
  find(tiers: readonly Tier[], { sensor, block, start }: Place, until: number): Promise<Window[]> {
    const ids = tiers.map(({ id }) => id);
    return this.store
      .selectFrom("sample_windows")
      .selectAll()
      .where((eb) => eb.and({ sensor, block }).and("tier", "in", ids))
      .where((eb) => eb("start", ">=", start).and("start", "<", until))
      .execute();
  }

  /** A damaged chunk is left out, with a warning. */
  addTo(gathering: Gathering, metric: Metric, chunk: StoredChunk): void {
    const { data, times, start } = chunk;
    const level = levelOf(chunk.tier);
    const read = (): void => {
      if (level === RAW) gathering.addSamples(data, this.timelinesOf(times ?? Buffer.alloc(0)));
      else gathering.addCells(data, level, start);
    };
    this.complaints.unlessDamaged(read, () => describeChunk(metric, level, chunk));
  }

  /** Each metric moves to the new windows in one transaction, so a crash leaves it in the old or in the new. */
  async rewrite(rewrite: Rewrite): Promise<void> {
    const read = new Map([...rewrite.replaced, ...(rewrite.consulted ?? [])].map((window) => [window.id, window]));
    const sizes = await this.sizesOf([...read.keys()], rewrite.added ?? []);
    let moved: number[] = [];
    let made: Chunk[] = [];
    let madeBytes = 0;
    for (const metrics of inReads(sizes)) {
      const stored = await this.chunksOf([...read.keys()], metrics);
      for (const metric of metrics) {
        if (madeBytes >= BATCH_BYTES || moved.length >= METRICS_A_READ) {
          await this.commit(rewrite, made, moved);
          [moved, made, madeBytes] = [[], [], 0];
        }
        const own = stored.flatMap(({ window_id, metric_id, data }) => {
          const window = read.get(window_id);
          return window && metric_id === metric ? [{ ...window, data }] : [];
        });
        for (const chunk of await rewrite.make(metric, own)) {
          made.push(chunk);
          madeBytes += chunk.data.length;
        }
        moved.push(metric);
      }
    }
    await this.commit(rewrite, made);
  }

  /** Deletes a few of the windows that start before that time, and gives whether there were any. */
  async deleteSome(tier: Tier, before: number): Promise<boolean> {
    const old = this.store.selectFrom("sample_windows").where("tier", "=", tier.id).where("start", "<", before);
    const ids = (await old.select("id").limit(WINDOWS_A_DELETE).execute()).map(({ id }) => id);
    if (ids.length > 0) await this.write((transaction) => deleteWindows(transaction, ids));
    return ids.length > 0;
  }

  private async write(work: (transaction: SampleStore) => Promise<void>): Promise<void> {
    try {
      await this.store.transaction().execute(work);
    } finally {
      this.cache.forget();
    }
  }

  private timelinesOf(blob: Buffer): Timelines {
    const timelines = this.timelines.get(blob) ?? new Timelines(blob);
    this.timelines.set(blob, timelines);
    return timelines;
  }

  /** Stored bytes, by metric. */
  private async sizesOf(windows: readonly number[], added: readonly number[]): Promise<Map<number, number>> {
    const sizes = new Map(added.map((metric) => [metric, 0]));
    if (windows.length === 0) return sizes;
    const rows = await this.store
      .selectFrom("sample_chunks")
      .select(({ fn }) => ["metric_id", fn<number>("length", ["data"]).as("size")])
      .where("window_id", "in", windows)
      .execute();
    for (const { metric_id, size } of rows) sizes.set(metric_id, (sizes.get(metric_id) ?? 0) + size);
    return sizes;
  }

  private async chunksOf(windows: readonly number[], metrics: readonly number[]): Promise<Omit<Chunk, "joins">[]> {
    if (windows.length === 0) return [];
    const chunks = await this.store
      .selectFrom("sample_chunks")
      .select(["window_id", "metric_id", "data"])
      .where((eb) => eb("window_id", "in", windows).and("metric_id", "in", metrics))
      .execute();
    return chunks.sort((a, b) => a.window_id - b.window_id);
  }

  /** Without `moved`, it is the last transaction of the rewrite. */
  private commit(rewrite: Rewrite, chunks: readonly Chunk[], moved?: readonly number[]): Promise<void> {
    const replaced = rewrite.replaced.map(({ id }) => id);
    const times = rewrite.timelines?.finish() ?? null;
    const windows = rewrite.made.map((window) => (levelOf(window.tier) === RAW ? { ...window, times } : window));
    return this.write(async (transaction) => {
      // First, so that the new chunks can have the pages of the old.
      if (replaced.length > 0 && moved) {
        const old = transaction.deleteFrom("sample_chunks").where("window_id", "in", replaced);
        await old.where("metric_id", "in", moved).execute();
      } else if (replaced.length > 0) {
        await deleteWindows(transaction, replaced);
      }
      await transaction
        .insertInto("sample_windows")
        .values(windows)
        .onConflict((conflict) => conflict.column("id").doUpdateSet(({ ref }) => ({ times: ref("excluded.times") })))
        .execute();
      for (const rows of inBatches(chunks)) await transaction.insertInto("sample_chunks").values(rows).execute();
    });
  }
}

export function describeChunk({ name }: Metric, level: Level, { id, start }: Pick<Window, "id" | "start">): string {
  return `the ${level.resolution} chunk of ${name} from ${new Date(start).toISOString()} (window ${id})`;
}

async function deleteWindows(transaction: SampleStore, ids: readonly number[]): Promise<void> {
  await transaction.deleteFrom("sample_chunks").where("window_id", "in", ids).execute();
  await transaction.deleteFrom("sample_windows").where("id", "in", ids).execute();
}

function* inReads(sizes: ReadonlyMap<number, number>): Generator<number[]> {
  let batch: number[] = [];
  let bytes = 0;
  for (const [metric, size] of sizes) {
    batch.push(metric);
    bytes += size;
    if (bytes < BATCH_BYTES && batch.length < METRICS_A_READ) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

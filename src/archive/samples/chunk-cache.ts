// The chunks that queries have read lately, still compressed. A live chart asks for the same ones in every round.

import type { Tables } from "./tables.ts";

export type StoredChunk = Omit<Tables["sample_windows"], "sensor" | "block"> & Pick<Tables["sample_chunks"], "data">;

const MAX_BYTES = 16 << 20;
const BYTES_AN_ENTRY = 500;

interface Entry {
  readonly chunks: readonly StoredChunk[];
  readonly bytes: number;
}

export class ChunkCache {
  /** The oldest first. */
  private readonly entries = new Map<string, Entry>();
  private bytes = 0;
  private changes = 0;

  constructor(private readonly maxBytes = MAX_BYTES) {}

  /** `key` stands for what `read` selects. */
  async of(key: string, read: () => Promise<readonly StoredChunk[]>): Promise<readonly StoredChunk[]> {
    const known = this.entries.get(key);
    if (known) return known.chunks;
    const changesBefore = this.changes;
    const chunks = await read();
    if (this.changes === changesBefore) this.keep(key, chunks);
    return chunks;
  }

  /** Due after each write, also one that has failed: it may have been committed all the same. */
  forget(): void {
    this.changes++;
    this.entries.clear();
    this.bytes = 0;
  }

  private keep(key: string, chunks: readonly StoredChunk[]): void {
    const bytes = chunks.reduce((sum, { data, times }) => sum + data.length + (times?.length ?? 0), BYTES_AN_ENTRY);
    if (bytes > this.maxBytes || this.entries.has(key)) return;
    this.entries.set(key, { chunks, bytes });
    this.bytes += bytes;
    for (const [oldest, entry] of this.entries) {
      if (this.bytes <= this.maxBytes) break;
      this.entries.delete(oldest);
      this.bytes -= entry.bytes;
    }
  }
}

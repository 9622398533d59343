// How fast earlier transfers to each site were. It is kept in a file, since a user's own broker comes and goes.

import { join } from "node:path";
import * as z from "zod";
import { writeFileAtomic } from "../../base/files.ts";
import { readJsonFile } from "../../base/json-file.ts";

const totals = z.array(z.tuple([z.string(), z.object({ bytes: z.number().positive(), ms: z.number().positive() })]));

/** What is left of the past after each transfer. Sums are kept, so a large transfer counts for more than a small one. */
const DECAY = 0.7;

export class TransferRates {
  private readonly path: string;
  private readonly bySite: Map<string, { bytes: number; ms: number }>;

  constructor(home: string) {
    this.path = join(home, "transfer-rates.json");
    this.bySite = new Map(this.read());
  }

  /** In bytes a second. */
  of(site: string): number | undefined {
    const past = this.bySite.get(site);
    return past && (1000 * past.bytes) / past.ms;
  }

  note(site: string, bytes: number, ms: number): void {
    if (bytes <= 0 || ms <= 0) return;
    const past = this.bySite.get(site) ?? { bytes: 0, ms: 0 };
    this.bySite.set(site, { bytes: bytes + DECAY * past.bytes, ms: ms + DECAY * past.ms });
    try {
      writeFileAtomic(this.path, JSON.stringify([...this.bySite]));
    } catch {
      // It only guides placement, and must not fail a job whose input has arrived.
    }
  }

  private read(): z.infer<typeof totals> {
    try {
      return readJsonFile(this.path, totals) ?? [];
    } catch {
      return [];
    }
  }
}

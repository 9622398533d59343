// The small files that the porter keeps in an attempt's folder, where its job can spoil them.

import { lstatSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SiteRefused } from "../job-site.ts";
import { isDamage, type Workdir } from "./workdir.ts";

export const BATCH_ID = "batch-id";
const MAX_NOTE_BYTES = 256;

/** Undefined if it is absent, empty or spoilt. */
export function noteIn(workdir: Workdir, id: string, name: string): string | undefined {
  try {
    const path = join(workdir.folder(id).path, name);
    const status = lstatSync(path, { throwIfNoEntry: false });
    if (!status?.isFile() || status.size > MAX_NOTE_BYTES) return undefined;
    return readFileSync(path, "utf8") || undefined;
  } catch (error) {
    if (error instanceof SiteRefused || isDamage(error)) return undefined;
    throw error;
  }
}

export function writeNote(folder: string, name: string, content: string): void {
  writeFileSync(join(folder, name), content, { mode: 0o600 });
}

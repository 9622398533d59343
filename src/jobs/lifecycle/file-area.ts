// A folder of the broker's with a subfolder and a quota for each owner. A file appears in it whole, or not at all.

import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { mkdir, open, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { DroverError, InputError } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";
import type { Owner } from "../../contracts/broker.ts";
import { isDiskFull, roomAt } from "../../store/disk.ts";

/** Left free for the store and the archive: this much, or a twentieth of a small disk. */
const SPARE_BYTES = 256 * 2 ** 20;
const PARTIAL = "partial";

export class OverQuota extends InputError {}
export class DiskFull extends DroverError {}
export class WrongContent extends InputError {}

export interface Delivery {
  readonly owner: Owner;
  /** Within the owner's folder. Never a name that a user chose. */
  readonly name: string;
  readonly content: Readable;
  readonly sha256?: string;
  /** Hears the size so far, and may throw to refuse the rest. */
  readonly onBytes?: (bytes: number) => void;
  /** Called when the quota or the disk is used up, before the file is refused for that. */
  readonly makeRoom?: () => Promise<void>;
}

export class FileArea {
  /** By owner's folder, with what is on its way. */
  private readonly used = new Map<string, number>();

  constructor(
    private readonly root: string,
    private readonly quota: () => { readonly key: string; readonly bytes: number },
  ) {
    rmSync(join(root, PARTIAL), { recursive: true, force: true });
    mkdirSync(join(root, PARTIAL), { recursive: true, mode: 0o700 });
  }

  folderOf(owner: Owner): string {
    return join(this.root, createHash("sha256").update(owner.key).digest("hex").slice(0, 32));
  }

  folders(): string[] {
    return readdirSync(this.root, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && entry.name !== PARTIAL)
      .map(({ name }) => join(this.root, name));
  }

  /** Throws unless so many more bytes fit. */
  requireRoom(owner: Owner, bytes: number): void {
    const refusal = this.whyNoRoom(owner, bytes);
    if (refusal) throw refusal;
  }

  /** The content is left open if this fails, so that a request can still be answered. */
  async receive({ owner, name, content, sha256, onBytes, makeRoom }: Delivery): Promise<void> {
    const folder = this.folderOf(owner);
    const partial = join(this.root, PARTIAL, randomUUID());
    const hash = createHash("sha256");
    let bytes = 0;
    // Until the loop listens, a broken stream would end the process.
    content.on("error", () => {});
    try {
      const file = await open(partial, "wx", 0o600);
      try {
        for await (const piece of content.iterator({ destroyOnReturn: false })) {
          const chunk: Buffer = typeof piece === "string" ? Buffer.from(piece) : piece;
          onBytes?.(bytes + chunk.length);
          if (this.whyNoRoom(owner, chunk.length)) {
            await makeRoom?.();
            this.requireRoom(owner, chunk.length);
          }
          this.count(folder, chunk.length);
          bytes += chunk.length;
          hash.update(chunk);
          await file.writeFile(chunk);
        }
        if (bytes > 0) await file.sync();
      } finally {
        await file.close();
      }
      const found = hash.digest("hex");
      if (sha256 !== undefined && found !== sha256) {
        throw new WrongContent(`its checksum is ${found}, not ${sha256}; did it change while it was sent?`);
      }
      await this.install(folder, partial, join(folder, name));
    } catch (cause) {
      this.count(folder, -bytes);
      await rm(partial, { force: true });
      throw isDiskFull(cause) ? new DiskFull("the broker's disk is full", { cause }) : cause;
    }
  }

  /** A file or a folder within an owner's folder. */
  remove(folder: string, name: string): void {
    this.count(folder, -sizeOf(join(folder, name)));
    rmSync(join(folder, name), { recursive: true, force: true });
  }

  private async install(folder: string, partial: string, path: string): Promise<void> {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    // In one turn, since the same file may be arriving twice.
    const replaced = sizeOf(path);
    renameSync(partial, path);
    this.count(folder, -replaced);
    // The site's copy is removed next, so this one must outlast a power cut.
    const parent = await open(dirname(path), "r");
    await parent.sync().finally(() => parent.close());
  }

  private count(folder: string, bytes: number): number {
    const total = (this.used.get(folder) ?? sizeOf(folder)) + bytes;
    this.used.set(folder, total);
    return total;
  }

  private whyNoRoom(owner: Owner, bytes: number): Error | undefined {
    if (bytes === 0) return undefined;
    const quota = this.quota();
    if (this.count(this.folderOf(owner), 0) + bytes > quota.bytes) {
      return new OverQuota(
        `${owner.name} would have more than ${formatSize(quota.bytes)} at the broker (${quota.key})`,
      );
    }
    const { freeBytes, totalBytes } = roomAt(this.root);
    if (freeBytes - bytes >= Math.min(SPARE_BYTES, totalBytes / 20)) return undefined;
    return new DiskFull(`the broker's disk is too full (${formatSize(freeBytes)} free)`);
  }
}

function sizeOf(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return readdirSync(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0);
}

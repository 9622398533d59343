// Input sandboxes at the broker, by owner and checksum. One owner cannot use another's file, or learn that it is there.

import { createReadStream, existsSync, readdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import type { Clock } from "../../base/clock.ts";
import { InputError } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { Store } from "../../store/store.ts";
import type { BrokerSettings } from "../settings.ts";
import { FileArea } from "./file-area.ts";
import { selectNeededInputs } from "./job-rows.ts";

/** A file that was sent or asked for so recently is taken to belong to a submission on its way. */
const FRESH_MS = 10 * 60_000;

export class InputFiles {
  private readonly area: FileArea;

  constructor(
    root: string,
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly settings: () => BrokerSettings,
  ) {
    this.area = new FileArea(root, () => ({ key: "broker.input_quota", bytes: settings().input_quota }));
  }

  /** Its size, if it is here. It is then kept as if it had just been sent. */
  renew(owner: Owner, sha256: string): number | undefined {
    const path = this.pathOf(owner, sha256);
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    const now = new Date(this.clock.now());
    if (size !== undefined) utimesSync(path, now, now);
    return size;
  }

  async take(owner: Owner, sha256: string, content: Readable): Promise<void> {
    requireSum(sha256);
    const most = this.settings().max_input_size;
    const onBytes = (bytes: number): void => {
      if (bytes > most) throw new InputError(`a job's inputs may have ${formatSize(most)} (broker.max_input_size)`);
    };
    const makeRoom = (): Promise<void> => this.sweep(FRESH_MS, owner);
    await this.area.receive({ owner, name: sha256, content, sha256, onBytes, makeRoom });
    this.renew(owner, sha256);
  }

  open(owner: Owner, sha256: string): Readable {
    return createReadStream(this.pathOf(owner, sha256));
  }

  /** Removes the files that no job needs and that nobody has asked for in so long. */
  async sweep(unusedMs: number, owner?: Owner): Promise<void> {
    const needed = await selectNeededInputs(this.store, owner?.key);
    for (const folder of owner ? [this.area.folderOf(owner)].filter(existsSync) : this.area.folders()) {
      for (const name of readdirSync(folder)) {
        const isUnused = this.clock.now() - statSync(join(folder, name)).mtimeMs >= unusedMs;
        if (isUnused && !needed.has(name)) this.area.remove(folder, name);
      }
    }
  }

  /** One that was sent or asked for later may belong to a submission on its way. */
  removeUnlessUsedAfter(owner: Owner, sha256: string, time: number): void {
    const usedAt = statSync(this.pathOf(owner, sha256), { throwIfNoEntry: false })?.mtimeMs;
    if (usedAt !== undefined && Math.round(usedAt) <= time) this.area.remove(this.area.folderOf(owner), sha256);
  }

  private pathOf(owner: Owner, sha256: string): string {
    requireSum(sha256);
    return join(this.area.folderOf(owner), sha256);
  }
}

function requireSum(text: string): void {
  if (!/^[0-9a-f]{64}$/.test(text)) throw new InputError("expected a SHA-256 checksum: 64 of 0-9 and a-f");
}

// The foreign authorities in force. It follows their files, which cron jobs rewrite on a grid.

import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { ForeignAuthority } from "./foreign-authority.ts";
import type { AuthorityEntry } from "./settings.ts";

const LOGGED_FAULTS = 10;

export class TrustList {
  private readings = new Map<string, ForeignAuthority | undefined>();
  private latest: Promise<unknown> = Promise.resolve();
  private readonly listeners: (() => void)[] = [];

  constructor(
    private readonly entries: () => readonly AuthorityEntry[],
    private readonly log: Log,
  ) {}

  /** One that cannot be read is left out: its last good state may admit someone who has been removed since. */
  authorities(): ForeignAuthority[] {
    return [...this.readings.values()].filter((authority) => authority !== undefined);
  }

  /** In PEM. */
  certificates(): string[] {
    return this.authorities().flatMap(({ issuers }) => issuers.map(({ certificate }) => certificate.toString()));
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Reads what has changed, after any reading that is under way. Never rejects. */
  refresh(): Promise<unknown> {
    this.latest = this.latest
      .then(() => this.read())
      .catch((error: unknown) => this.log.error(`users.authorities cannot be applied: ${messageOf(error)}`));
    return this.latest;
  }

  private async read(): Promise<void> {
    const next = new Map<string, ForeignAuthority | undefined>();
    for (const entry of this.entries()) {
      const stamp = await ForeignAuthority.stamp(entry);
      next.set(stamp, this.readings.has(stamp) ? this.readings.get(stamp) : await this.load(entry));
    }
    const hasChanged = [...next.keys()].join() !== [...this.readings.keys()].join();
    this.readings = next;
    if (hasChanged) for (const listener of this.listeners) listener();
  }

  private async load(entry: AuthorityEntry): Promise<ForeignAuthority | undefined> {
    try {
      const authority = await ForeignAuthority.load(entry);
      const { faults } = authority;
      for (const fault of faults.slice(0, LOGGED_FAULTS)) this.log.warn(fault);
      if (faults.length > LOGGED_FAULTS)
        this.log.warn(`the authority ${entry.name} has ${faults.length} faults in all`);
      return authority;
    } catch (error) {
      this.log.error(`the authority ${entry.name} admits nobody: ${messageOf(error)}`);
      return undefined;
    }
  }
}

// Publishes the site in an LDAP server, where the configuration asks for it. A failure is the finding `ldap`.

import { join } from "node:path";
import type { Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { CheckStatus } from "../../contracts/health.ts";
import { Publisher } from "../../info/ldap/publisher.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

const LOOK_MS = 500;
const LONGEST_RETRY_MS = 15_000;
const FINDING_VALID_MS = 60_000;

export const ldapFeature: HeadFeature = {
  async start(core) {
    const keeper = new LdapKeeper(core);
    core.closers.add(() => keeper.close());
    core.desk.onChange(() => void keeper.run());
    const first = keeper.run();
    // Its own slapd answers once the head says that it is ready. An existing server must not hold the head up.
    if (core.config().ldap?.kind === "own") await first;
  },
};

class LdapKeeper {
  private publisher: Publisher | undefined;
  /** What the publisher was made for. */
  private purpose: string | undefined;
  private failures = 0;
  private running: Promise<void> | undefined;
  private timer: Timer | undefined;
  private closed = false;

  constructor(private readonly core: HeadCore) {}

  /** Looks now, unless it is looking, and then again and again while there is something to publish. */
  run(): Promise<void> {
    this.timer?.cancel();
    if (this.closed) return Promise.resolve();
    this.running ??= this.look().then(() => {
      this.running = undefined;
      if (this.closed || !(this.publisher || this.core.config().ldap)) return;
      const delay = Math.min(LOOK_MS * 2 ** this.failures, LONGEST_RETRY_MS);
      this.timer = this.core.clock.after(delay, () => void this.run());
    });
    return this.running;
  }

  async close(): Promise<void> {
    this.closed = true;
    this.timer?.cancel();
    await this.running;
    await this.publisher?.close();
  }

  private async look(): Promise<void> {
    const { board, log } = this.core;
    try {
      await this.followConfiguration();
      if (!this.publisher) return;
      await this.publisher.publish(board.ownSite());
      this.failures = 0;
      this.report("ok", `${this.publisher.url} is up to date`);
    } catch (error) {
      if (this.failures++ === 0) log.error(`the site is not published in ${messageOf(error)}`);
      this.report("warning", `the site is not published in ${messageOf(error)}`);
    }
  }

  private async followConfiguration(): Promise<void> {
    const { home, clock, log, config, site } = this.core;
    const { ldap: settings } = config();
    const purpose = settings && JSON.stringify([settings, site()]);
    if (purpose === this.purpose) return;
    await this.publisher?.close();
    this.publisher = undefined;
    this.failures = 0;
    if (settings) {
      this.publisher = new Publisher({ dir: join(home, "ldap"), settings, site: site(), clock, log });
    } else {
      this.report("ok", "the site is no longer published");
    }
    this.purpose = purpose;
  }

  private report(status: CheckStatus, message: string): void {
    this.core.outside.take({ results: [{ id: "ldap", status, message }], validMs: FINDING_VALID_MS, clearAfter: 1 });
  }
}

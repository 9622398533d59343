// Brings bundles to the nodes that say that they lack them, a few nodes at a time. So a node that was away catches up.

import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { isWorthLogging, type Log } from "../../base/log.ts";
import { CHUNK_BYTES, INSTALL_PLUGIN, REPORT_PLUGINS } from "../../contracts/plugin-requests.ts";
import type { Release } from "../../contracts/plugins.ts";
import type { AskNode } from "../../contracts/requests.ts";
import type { PluginBook } from "./book.ts";
import type { Fleet, StatusReports } from "./fleet.ts";

export interface CourierOptions {
  readonly book: Pick<PluginBook, "assignedTo" | "bundleOf">;
  readonly fleet: Pick<Fleet, "names" | "incarnationOf">;
  readonly reports: Pick<StatusReports, "current">;
  readonly ask: AskNode;
  readonly clock: Clock;
  readonly log: Log;
}

export const MAX_ERRANDS = 16;
const TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 2000;
const LAST_RETRY_MS = 300_000;

export class Courier {
  /** Nodes that may lack something, in the order in which they are served. */
  private readonly waiting = new Set<string>();
  private readonly underWay = new Set<string>();
  /** Errands in a row that have left a node lacking the same. Its report of success may still be on its way. */
  private readonly tries = new Map<string, { readonly errand: string; readonly count: number; retryAt: number }>();
  /** By hash, while there are errands. */
  private readonly bundles = new Map<string, Promise<Buffer>>();
  private closed = false;

  constructor(private readonly options: CourierOptions) {}

  /** Default: all. */
  lookAt(nodes: readonly string[] = this.options.fleet.names()): void {
    for (const node of nodes) this.waiting.add(node);
    for (const node of this.waiting) {
      if (this.closed || this.underWay.size >= MAX_ERRANDS) return;
      this.waiting.delete(node);
      if (!this.underWay.has(node)) this.serve(node);
    }
    if (this.underWay.size === 0) this.bundles.clear();
  }

  close(): void {
    this.closed = true;
  }

  private serve(node: string): void {
    const { book, fleet, reports, clock, log } = this.options;
    const incarnation = fleet.incarnationOf(node);
    const assigned = incarnation === undefined ? [] : book.assignedTo(node);
    const statusOf = ({ name, hash }: Release) => {
      const status = reports.current(node, name);
      return status?.hash === hash ? status : undefined;
    };
    const missing = assigned.filter((release) => statusOf(release)?.state === "missing");
    if (missing.length === 0 && assigned.every(statusOf)) {
      this.tries.delete(node);
      return;
    }

    const errand = [incarnation, missing.length, ...assigned.map(({ hash }) => hash)].join(" ");
    const earlier = this.tries.get(node);
    const isRepeat = earlier?.errand === errand;
    if (isRepeat && clock.monotonic() < earlier.retryAt) return;
    const attempt = { errand, count: isRepeat ? earlier.count + 1 : 1, retryAt: 0 };
    this.tries.set(node, attempt);
    this.underWay.add(node);
    this.run(node, missing)
      .catch((error: unknown) => {
        // The first can come before the node's new settings do.
        if (attempt.count > 1 && isWorthLogging(attempt.count - 1)) {
          log.warn(`${node} has not got its plugins: ${messageOf(error)}`);
        }
      })
      .finally(() => {
        attempt.retryAt = clock.monotonic() + Math.min(FIRST_RETRY_MS * 2 ** (attempt.count - 1), LAST_RETRY_MS);
        this.underWay.delete(node);
        this.lookAt([node]);
      });
  }

  private async run(node: string, missing: readonly Release[]): Promise<void> {
    if (missing.length === 0) await this.options.ask(node, REPORT_PLUGINS, null, TIMEOUT_MS);
    const failures: unknown[] = [];
    for (const release of missing) await this.deliver(node, release).catch((error: unknown) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }

  private async deliver(node: string, release: Release): Promise<void> {
    const { name, hash } = release;
    const loading = this.bundles.get(hash) ?? this.options.book.bundleOf(release);
    this.bundles.set(hash, loading);
    const bundle = await loading;
    for (let offset = 0; offset < bundle.length && !this.closed; offset += CHUNK_BYTES) {
      const end = offset + CHUNK_BYTES;
      const chunk = { name, hash, offset, last: end >= bundle.length, base64: bundle.toString("base64", offset, end) };
      await this.options.ask(node, INSTALL_PLUGIN, chunk, TIMEOUT_MS);
    }
  }
}

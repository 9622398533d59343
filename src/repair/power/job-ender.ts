// Requeues or cancels the jobs on nodes that are wanted empty, and records that first.

import { messageOf } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { plural } from "../../base/text.ts";
import type { PowerSite } from "./site.ts";

export interface Eviction {
  readonly node: string;
  readonly how: "requeue" | "cancel";
  readonly actor: string | undefined;
}

const REST_MS = 5000;
const ACTIVE = new Set(["running", "suspended", "configuring", "stopped"]);

export class JobEnder {
  private restUntil = 0;
  /** The runs that have been announced, and those whose failure has, so that a retry is quiet. */
  private readonly announced = new Set<string>();
  private readonly refused = new Set<string>();

  constructor(private readonly site: Pick<PowerSite, "batch" | "events" | "clock" | "log" | "repairs">) {}

  /** Call it for as long as the nodes are busy. It does not wait for the batch system. */
  evict(evictions: readonly Eviction[]): void {
    const { clock, log } = this.site;
    if (clock.monotonic() < this.restUntil) return;
    if (evictions.length === 0) {
      this.announced.clear();
      this.refused.clear();
      return;
    }
    this.restUntil = Number.POSITIVE_INFINITY;
    this.endAll(evictions)
      .catch((error: unknown) => log.error(`jobs could not be ended: ${messageOf(error)}`))
      .finally(() => {
        this.restUntil = clock.monotonic() + REST_MS;
      });
  }

  private async endAll(evictions: readonly Eviction[]): Promise<void> {
    const jobs = (await this.site.batch.jobs()).filter(({ state }) => ACTIVE.has(state));
    // Someone may have resumed a node since the last listing, to save its job.
    const listing = await this.site.repairs.readNodes();
    const groups = new Map<string, Eviction & { readonly nodes: Set<string> }>();
    for (const eviction of evictions.filter(({ node }) => listing?.get(node)?.drain)) {
      const key = `${eviction.how} ${eviction.actor}`;
      const group = groups.get(key) ?? { ...eviction, nodes: new Set() };
      groups.set(key, group);
      group.nodes.add(eviction.node);
    }
    for (const { how, actor, nodes } of groups.values()) {
      const ids = jobs.filter((job) => job.nodes.some((node) => nodes.has(node))).map(({ id }) => id);
      if (ids.length > 0 && this.site.repairs.whyPaused() === undefined) await this.end(ids, how, actor, nodes);
    }
  }

  private async end(ids: string[], how: Eviction["how"], actor: string | undefined, nodes: Set<string>): Promise<void> {
    const { batch, events } = this.site;
    if (isNews(ids, this.announced)) {
      const verb = how === "requeue" ? "requeueing" : "cancelling";
      const message = `${verb} ${plural(ids.length, "job")} on ${compressHostlist(nodes)}: ${ids.join(", ")}`;
      await events.commit([{ type: "power.ending-jobs", severity: "warning", actor, message }]);
    }
    try {
      if (!batch.endJobs) throw new Error("Drover cannot end jobs in this batch system");
      await batch.endJobs(ids, how);
    } catch (error) {
      if (!isNews(ids, this.refused)) return;
      events.record({ type: "power.jobs-remain", severity: "warning", actor, message: messageOf(error) });
    }
  }
}

function isNews(ids: readonly string[], known: Set<string>): boolean {
  const before = known.size;
  for (const id of ids) known.add(id);
  return known.size > before;
}

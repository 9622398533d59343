// Joins what the head's modules know into the bodies of the API.

import type { EventLog } from "../archive/event-log.ts";
import type { RecentReadings } from "../archive/recent-readings.ts";
import type { SampleReader } from "../archive/samples/sample-query.ts";
import type { Clock } from "../base/clock.ts";
import { compareNodeNames } from "../base/hostlist.ts";
import { VERSION } from "../base/package.ts";
import { oneLine } from "../base/text.ts";
import type { BatchView } from "../batch/batch-view.ts";
import type { HeadBus } from "../bus/head-bus.ts";
import type { OutsideChecks } from "../checks/outside-checks.ts";
import type { AgentlessNode, AgentlessNodes } from "../contracts/agentless.ts";
import type { Condition, NodeDetail, NodeSummary, SiteStatus } from "../contracts/api.ts";
import type { BatchJob } from "../contracts/batch.ts";
import { HEAD } from "../contracts/envelope.ts";
import { type CheckState, HEALTHS, type Health } from "../contracts/health.ts";
import type { KnownOnNodes } from "../contracts/jobs.ts";
import type { Roster } from "../fleet/roster.ts";
import type { RepairEngine } from "../repair/engine.ts";
import type { RepairReport } from "../repair/report.ts";
import { healthOf } from "./node-health.ts";

export interface SiteSources {
  readonly roster: Roster;
  readonly outside: OutsideChecks;
  /** A node's own checks and those from outside it; undefined while its agent is silent. */
  readonly currentChecks: (node: string) => readonly CheckState[] | undefined;
  readonly agentless: () => AgentlessNodes;
  readonly enrolled: () => ReadonlySet<string>;
  readonly batch: BatchView;
  readonly batchName: string;
  readonly repair: RepairEngine;
  readonly repairReport: RepairReport;
  readonly readings: RecentReadings;
  readonly archive: SampleReader;
  readonly events: EventLog;
  readonly bus: HeadBus;
  readonly settings: () => Pick<SiteStatus, "site" | "simulated" | "intervalMs" | "mode">;
  readonly clock: Clock;
}

const iso = (time: number): string => new Date(time).toISOString();
const WORST_FIRST = ["critical", "warning", "unknown", "ok"];

export class SiteView {
  private readonly startedAt: number;

  constructor(readonly sources: SiteSources) {
    this.startedAt = sources.clock.now();
  }

  /** Every node that has reported, is enrolled, or is in the batch system. */
  names(): Set<string> {
    const { roster, agentless, enrolled, batch } = this.sources;
    return new Set([...roster.names(), ...agentless().names(), ...enrolled(), ...batch.names]);
  }

  summaries(): NodeSummary[] {
    return [...this.names()].sort(compareNodeNames).map((name) => this.summary(name));
  }

  summary(name: string): NodeSummary {
    const { roster, batch, readings } = this.sources;
    const sourced = this.sources.agentless().describe(name);
    const lastSeen = (sourced ?? roster.record(name))?.lastSeen;
    const inBatch = batch.nodes?.get(name);
    const heard = this.isHeard(name);
    const reading = (group: string, value: string): number | null =>
      heard ? (readings.value(name, group, value) ?? null) : null;
    const wrong = this.knownChecks(name)
      .filter(({ status, latest }) => status !== "ok" || latest !== "ok")
      .map(conditionOf);
    return {
      name,
      health: this.healthOf(name),
      batchState: inBatch?.state ?? (batch.names.has(name) ? "unknown" : null),
      reason: inBatch?.reason ?? null,
      partitions: inBatch?.partitions ?? [],
      conditions: [
        ...(sourced ? this.sourceConditions(sourced) : this.agentConditions(name)),
        ...wrong.sort(worstFirst),
      ],
      lastSeen: lastSeen === undefined ? null : iso(lastSeen),
      cpuPercent: reading("cpu", "busy_percent"),
      memoryPercent: reading("memory", "used_percent"),
      load: reading("load", "one"),
    };
  }

  detail(name: string): NodeDetail {
    const { roster, batch, readings } = this.sources;
    const sourced = this.sources.agentless().describe(name);
    const since = iso(this.startedAt);
    const notApplicable = sourced?.notApplicable.map((check): Condition => ({ ...check, since, applicable: false }));
    const jobs = batch.names.has(name) ? batch.jobs?.filter((job) => job.nodes.includes(name)) : undefined;
    return {
      ...this.summary(name),
      checks: [...this.knownChecks(name).map(conditionOf), ...(notApplicable ?? [])],
      readings: readings.latest(name),
      facts: (sourced ?? roster.record(name))?.facts ?? {},
      jobs:
        jobs?.map(({ id, idOnNodes = id, name, user, state, startedAt }: KnownOnNodes<BatchJob>) => ({
          id,
          idOnNodes,
          name,
          user,
          state,
          startedAt: startedAt === null ? null : iso(startedAt),
        })) ?? null,
    };
  }

  status(): SiteStatus {
    const { batch, batchName, bus, repair, settings, clock } = this.sources;
    const names = this.names();
    const byHealth = Object.fromEntries(HEALTHS.map((health) => [health, 0])) as Record<Health, number>;
    for (const name of names) byHealth[this.healthOf(name)] += 1;
    const jobsThatAre = (state: string): number => batch.jobs?.filter((job) => job.state === state).length ?? 0;
    return {
      ...settings(),
      version: VERSION,
      time: iso(clock.now()),
      budget: repair.budgetUsage(),
      nodes: { total: names.size, byHealth },
      batch: {
        system: batchName,
        error: batch.error ?? null,
        partitions: (batch.partitions ?? []).map(({ name, state, nodes }) => ({ name, state, nodes })),
        jobs: batch.jobs ? { running: jobsThatAre("running"), pending: jobsThatAre("pending") } : null,
      },
      checks: this.knownChecks(HEAD).map(conditionOf).sort(worstFirst),
      readings: this.sources.readings.latest(HEAD),
      bus: { transport: bus.transport.name, connected: bus.transport.connected, dropped: { ...bus.dropped } },
    };
  }

  private knownChecks(name: string): CheckState[] {
    return [...(this.sources.roster.record(name)?.checks ?? []), ...this.sources.outside.of(name)];
  }

  /** Whether its latest readings are of the present. */
  isHeard(name: string): boolean {
    const sourced = this.sources.agentless().describe(name);
    return sourced ? sourced.trouble === undefined : this.sources.roster.contact(name) !== undefined;
  }

  healthOf(name: string): Health {
    return healthOf(this.sources.currentChecks(name), this.sources.repair.planOf(name));
  }

  private sourceConditions({ trouble, lastSeen = this.startedAt }: AgentlessNode): Condition[] {
    return trouble === undefined ? [] : [{ id: "source", status: "unknown", message: trouble, since: iso(lastSeen) }];
  }

  private agentConditions(name: string): Condition[] {
    const { roster, enrolled, batch } = this.sources;
    const contact = roster.contact(name);
    if (contact?.configured) return [];
    const record = roster.record(name);
    let message = "the agent is silent";
    if (contact) message = "the agent has not got its checks yet";
    else if (batch.nodes?.get(name)?.powerSaved) message = "the node is powered down by the batch system";
    else if (!record)
      message = enrolled().has(name) ? "no agent has reported yet" : "no agent is enrolled for this node";
    return [{ id: "agent", status: "unknown", message, since: iso(record?.lastSeen ?? this.startedAt) }];
  }
}

function conditionOf({ id, status, latest, message, since }: CheckState): Condition {
  const text = oneLine(message, 1000);
  if (status === "critical" && latest === "ok")
    return { id, status, message: `passing again; it was: ${text}`, since: iso(since) };
  if (status !== "ok" || latest === "ok") return { id, status, message: text, since: iso(since) };
  // Bad results that have not lasted long enough to count.
  return {
    id,
    status: latest === "critical" ? "warning" : latest,
    message: `not confirmed yet: ${text}`,
    since: iso(since),
  };
}

function worstFirst(a: Condition, b: Condition): number {
  return WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status);
}

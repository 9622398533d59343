// Joins the nodes that other monitors report to the head's readings, checks and views.

import type { Round } from "../archive/round.ts";
import { DroverError } from "../base/errors.ts";
import { checksForNode, checksOnHost } from "../checks/definitions.ts";
import { REMOTE_VALID_MS, RemoteChecks } from "../checks/remote-checks.ts";
import type { AgentlessNode, AgentlessNodes } from "../contracts/agentless.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { CheckResult } from "../contracts/health.ts";
import { METRIC } from "../contracts/readings.ts";
import { isClaimed } from "../repair/plan.ts";
import type { SampleGroup } from "../sensors/site/sources/sample-groups.ts";
import { type SourcedNode, SourcedNodes, troubleOf } from "../sensors/site/sources/sourced-nodes.ts";
import type { Config } from "./config.ts";
import type { HeadCore } from "./head-feature.ts";

const MAX_NAME_LISTS = 10_000;

export class AgentlessWatch implements AgentlessNodes {
  readonly nodes: SourcedNodes;
  private readonly judged = new Map<string, { readonly checks: RemoteChecks; under?: Config }>();
  /** The archive knows a list of series by its identity. */
  private readonly nameLists = new Map<string, readonly string[]>();
  private prolongAt = 0;

  constructor(private readonly core: HeadCore) {
    this.nodes = new SourcedNodes({
      clock: core.clock,
      hasAgent: (node) => this.hasAgent(node),
      isAsleep: (node) => core.batchView.nodes?.get(node)?.powerSaved ?? false,
      record: (event) => core.events.record(event),
      taken: (node) => this.take(node),
      dropped: (node, why) => this.drop(node, why),
    });
  }

  /** One that has fallen silent counts too: its node must not pass for well on the few checks that a monitor allows. */
  hasAgent(node: string): boolean {
    return this.core.roster.record(node) !== undefined;
  }

  names(): string[] {
    return this.nodes.all().map(({ name }) => name);
  }

  has(name: string): boolean {
    return this.nodes.get(name) !== undefined;
  }

  isJudged(name: string): boolean {
    const node = this.nodes.get(name);
    return node !== undefined && troubleOf(node) === undefined && this.judged.get(name)?.under === this.core.config();
  }

  describe(name: string): AgentlessNode | undefined {
    const node = this.nodes.get(name);
    const notApplicable = this.judged.get(name)?.checks.notApplicable ?? [];
    return node && { facts: factsOf(node), lastSeen: node.lastSeen, trouble: troubleOf(node), notApplicable };
  }

  runChecks(name: string): CheckResult[] {
    const node = this.nodes.get(name);
    if (!node || node.misses > 0) throw new DroverError(node?.why ?? "no source lists it");
    const { results, notApplicable } = this.checksOf(node).judge(node.groups);
    // A check that drained it has to pass, not merely be out of sight.
    const plan = this.core.repairs.planOf(name);
    return [...results, ...notApplicable.filter(({ id }) => isClaimed(plan) && plan.checks.includes(id))];
  }

  /** Judges anew under a configuration that has just been loaded, so that a changed limit holds at once. */
  rejudge(): void {
    for (const node of this.nodes.all()) {
      if (troubleOf(node) === undefined) this.checksOf(node).round(node.groups);
    }
  }

  /** A fault stands while its node is not heard, also one from before the head's start. */
  prolongFindings(): void {
    const { clock, outside, config } = this.core;
    if (clock.monotonic() < this.prolongAt) return;
    this.prolongAt = clock.monotonic() + REMOTE_VALID_MS / 10;
    const checks = [...config().checks, ...checksForNode([], config().default_checks, "")];
    const ids = new Set(checks.filter(({ logic }) => logic.fromReadings).map(({ id }) => id));
    const lastingMs = REMOTE_VALID_MS + config().interval;
    outside.prolong((subject, id) => subject !== HEAD && ids.has(id) && !this.hasAgent(subject), lastingMs);
  }

  private take(node: SourcedNode): void {
    const isHeard = troubleOf(node) === undefined;
    for (const group of node.groups) {
      // The last values of a host that was lost before the head first read of it are only shown.
      const news = isHeard ? this.roundsOf(node, group) : [];
      const message = { type: `${METRIC.name}.${group.name}`, sender: node.name, payload: group.readings };
      // Like a replayed message, one that only repeats is not for those who listen for the present.
      const replayed = news.length === 0 && group.time > 0;
      this.core.readings.take({ ...message, time: node.host.reportedAt, replayed }, news);
    }
    if (isHeard) this.checksOf(node).round(node.groups);
  }

  private roundsOf({ name: node }: SourcedNode, { name: group, news, size }: SampleGroup): Round[] {
    if (this.nameLists.size > MAX_NAME_LISTS) this.nameLists.clear();
    return [...news].map(([time, samples]) => {
      const key = [...samples.keys()].join("\n");
      const names = this.nameLists.get(key) ?? [...samples.keys()];
      this.nameLists.set(key, names);
      const partial = samples.size < size;
      return { node, group, time, names, values: [...samples.values()], replayed: false, everyMs: 0, partial };
    });
  }

  private checksOf({ name, host }: SourcedNode): RemoteChecks {
    const config = this.core.config();
    const entry = this.judged.get(name) ?? { checks: new RemoteChecks(name, this.core.outside, this.core.clock) };
    this.judged.set(name, entry);
    if (entry.under !== config) {
      entry.checks.configure(checksOnHost(checksForNode(config.checks, config.default_checks, name), host.host));
      entry.under = config;
    }
    return entry.checks;
  }

  private drop(name: string, why: string): void {
    this.judged.get(name)?.checks.configure([], why);
    this.judged.delete(name);
    this.core.readings.forget(name);
  }
}

function factsOf({ source, host: { host, cluster, address, hardware } }: SourcedNode): Record<string, string> {
  const facts = {
    "source.from": source.description.replaceAll("{node}", host),
    "source.host": host,
    "source.address": address,
    "source.cluster": cluster,
    "system.os": hardware.osName,
    "system.kernel": hardware.kernel,
    "system.architecture": hardware.architecture,
    "cpu.model": hardware.cpuModel,
    "cpu.mhz": hardware.cpuMhz,
  };
  return Object.fromEntries(Object.entries(facts).flatMap(([key, value]) => (value ? [[key, String(value)]] : [])));
}

// Chooses canaries, shows open roll-outs what has become of them, and stores what follows.

import type { Clock } from "../../base/clock.ts";
import { compareNodeNames } from "../../base/hostlist.ts";
import type { PluginTarget } from "../../contracts/plugin-api.ts";
import { checksOf } from "../../contracts/plugins.ts";
import type { Entry, PluginBook } from "./book.ts";
import type { Fleet, StatusReports } from "./fleet.ts";
import { covers, describeTarget, versionOn } from "./placements.ts";
import { type PluginRecord, type Version, versionOf, withAssigned } from "./plugin-record.ts";
import { advance, type Canary, canaryList, isOpen, type Rollout, type Sighting } from "./rollout.ts";

export class Canaries {
  /** When each stage of an open roll-out was first seen, on the monotonic clock. */
  private readonly seenAt = new WeakMap<Rollout, number>();

  constructor(
    private readonly book: PluginBook,
    private readonly fleet: Fleet,
    private readonly reports: StatusReports,
    private readonly clock: Clock,
  ) {}

  /** Without a target, those to which the plugin is assigned. */
  nodesOf({ state }: PluginRecord, target: PluginTarget | undefined): string[] {
    const groups = this.fleet.groups();
    return this.fleet
      .names()
      .filter((node) => (target ? covers(target, node, groups) : versionOn(state.placements, node, groups)));
  }

  /** The nodes of the target that would get this version and could show how it does. Those that are well come first. */
  candidates(record: PluginRecord, target: PluginTarget | undefined, { version }: Version): Canary[] {
    const { fleet } = this;
    const fit = this.nodesOf(record, target).filter(
      (node) =>
        fleet.incarnationOf(node) !== undefined &&
        fleet.tuningOf(node, record.name).enabled !== false &&
        versionOn(record.state.placements, node, fleet.groups()) !== version,
    );
    const doubts = (node: string): number =>
      2 * Number(this.reports.current(node, record.name)?.state === "refused") +
      Number(fleet.checksOf(node).some(({ status }) => status === "critical"));
    return fit
      .map((node) => ({ node, doubts: doubts(node) }))
      .sort((a, b) => a.doubts - b.doubts || compareNodeNames(a.node, b.node))
      .map(({ node }) => this.canaryOf(record, node));
  }

  /** Takes each open roll-out a step further, if it can go one. */
  step(): Promise<void> {
    return this.book.inTurn(async () => {
      for (const record of this.book.all()) {
        const { rollout } = record.state;
        const version = versionOf(record, rollout?.version);
        if (!rollout || !version || !isOpen(rollout)) continue;
        const since = this.seenAt.get(rollout) ?? this.clock.monotonic();
        this.seenAt.set(rollout, since);
        const next = advance(rollout, {
          elapsedMs: this.clock.monotonic() - since,
          sight: (node) => this.sight(node, record.name, version),
          spares: () => this.candidates(record, rollout.target, version),
        });
        if (next !== rollout) await this.store(record, next);
      }
    });
  }

  private canaryOf(record: PluginRecord, node: string): Canary {
    const earlier = versionOf(record, versionOn(record.state.placements, node, this.fleet.groups()));
    const checks = earlier ? this.checksOn(node, earlier) : [];
    return {
      node,
      incarnation: this.fleet.incarnationOf(node) ?? "",
      failedBefore: checks.filter(({ latest }) => latest === "critical").map(({ id }) => id),
      knownBefore: checks.filter(({ latest }) => latest !== "unknown").map(({ id }) => id),
    };
  }

  private checksOn(node: string, { description }: Version): Sighting["checks"] {
    const ids = checksOf(description);
    return this.fleet
      .checksOf(node)
      .filter(({ id }) => ids.includes(id))
      .map(({ id, status, latest, message }) => {
        const explainsLatest = status === latest || status === "ok";
        return { id, latest, message: explainsLatest ? message : `its latest result is ${latest}` };
      });
  }

  private sight(node: string, plugin: string, version: Version): Sighting {
    const incarnation = this.fleet.incarnationOf(node);
    if (incarnation === undefined) return { agent: this.fleet.isSilent(node) ? "silent" : "awaited", checks: [] };
    const reported = this.reports.current(node, plugin);
    const status = reported?.hash === version.hash ? reported : undefined;
    return { agent: "heard", incarnation, status, checks: this.checksOn(node, version) };
  }

  private async store(record: PluginRecord, next: Rollout): Promise<void> {
    const rollout = isOpen(next) ? next : { ...next, endedAt: this.clock.now() };
    const state = rollout.phase === "done" ? withAssigned(record.state, rollout) : record.state;
    await this.book.save({ ...record, state: { ...state, rollout } }, this.entriesFor(record, rollout));
  }

  private entriesFor({ name, state }: PluginRecord, rollout: Rollout): Entry[] {
    const { version, actor, phase } = rollout;
    const canaries = canaryList(rollout);
    const entry = (type: string, action: Entry["action"], target: string, message: string): Entry[] => {
      const severity = phase === "stopped" ? "warning" : "info";
      return [
        { type, severity, action, version, target, actor, message: `plugin ${name} version ${version} ${message}` },
      ];
    };
    if (phase === "soak") return [];
    if (phase === "canary") {
      const message = `is now tried on ${canaries}, as ${rollout.passedOver.at(-1)} will not run it`;
      return entry("rollout.canary-replaced", "canary", canaries, message);
    }
    if (phase === "done") {
      const target = describeTarget(rollout.target);
      return entry("rollout.done", "assign", target, `is released (${target}): ${rollout.message}`);
    }
    const earlier = new Set(rollout.canaries.map(({ node }) => versionOn(state.placements, node, this.fleet.groups())));
    const back = [...earlier].map((ran) => (ran === undefined ? "not running it" : `version ${ran}`)).join(" or ");
    return entry(
      "rollout.stopped",
      "stop",
      canaries,
      `is stopped: ${rollout.message}; ${canaries} went back to ${back}`,
    );
  }
}

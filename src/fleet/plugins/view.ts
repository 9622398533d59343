// Released plugins as the API shows them.

import type { PluginDetail, PluginRollout, PluginStanding, PluginSummary } from "../../contracts/plugin-api.ts";
import type { PluginDescription } from "../../contracts/plugin-protocol.ts";
import type { PluginBook } from "./book.ts";
import { recordNamed } from "./desk.ts";
import type { Fleet, StatusReports } from "./fleet.ts";
import { describeTarget, listNodes } from "./placements.ts";
import { type PluginRecord, versionFor } from "./plugin-record.ts";
import { canaryList, type Rollout } from "./rollout.ts";

type Standing = Omit<PluginStanding, "nodes" | "count">;

const iso = (time: number): string => new Date(time).toISOString();

export class PluginView {
  constructor(
    private readonly book: PluginBook,
    private readonly fleet: Fleet,
    private readonly reports: StatusReports,
  ) {}

  list(): PluginSummary[] {
    return this.book
      .all()
      .filter(({ state }) => !state.removed)
      .map((record) => this.summaryOf(record));
  }

  /** A removed one too. */
  async show(name: string): Promise<PluginDetail> {
    const record = recordNamed(this.book, name);
    const versions = record.versions.toReversed().map(({ launch: _, description, addedAt, ...version }) => ({
      ...version,
      description: withoutSecrets(description),
      addedAt: iso(addedAt),
    }));
    return { ...this.summaryOf(record), versions, history: await this.book.historyOf(name) };
  }

  private summaryOf(record: PluginRecord): PluginSummary {
    const { name, versions, state } = record;
    const { kind = "sensor", summary = "" } = versions.at(-1)?.description ?? {};
    const rollout = state.rollout ? rolloutBody(state.rollout) : null;
    return { name, kind, summary, latest: versions.length, running: this.standingsOf(record), rollout };
  }

  private standingsOf({ name, state }: PluginRecord): PluginStanding[] {
    const alike = new Map<string, { standing: Standing; nodes: string[] }>();
    for (const node of this.fleet.names()) {
      const version = versionFor(state, node, this.fleet.groups());
      if (version === undefined) continue;
      const standing = this.standingOn(node, name, version, state.generation);
      const key = JSON.stringify(standing);
      if (!alike.has(key)) alike.set(key, { standing, nodes: [] });
      alike.get(key)?.nodes.push(node);
    }
    return [...alike.values()]
      .map(({ standing, nodes }) => ({ nodes: listNodes(nodes), count: nodes.length, ...standing }))
      .sort((a, b) => b.version - a.version || b.count - a.count);
  }

  private standingOn(node: string, name: string, version: number, generation: number): Standing {
    const versions = { version, reported: this.reports.last(node, name)?.version ?? null };
    if (this.fleet.incarnationOf(node) === undefined) return { ...versions, state: "silent", message: null };
    const status = this.reports.current(node, name);
    if (status?.version !== version || (status.generation ?? generation) !== generation) {
      return { ...versions, state: "pending", message: null };
    }
    const state = status.state === "running" && !status.proven ? "starting" : status.state;
    return { ...versions, state, message: status.message ?? null };
  }
}

function rolloutBody(rollout: Rollout): PluginRollout {
  const { id, version, phase, message, actor, startedAt, endedAt } = rollout;
  return {
    id,
    version,
    target: describeTarget(rollout.target),
    canaries: canaryList(rollout),
    phase,
    message,
    soakSeconds: rollout.soakMs / 1000,
    actor,
    startedAt: iso(startedAt),
    endedAt: endedAt === undefined ? null : iso(endedAt),
  };
}

function withoutSecrets(description: PluginDescription): PluginDescription {
  const parameters = Object.entries(description.parameters).map(([name, parameter]) => [
    name,
    parameter.secret ? { ...parameter, default: undefined } : parameter,
  ]);
  return { ...description, parameters: Object.fromEntries(parameters) };
}

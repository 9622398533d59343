// Keeps agents' settings current. Every report names the version in force; one that differs is answered with the new.

import { messageOf } from "../base/errors.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { HealthReport } from "../contracts/health.ts";
import { type AskNode, CONFIGURE, type NodeSettings } from "../contracts/requests.ts";
import { digestOf } from "../identity/keys.ts";
import type { EventWriter } from "../store/event-writer.ts";

type SettingsSource = (node: string) => Omit<NodeSettings, "version">;

const TIMEOUT_MS = 10_000;

export class SettingsRollout {
  private readonly versions = new Map<string, string>();
  private readonly underWay = new Set<string>();
  private readonly lastFault = new Map<string, string>();

  constructor(
    private readonly source: SettingsSource,
    private readonly ask: AskNode,
    private readonly events: EventWriter,
  ) {}

  /** Sends the new settings at once to those of `listening` that they change. */
  refresh(listening: Iterable<string>): void {
    const before = new Map(this.versions);
    this.versions.clear();
    for (const node of listening) {
      if (this.versionFor(node) !== before.get(node)) void this.send(node, "");
    }
  }

  versionFor(node: string): string {
    const version = this.versions.get(node) ?? digestOf(JSON.stringify(this.source(node))).slice(0, 16);
    this.versions.set(node, version);
    return version;
  }

  takeReport({ sender, incarnation, payload }: Envelope<HealthReport>): void {
    if (payload.settingsVersion !== this.versionFor(sender)) void this.send(sender, incarnation);
  }

  private async send(node: string, incarnation: string): Promise<void> {
    const version = this.versionFor(node);
    const attempt = `${node} ${incarnation} ${version}`;
    if (this.underWay.has(attempt)) return;
    this.underWay.add(attempt);
    try {
      await this.ask(node, CONFIGURE, { ...this.source(node), version }, TIMEOUT_MS);
      this.lastFault.delete(node);
    } catch (error) {
      const message = `the node did not take its settings: ${messageOf(error)}`;
      if (this.lastFault.get(node) !== message)
        this.events.record({ type: "agent.unconfigured", node, severity: "warning", message });
      this.lastFault.set(node, message);
    } finally {
      this.underWay.delete(attempt);
    }
  }
}

// Notices an agent that runs with another node's home, which would have the healthy node drained for the sick one.

import type { BatchNode } from "../contracts/batch.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { HealthReport } from "../contracts/health.ts";
import type { EventWriter } from "../store/event-writer.ts";

export class MisplacedAgents {
  /** For each node, the other node that its agent was last found on. */
  private readonly foundOn = new Map<string, string>();

  /** `batchNodes` gives undefined while the batch system cannot be read; the last verdict then stands. */
  constructor(
    private readonly batchNodes: () => ReadonlyMap<string, BatchNode> | undefined,
    private readonly events: EventWriter,
  ) {}

  /** A host name that is no other node's proves nothing: sites name their hosts as they like. */
  isMisplaced({ sender, payload: { host } }: Envelope<HealthReport>): boolean {
    if (host === undefined || host === sender) return false;
    const known = this.foundOn.get(sender) === host;
    const nodes = this.batchNodes();
    if (!nodes) return known;
    const hostOf = (node: string): string | undefined => nodes.get(node)?.hostname.replace(/\..*/, "");
    if (hostOf(host) !== host || hostOf(sender) === host) {
      if (known) this.foundOn.delete(sender);
      return false;
    }
    if (!known) {
      const message = `an agent on ${host} has the DROVER_HOME of ${sender}, and is ignored; give ${host} its own`;
      this.events.record({ type: "agent.misplaced", node: sender, severity: "warning", message });
      this.foundOn.set(sender, host);
    }
    return true;
  }
}

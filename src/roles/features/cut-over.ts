// In observe mode, records where Drover and a running NHC disagree.

import { BATCH_NODES } from "../../contracts/batch.ts";
import { carries } from "../../contracts/envelope.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { Analyzer } from "../../plugins/plugin.ts";
import { Disagreements } from "../../repair/disagreements.ts";
import { verifyNode } from "../../repair/verify.ts";
import type { HeadFeature } from "../head-feature.ts";

export const cutOverFeature: HeadFeature = {
  start({ hostPlugins, roster, events, ask, clock, config }) {
    const disagreements = new Disagreements();
    /** A slow check's last result may be minutes old, so NHC is contradicted only after all have run afresh. */
    const tell = async (node: string, event: NewEvent): Promise<void> => {
      if (event.check !== undefined || (await verifyNode(ask, node, [])).ok) events.record(event);
      else disagreements.postpone(node, config().repair, clock.monotonic());
    };
    const analyzer: Analyzer = {
      kind: "analyzer",
      name: "nhc-comparison",
      consumes: [BATCH_NODES.name],
      produces: [],
      consume(envelope) {
        if (!carries(envelope, BATCH_NODES) || "error" in envelope.payload) return;
        for (const node of envelope.payload.items) {
          const event = disagreements.compare(
            node,
            roster.currentChecks(node.name),
            config().repair,
            clock.monotonic(),
          );
          if (event) void tell(node.name, event);
        }
      },
    };
    hostPlugins(({ repair }) => (repair.mode === "observe" ? [analyzer] : []));
  },
};

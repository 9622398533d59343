// In observe mode, records where Drover and a running NHC disagree.

import { BATCH_NODES } from "../../contracts/batch.ts";
import { carries } from "../../contracts/envelope.ts";
import type { Analyzer } from "../../plugins/plugin.ts";
import { Disagreements } from "../../repair/disagreements.ts";
import type { HeadFeature } from "../head-feature.ts";

export const cutOverFeature: HeadFeature = {
  start({ hostPlugins, roster, events, clock, config }) {
    const disagreements = new Disagreements();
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
          if (event) events.record(event);
        }
      },
    };
    hostPlugins(({ repair }) => (repair.mode === "observe" ? [analyzer] : []));
  },
};

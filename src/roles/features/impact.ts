// Tunes the head's own plugins, and serves what plugins cost and requests for samples.

import { impactRoutes } from "../../api/impact-routes.ts";
import { withDeadline } from "../../base/clock.ts";
import { HEAD } from "../../contracts/envelope.ts";
import { IMPACT, SAMPLE } from "../../contracts/impact.ts";
import type { HeadFeature } from "../head-feature.ts";
import { tuner } from "../tuning.ts";

const ANSWER_MS = 30_000;

export const impactFeature: HeadFeature = {
  start({ coordinator, desk, clock, readings, roster, events, ask, nodeNames, serve }) {
    const tune = tuner(coordinator, HEAD, clock);
    tune(desk.tuningOf(HEAD));
    desk.onChange(() => tune(desk.tuningOf(HEAD)));
    serve((api) =>
      impactRoutes(api, {
        events,
        nodeNames,
        usageOf: (node) => (node === HEAD || roster.contact(node) ? readings.ofGroup(node, IMPACT) : undefined),
        sample: (node, request) =>
          node === HEAD
            ? withDeadline(clock, ANSWER_MS, coordinator.requestSample(request, "operator"))
            : ask(node, SAMPLE, { ...request, asker: "operator" }, ANSWER_MS),
      }),
    );
  },
};

// The head for Prometheus: `/metrics`, and remote write.

import { prometheusRoute } from "../../api/prometheus-route.ts";
import { exposition } from "../../archive/prometheus/exposition.ts";
import { postWrite } from "../../archive/prometheus/post-write.ts";
import { seriesOfReading } from "../../archive/prometheus/reading-names.ts";
import { RemoteWrite } from "../../archive/prometheus/remote-write.ts";
import type { Sheet } from "../../archive/prometheus/series.ts";
import { headSheet, nodeSheet } from "../../archive/prometheus/site-state.ts";
import { onBoundaries } from "../../base/clock.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { Config } from "../config.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

const STEP_MS = 1000;

export const prometheusFeature: HeadFeature = {
  start(core) {
    const { clock, log, closers } = core;
    const remote = new RemoteWrite({ clock, log, post: postWrite, report: (findings) => core.outside.take(findings) });
    let inForce: Config | undefined;
    const followConfig = (): Config => {
      const config = core.config();
      const receivers = config.prometheus?.remote_write ?? [];
      if (config !== inForce) {
        remote.configure(receivers.map((one) => ({ ...one, labels: { site: core.site(), ...one.labels } })));
      }
      inForce = config;
      return config;
    };
    const stepMs = Math.min(STEP_MS, followConfig().interval);
    core.readings.onRound((round) => remote.addRound(round));

    let lastRound: number | undefined;
    const steps = onBoundaries(clock, stepMs, (time) => {
      const round = Math.floor(time / followConfig().interval);
      if (round !== lastRound) remote.addState(stateSheets(core, remote), time);
      lastRound = round;
      remote.step();
    });
    closers.add(() => remote.close());
    closers.add(() => steps.cancel());
    core.serve((api) => prometheusRoute(api, () => exposition(allSheets(core, remote))));
  },
};

function* allSheets(core: HeadCore, remote: RemoteWrite): Generator<Sheet> {
  yield* stateSheets(core, remote);
  for (const node of [HEAD, ...core.nodeNames()]) {
    if (node !== HEAD && !core.view.isHeard(node)) continue;
    const latest = core.readings.latest(node);
    yield { node, series: Object.keys(latest).map(seriesOfReading), values: Object.values(latest) };
  }
}

function* stateSheets(core: HeadCore, remote: RemoteWrite): Generator<Sheet> {
  const { view, board, batchView, repairs } = core;
  yield headSheet({
    status: view.status(),
    repairsPaused: repairs.whyPaused() !== undefined,
    openIncidents: board.openIncidents().length,
    subClusters: board.ownSite()?.subClusters ?? [],
    links: board.links(),
    remoteWrite: remote.counts(),
  });
  for (const name of core.nodeNames()) {
    yield nodeSheet({
      name,
      heard: view.isHeard(name),
      health: view.healthOf(name),
      checks: core.currentChecks(name) ?? core.outside.of(name),
      batch: batchView.nodes?.get(name),
    });
  }
}

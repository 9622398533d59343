// Serves the probes' registry and their availability. A GOCDB that cannot be read is the finding `gocdb`.

import { availabilityRoute, registryRoutes } from "../../api/probe-report-routes.ts";
import { onBoundaries } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import { Availability } from "../../probes/availability/availability.ts";
import type { Registry } from "../../probes/registry/registry.ts";
import { viewOf } from "../../probes/registry/view.ts";
import { ProbeResults } from "../../probes/results.ts";
import type { HeadCore } from "../head-feature.ts";

const REPEAT_MS = 60_000;

export function serveProbeReports(core: HeadCore, registry: Registry): void {
  const { store, clock, serve } = core;
  const view = () =>
    viewOf({ services: registry.services(), downtimes: registry.downtimes(), gocdb: registry.gocdb() }, clock.now());
  serve((api) => {
    registryRoutes(api, view, () => registry.refresh());
    availabilityRoute(api, new Availability(new ProbeResults(store), registry, clock));
  });
  watchGocdb(core, registry);
}

function watchGocdb({ clock, closers, outside }: HeadCore, registry: Registry): void {
  const tell = (): void => {
    const { error, readAt } = registry.gocdb() ?? {};
    if (error === undefined && readAt === undefined) return;
    const fallback = readAt === undefined ? "its services are not probed" : "its last good answer is used";
    const finding =
      error === undefined
        ? ({ status: "ok", message: "GOCDB has been read" } as const)
        : ({ status: "warning", message: oneLine(`GOCDB cannot be read, so ${fallback}: ${error}`) } as const);
    outside.take({ results: [{ id: "gocdb", ...finding }], validMs: 3 * REPEAT_MS, failAfter: 1, clearAfter: 1 });
  };
  registry.onChange(tell);
  const repeating = onBoundaries(clock, REPEAT_MS, tell);
  closers.add(() => repeating.cancel());
}

// What is probed, and how available it has been.

import { availabilityQuery, availabilityReport } from "../contracts/availability.ts";
import { type RegistryView, registryView } from "../contracts/probe-registry.ts";
import type { Availability } from "../probes/availability/availability.ts";
import type { App } from "./app.ts";

const VIEWER = { role: "viewer" } as const;
const OPERATOR = { role: "operator" } as const;

export function registryRoutes(api: App, view: () => RegistryView, refresh: () => Promise<void>): void {
  const list = { summary: "The MPI services to probe, and their downtimes", response: { 200: registryView } };
  api.get("/probes/registry", { config: VIEWER, schema: list }, async () => view());

  const again = { summary: "Read GOCDB now", response: { 200: registryView } };
  api.post("/probes/registry/refresh", { config: OPERATOR, schema: again }, async () => {
    await refresh();
    return view();
  });
}

export function availabilityRoute(api: App, availability: Availability): void {
  const schema = {
    summary: "A month's availability and reliability of each probed site",
    querystring: availabilityQuery,
    response: { 200: availabilityReport },
  };
  api.get("/probes/availability", { config: VIEWER, schema }, ({ query }) => availability.report(query));
}

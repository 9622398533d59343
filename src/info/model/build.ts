// The site model, from whatever is known of a site.

import type { SiteModel } from "../../contracts/site-model.ts";
import { DEFAULT_LIFETIME_MS } from "../settings.ts";
import { subClustersOf } from "../subclusters/subclusters.ts";
import type { SiteInputs } from "./inputs.ts";
import { membersOf } from "./members.ts";
import { queuesOf } from "./queues.ts";

const SSH_PORT = 22;

export function buildSiteModel(inputs: SiteInputs): SiteModel {
  const { name, settings = {}, batch } = inputs;
  const { place = null, latitude = null, longitude = null } = settings.location ?? {};
  const members = membersOf(inputs);
  const groups = subClustersOf(inputs, members);
  return {
    name,
    description: settings.description ?? null,
    web: settings.web ?? null,
    email: settings.email ?? null,
    location: { place, latitude, longitude },
    host: settings.host ?? inputs.host ?? name,
    port: inputs.port ?? SSH_PORT,
    batch: { system: batch?.system ?? "none", version: batch?.version ?? null },
    time: new Date(inputs.time).toISOString(),
    validSeconds: (settings.lifetime ?? DEFAULT_LIFETIME_MS) / 1000,
    stale: null,
    subClusters: groups.map(({ summary }) => summary),
    queues: queuesOf(inputs, members, groups),
    links: [...(inputs.links ?? [])],
  };
}

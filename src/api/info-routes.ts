// What the site says of itself: its model, the same as LDIF, and its sub-clusters.

import * as z from "zod";
import * as bodies from "../contracts/site-model.ts";
import {
  type ParameterAnswer,
  type ParameterQuery,
  parameterAnswer,
  parameterQuery,
} from "../contracts/site-parameters.ts";
import { glue1Entries } from "../info/glue/glue1.ts";
import { glue2Entries } from "../info/glue/glue2.ts";
import { formatLdif } from "../info/ldif/write.ts";
import type { App } from "./app.ts";

export interface InfoSources {
  /** Rejects while there is none. */
  model(): Promise<bodies.SiteModel>;
  hours(query: bodies.SubClusterHistoryQuery): Promise<bodies.SubClusterHour[]>;
  parameter(query: ParameterQuery): Promise<ParameterAnswer>;
}

export function infoRoutes(api: App, { model, hours, parameter }: InfoSources): void {
  const config = { role: "viewer" } as const;
  const site = { summary: "This site, as it is published", response: { 200: bodies.siteModel } };
  api.get("/info/site", { config, schema: site }, model);

  const ldif = {
    summary: "This site as LDIF",
    querystring: z.object({ glue: z.enum(["1.3", "2", "2.0"]).default("1.3") }),
  };
  api.get("/info/ldif", { config, schema: ldif }, async ({ query }, reply) => {
    const entriesOf = query.glue === "1.3" ? glue1Entries : glue2Entries;
    const text = formatLdif(entriesOf(await model()));
    return reply.type("text/plain; charset=utf-8").send(text);
  });

  const metric = {
    summary: "A metric over each queue's usable nodes, for Requirements and Rank",
    querystring: parameterQuery,
    response: { 200: parameterAnswer },
  };
  api.get("/info/parameter", { config, schema: metric }, ({ query }) => parameter(query));

  const subClusters = { summary: "Groups of like nodes", response: { 200: z.array(bodies.subCluster) } };
  api.get("/subclusters", { config, schema: subClusters }, async () => (await model()).subClusters);

  const history = {
    summary: "Hourly means of sub-clusters, oldest first",
    querystring: bodies.subClusterHistoryQuery,
    response: { 200: z.array(bodies.subClusterHour) },
  };
  api.get("/subclusters/history", { config, schema: history }, ({ query }) => hours(query));
}

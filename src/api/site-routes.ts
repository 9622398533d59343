// Reading the site: its status, its nodes and its events.

import * as z from "zod";
import { lastRounds } from "../archive/last-rounds.ts";
import { nearest, oneLine } from "../base/text.ts";
import { eventQuery, eventRecord, nodeDetail, nodeStory, nodeSummary, series, siteStatus } from "../contracts/api.ts";
import { type App, HttpError } from "./app.ts";
import { storyOf } from "./node-story.ts";
import type { SiteView } from "./site-view.ts";

const config = { role: "viewer" } as const;
const params = z.object({ name: z.string().max(128) });

export function siteRoutes(api: App, view: SiteView): void {
  const { readings, archive, events, settings } = view.sources;
  const known = (name: string): string => {
    const names = view.names();
    if (names.has(name)) return name;
    const likely = nearest(name, names);
    throw new HttpError(404, `there is no node called ${oneLine(name)}${likely ? `; did you mean ${likely}?` : ""}`);
  };

  const status = { summary: "The site at a glance", response: { 200: siteStatus } };
  api.get("/status", { config, schema: status }, async () => view.status());

  const list = { summary: "Every node", response: { 200: z.array(nodeSummary) } };
  api.get("/nodes", { config, schema: list }, async () => view.summaries());

  const show = { summary: "One node in full", params, response: { 200: nodeDetail } };
  api.get("/nodes/:name", { config, schema: show }, async (request) => view.detail(known(request.params.name)));

  const why = { summary: "Why a node is as it is", params, response: { 200: nodeStory } };
  api.get("/nodes/:name/why", { config, schema: why }, (request) => storyOf(view, known(request.params.name)));

  const names = z
    .string()
    .max(4000)
    .default("")
    .describe("Groups, metrics or series, separated by commas; default all");
  const recent = {
    summary: "A node's last 360 rounds",
    params,
    querystring: z.object({ names }),
    response: { 200: z.array(series) },
  };
  api.get("/nodes/:name/metrics", { config, schema: recent }, async (request) => {
    const sources = { readings, archive, intervalMs: settings().intervalMs };
    return await lastRounds(sources, known(request.params.name), request.query.names.split(",").filter(Boolean));
  });

  const history = {
    summary: "The newest events that match, oldest first",
    querystring: eventQuery,
    response: { 200: z.array(eventRecord) },
  };
  api.get("/events", { config, schema: history }, (request) => events.find(request.query));
}

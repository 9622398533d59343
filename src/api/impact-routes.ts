// What plugins cost, and samples out of turn.

import * as z from "zod";
import { InputError, messageOf } from "../base/errors.ts";
import { compressHostlist, expandHostlist } from "../base/hostlist.ts";
import { formatDuration } from "../base/units.ts";
import { type ActionResult, actionResult } from "../contracts/api.ts";
import { HEAD } from "../contracts/envelope.ts";
import { FASTEST_REQUEST_MS, LONGEST_REQUEST_MS, type PluginUsage, type SampleOrder } from "../contracts/impact.ts";
import type { SampleRequest } from "../contracts/plugins.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { App } from "./app.ts";

export interface ImpactSources {
  readonly events: EventWriter;
  nodeNames(): ReadonlySet<string>;
  /** The latest series of the sensor `impact`. `node` may be HEAD, here and below. */
  usageOf(node: string): Readonly<Record<string, number>> | undefined;
  sample(node: string, request: SampleRequest): Promise<string>;
}

const MAX_NODES = 20_000;
const SERIES = /^impact\.cpu_percent\{(.+)\}$/s;

export function impactRoutes(api: App, sources: ImpactSources): void {
  const nodes = z.string().min(1).max(100_000).optional();
  const row = z.object({
    name: z.string(),
    nodes: z.number(),
    meanPercent: z.number(),
    maxPercent: z.number(),
    maxNode: z.string(),
  });
  const report = z.object({ plugins: z.array(row), head: z.array(row), measured: z.number(), missing: z.string() });
  const usage = { summary: "Plugins' CPU time", querystring: z.object({ nodes }), response: { 200: report } };
  api.get("/impact", { config: { role: "viewer" }, schema: usage }, async ({ query }) => {
    const asked = nodesAsked(sources, query.nodes);
    const missing = asked.filter((node) => !sources.usageOf(node));
    return {
      plugins: summarise(sources, asked),
      head: query.nodes === undefined ? summarise(sources, [HEAD]) : [],
      measured: asked.length - missing.length,
      missing: compressHostlist(missing),
    };
  });

  const body = z.strictObject({
    plugin: z.string().min(1).max(64),
    nodes,
    everyMs: z.number().positive().optional(),
    forMs: z.number().positive().optional(),
  });
  const sample = { summary: "Sample a plugin now, or faster", body, response: { 200: z.array(actionResult) } };
  api.post("/impact/sample", { config: { role: "operator" }, schema: sample }, ({ body, caller }) =>
    sampleOn(sources, body, caller.name),
  );
}

function nodesAsked(sources: ImpactSources, hostlist: string | undefined): string[] {
  const names = sources.nodeNames();
  if (hostlist === undefined) return [...names];
  if (hostlist === HEAD) return [HEAD];
  const asked = expandHostlist(hostlist, MAX_NODES);
  const unknown = asked.filter((node) => !names.has(node));
  if (unknown.length > 0) throw new InputError(`there is no such node: ${compressHostlist(unknown)}`);
  return asked;
}

function summarise(sources: ImpactSources, nodes: readonly string[]): PluginUsage[] {
  const rows = new Map<string, PluginUsage>();
  for (const node of nodes) {
    for (const [series, percent] of Object.entries(sources.usageOf(node) ?? {})) {
      const name = SERIES.exec(series)?.[1];
      if (name === undefined) continue;
      const row = rows.get(name) ?? { name, nodes: 0, meanPercent: 0, maxPercent: percent, maxNode: node };
      rows.set(name, row);
      row.nodes++;
      row.meanPercent += (percent - row.meanPercent) / row.nodes;
      if (percent > row.maxPercent) Object.assign(row, { maxPercent: percent, maxNode: node });
    }
  }
  return [...rows.values()].sort((a, b) => b.meanPercent - a.meanPercent);
}

async function sampleOn(sources: ImpactSources, order: SampleOrder, actor: string): Promise<ActionResult[]> {
  const { plugin, everyMs, forMs } = order;
  if (everyMs !== undefined && everyMs < FASTEST_REQUEST_MS) {
    throw new InputError(`the fastest pace on request is every ${formatDuration(FASTEST_REQUEST_MS)}`);
  }
  if (forMs !== undefined && forMs > LONGEST_REQUEST_MS) {
    const limit = formatDuration(LONGEST_REQUEST_MS);
    throw new InputError(`a request lasts for ${limit} at most; for longer, set plugins.${plugin}.every`);
  }
  const request = { sensor: plugin, every: everyMs && everyMs / 1000, for: forMs && forMs / 1000 };
  const results = await Promise.all(
    nodesAsked(sources, order.nodes).map((node) =>
      sources.sample(node, request).then(
        (message) => ({ node, ok: true, message }),
        (error: unknown) => ({ node, ok: false, message: messageOf(error) }),
      ),
    ),
  );
  const done = results.filter(({ ok }) => ok).map(({ node }) => node);
  if (done.length > 0 && (everyMs ?? forMs) !== undefined) {
    const message = `${actor} had ${plugin} sampled faster on ${done[0] === HEAD ? "the head" : compressHostlist(done)}`;
    sources.events.record({ type: "operator.sample", actor, severity: "info", message });
  }
  return results;
}

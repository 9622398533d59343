// `why`: how a node is now, what caused it, and what happens next.

import { oneLine, plural } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import type { Condition, NodeDetail, NodeStory } from "../contracts/api.ts";
import { isClaimed, type Plan } from "../repair/plan.ts";
import type { SiteView } from "./site-view.ts";

const EVENTS_TOLD = 20;

export async function storyOf(view: SiteView, name: string): Promise<NodeStory> {
  const { repair, repairReport, events, clock } = view.sources;
  const node = view.detail(name);
  const plan = repair.planOf(name);
  const explanation = [
    headline(node),
    ...node.conditions.map((condition) => tellCondition(condition, clock.now())),
    tellBatchState(view, node, plan),
    repairReport.repairOf(name)?.explanation,
    tellIncident(repairReport.whySuspended(name)),
    tellHowToClear(view, name),
  ].filter((sentence) => sentence !== undefined);
  return { name, health: node.health, explanation, events: await events.find({ node: name, limit: EVENTS_TOLD }) };
}

function headline({ name, health, checks, conditions }: NodeDetail): string {
  if (health === "unknown") return `The health of ${name} is unknown. That alone never drains a node.`;
  if (health !== "healthy" || conditions.length > 0) return `${name} is ${health}.`;
  const passing = checks.filter(({ applicable }) => applicable !== false).length;
  const others = passing === checks.length ? "" : `, and ${checks.length - passing} cannot be judged without an agent`;
  return `${name} is healthy: ${plural(passing, "check passes", "checks pass")}${others}.`;
}

function tellCondition({ id, status, message, since }: Condition, now: number): string {
  if (message.startsWith("not confirmed")) return `${id}: ${message}.`;
  const lasted = formatDuration(Math.max(now - Date.parse(since), 1000));
  return `${id}: ${message} (${status} for ${lasted}).`;
}

function tellIncident(suspension: string | undefined): string | undefined {
  return suspension && `No step begins on it: ${suspension}. \`drover incident list\` says more.`;
}

function tellHowToClear({ sources }: SiteView, name: string): string | undefined {
  const ids = (sources.roster.record(name)?.checks ?? []).filter(({ clearable }) => clearable).map(({ id }) => id);
  if (ids.length === 0) return undefined;
  return `${ids.join(", ")} can remember a fault after its cause is gone; \`drover node clear ${name}\` ends that.`;
}

function tellBatchState(view: SiteView, { name, batchState, conditions }: NodeDetail, plan: Plan): string | undefined {
  const { batch, batchName } = view.sources;
  if (batch.error !== undefined) return `The batch system cannot be read, so Drover changes nothing: ${batch.error}.`;
  const node = batch.nodes?.get(name);
  if (!node) return conditions.length > 0 ? "It is in no batch system, so there is nothing to drain." : undefined;
  const state = `In ${batchName} it is ${batchState}${node.responding ? "" : " and not responding"}`;
  if (node.reason === null) return `${state}.`;
  const foreign = isClaimed(plan) ? "" : " That reason is not Drover's, and Drover leaves it alone.";
  return `${state}, with the reason "${oneLine(node.reason)}".${foreign}`;
}

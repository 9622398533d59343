// A metric over the usable nodes of each queue and sub-cluster, and over the links: what the ppt_ functions are given.

import { chartStep } from "../../archive/history/chart-step.ts";
import type { SampleReader } from "../../archive/samples/sample-query.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { SiteModel } from "../../contracts/site-model.ts";
import {
  IDLE_BOGOMIPS,
  type ParameterAnswer,
  type ParameterQuery,
  type Summary,
} from "../../contracts/site-parameters.ts";
import { idleBogomipsOf } from "../subclusters/usage.ts";
import type { Member } from "./members.ts";

export interface ParameterSources {
  readonly model: SiteModel;
  readonly members: readonly Member[];
  readonly archive: SampleReader;
  /** By series. */
  latest(node: string, group: string): Readonly<Record<string, number>> | undefined;
  readonly now: number;
  readonly intervalMs: number;
}

/** A node's series of the metric, each with its value. */
type ValuesOf = (node: string) => readonly (readonly [series: string, value: number])[];

const BUSY = "cpu.busy_percent";
const STEPS_IN_AGE = 60;

export async function readParameter(query: ParameterQuery, sources: ParameterSources): Promise<ParameterAnswer> {
  const isIdleness = query.metric === IDLE_BOGOMIPS;
  const metric = isIdleness ? BUSY : query.metric;
  const valuesOf = query.age === 0 ? latestValues(metric, sources) : await meanValues(metric, query.age, sources);
  const ofMember = (member: Member): number[] => {
    if (!member.usable || member.heardAs === undefined) return [];
    const values = valuesOf(member.heardAs).map(([, value]) => value);
    if (!isIdleness) return values;
    return values.flatMap(
      (busy) => idleBogomipsOf({ ...member, readings: { ...member.readings, [BUSY]: busy } }) ?? [],
    );
  };
  const byNode = new Map(sources.members.map((member) => [member.name, ofMember(member)]));
  const parts = sources.model.queues.flatMap(({ name: queue, parts }) =>
    parts.flatMap(({ subCluster, hostlist }) => {
      const values = (hostlist === "" ? [] : expandHostlist(hostlist)).flatMap((node) => byNode.get(node) ?? []);
      return values.length === 0 ? [] : { queue, subCluster, ...summarise(values) };
    }),
  );
  const ofLinks = metric.startsWith("link.") ? valuesOf(HEAD) : [];
  return { parts, links: ofLinks.map(([series, value]) => ({ to: series.slice(series.indexOf("{") + 1, -1), value })) };
}

function isOf(metric: string, series: string): boolean {
  return series === metric || series.startsWith(`${metric}{`);
}

function latestValues(metric: string, { latest }: ParameterSources): ValuesOf {
  // A group's own name may have dots.
  const parts = metric.replace(/\{.*/s, "").split(".");
  const groups = parts.slice(1).map((_, index) => parts.slice(0, index + 1).join("."));
  return (node) =>
    groups.flatMap((group) => Object.entries(latest(node, group) ?? {})).filter(([series]) => isOf(metric, series));
}

async function meanValues(
  metric: string,
  age: number,
  { archive, now, intervalMs }: ParameterSources,
): Promise<ValuesOf> {
  // A shorter time might fall between two rounds.
  const spanMs = Math.ceil(Math.max(age * 1000, 2 * intervalMs));
  const stepMs = chartStep(spanMs, STEPS_IN_AGE, intervalMs);
  const answer = await archive.query({ name: metric, since: now - spanMs, until: now + 1, stepMs });
  const means = new Map<string, [string, number][]>();
  for (const { node, metric: series, values } of answer.series) {
    if (!isOf(metric, series) || values.length === 0) continue;
    const ofNode = means.get(node) ?? [];
    ofNode.push([series, values.reduce((total, value) => total + value, 0) / values.length]);
    means.set(node, ofNode);
  }
  return (node) => means.get(node) ?? [];
}

function summarise(values: readonly number[]): Summary {
  return {
    count: values.length,
    sum: values.reduce((total, value) => total + value),
    min: values.reduce((least, value) => Math.min(least, value)),
    max: values.reduce((most, value) => Math.max(most, value)),
  };
}

// A site's sub-clusters: those of its rules, then the remaining nodes by likeness, then clusters known only by totals.

import { oneLine } from "../../base/text.ts";
import type { SubCluster } from "../../contracts/site-model.ts";
import type { SiteInputs } from "../model/inputs.ts";
import { isScheduled, type Member } from "../model/members.ts";
import { groupBy } from "../model/statistics.ts";
import type { HostSettings } from "../settings.ts";
import { alikeGroups } from "./likeness.ts";
import { nameOf, uniqueNames } from "./names.ts";
import { ruleFor } from "./rules.ts";
import { summarise, summariseTotals } from "./summary.ts";

export interface Group {
  readonly summary: SubCluster;
  readonly members: readonly Member[];
}

export function subClustersOf(inputs: SiteInputs, all: readonly Member[]): Group[] {
  const { settings = {}, totals = [], assumedMpi } = inputs;
  const unique = uniqueNames();
  const groupOf = (name: string, members: readonly Member[], own: HostSettings = {}): Group => {
    const merged = { ...settings, ...own, tags: [...(settings.tags ?? []), ...(own.tags ?? [])] };
    return { summary: summarise(unique(name), members, merged, assumedMpi), members };
  };
  const byRule = groupBy(all, (member) => ruleFor(member, inputs));
  const ruled = (settings.subclusters ?? []).flatMap((rule) => {
    const members = byRule.get(rule);
    return members ? groupOf(rule.name, members, rule) : [];
  });
  // Of two that would have the same name, the larger keeps it.
  const largestFirst = alikeGroups(byRule.get(undefined) ?? []).sort((a, b) => b.length - a.length);
  const automatic = largestFirst.map((members) => {
    const isApart = isScheduled(inputs) && members.every(({ inBatch }) => inBatch === undefined);
    return groupOf(isApart ? `${nameOf(members)}-nobatch` : nameOf(members), members);
  });
  const summed = totals.map((cluster) => {
    const name = unique(oneLine(cluster.name, 100) || "unknown");
    return { summary: summariseTotals(name, cluster, settings, !isScheduled(inputs)), members: [] };
  });
  return [...ruled, ...automatic, ...summed];
}

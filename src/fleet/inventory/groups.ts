// Which nodes are expected to be alike.

import { InputError } from "../../base/errors.ts";
import { nearest, oneLine } from "../../base/text.ts";
import type { GroupDiff } from "../../contracts/inventory.ts";

export interface Layout {
  readonly groups: Readonly<Record<string, ReadonlySet<string>>>;
  partitionsOf(node: string): readonly string[];
}

export interface Group extends Pick<GroupDiff, "group" | "kind"> {
  readonly members: readonly string[];
}

const SITE = "site";

/** A node is compared in each configured group that has it; else in its smallest partition; else with the rest. */
export function groupsOf(nodes: readonly string[], layout: Layout): Group[] {
  const configured = configuredGroups(nodes, layout);
  const partitions = partitionGroups(nodes, layout).sort((a, b) => a.members.length - b.members.length);
  const placed = new Set(configured.flatMap(({ members }) => members));
  const leftOver = [...partitions, wholeSite(nodes)].map((group) => {
    const members = group.members.filter((node) => !placed.has(node));
    for (const node of members) placed.add(node);
    return { ...group, members };
  });
  const inOrder = leftOver.sort((a, b) => a.kind.localeCompare(b.kind) || a.group.localeCompare(b.group));
  return [...configured, ...inOrder].filter(({ members }) => members.length > 0);
}

/** With all of its nodes, whatever else they are in. */
export function groupCalled(name: string, nodes: readonly string[], layout: Layout): Group {
  const all = [...configuredGroups(nodes, layout), ...partitionGroups(nodes, layout), wholeSite(nodes)];
  const found = all.find(({ group }) => group.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const names = [...new Set(all.map(({ group }) => group))];
  const likely = nearest(name, names);
  const hint = likely ? `did you mean "${likely}"?` : `there are: ${oneLine(names.join(", "), 300)}`;
  throw new InputError(`there is no group or partition called "${oneLine(name, 60)}"; ${hint}`);
}

function wholeSite(members: readonly string[]): Group {
  return { group: SITE, kind: "site", members };
}

function configuredGroups(nodes: readonly string[], { groups }: Layout): Group[] {
  return Object.entries(groups).map(([group, names]) => ({
    group,
    kind: "group",
    members: nodes.filter((node) => names.has(node)),
  }));
}

function partitionGroups(nodes: readonly string[], layout: Layout): Group[] {
  const partitions = new Map<string, string[]>();
  for (const node of nodes) {
    for (const name of layout.partitionsOf(node)) {
      if (!partitions.has(name)) partitions.set(name, []);
      partitions.get(name)?.push(node);
    }
  }
  return [...partitions].map(([group, members]) => ({ group, kind: "partition", members }));
}

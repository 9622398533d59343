// The nodes that differ from their group.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { expandHostlist } from "../../../src/base/hostlist.ts";
import type { GroupDiff } from "../../../src/contracts/inventory.ts";
import { Fetching, Listing, Panel, Placeholder } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { formatNodeCount } from "../../data/format.ts";
import { useInventory } from "../../data/inventory.ts";
import { useSite } from "../../data/live.ts";
import { chooseNodes } from "../../data/nodes.ts";
import { matches } from "../../data/search.ts";
import { Shares } from "./shares.tsx";

export function nameOfGroup({ kind, group }: GroupDiff): string {
  return kind === "site" ? "nodes in no group" : `${kind} ${group}`;
}

/** With `nodes`, only the keys in which one of them differs. */
export function Differences({ search, nodes = "" }: { search: string; nodes?: string }): VNode | null {
  const site = useSite();
  const groups = useInventory<GroupDiff[]>("/diff");
  const differing = useMemo(() => {
    const wanted = new Set(chooseNodes(site.nodes, nodes).names);
    const isWanted = (hostlist: string): boolean => !nodes || expandHostlist(hostlist).some((name) => wanted.has(name));
    return (groups.body ?? [])
      .map((group) => ({
        group,
        differences: group.differences.filter(({ key, others }) =>
          others.some((share) => matches(search, key, share.value) && isWanted(share.nodes)),
        ),
      }))
      .filter(({ differences }) => differences.length > 0);
  }, [groups.body, search, nodes]);

  const compared = groups.body?.filter(({ count }) => count > 1);
  if (compared?.length === 0 || (search && differing.length === 0)) return null;
  const alike = compared?.filter(({ differences }) => differences.length === 0) ?? [];
  return (
    <Panel title="Differences" heading="Nodes that differ from their group">
      <Fetching of={groups} />
      {compared && differing.length === 0 && (
        <Placeholder>
          {nodes ? "None of these nodes differs from its group." : "No node differs from its group."}
        </Placeholder>
      )}
      {differing.map(({ group, differences }) => (
        <div key={nameOfGroup(group)} class="keyed">
          <h3>
            {nameOfGroup(group)} <span class="muted aside">{formatNodeCount(group.count)}</span>
          </h3>
          <Listing of={{ body: differences }}>
            {({ key, tie, majority, others }) => (
              <li key={key} class="keyed-row">
                <span>
                  <code>{key}</code> {tie && <Badge status="info" word="no majority" />}
                </span>
                <Shares shares={others} usual={majority} />
              </li>
            )}
          </Listing>
        </div>
      ))}
      {alike.length > 0 && !search && !nodes && <p class="footnote">All alike: {alike.map(nameOfGroup).join(", ")}.</p>}
    </Panel>
  );
}

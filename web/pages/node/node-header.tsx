// How a node is, why, and what an operator can do about it.

import type { VNode } from "preact";
import type { NodeStory, NodeSummary } from "../../../src/contracts/api.ts";
import { Item, PageTitle } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { useSite } from "../../data/live.ts";
import { useResource } from "../../data/use-resource.ts";
import { historyLink, nodeLink } from "../../frame/location.ts";
import { NodeActions } from "./node-actions.tsx";

interface NodeHeaderProps {
  node: NodeSummary;
  overview: boolean;
  /** The monitor that speaks for a node without an agent. */
  source: string | undefined;
}

export function NodeHeader({ node, overview, source }: NodeHeaderProps): VNode {
  const { now } = useSite();
  const story = useResource<NodeStory>(`/nodes/${encodeURIComponent(node.name)}/why`, [node.health, node.reason, now]);
  return (
    <section class={`panel node-header is-${node.health}`} aria-label="Health">
      <div class="node-title">
        {overview ? <h2>{node.name}</h2> : <PageTitle title={node.name} />}
        <Badge status={node.health} />
      </div>
      {overview && (
        <a class="node-tools" href={nodeLink(node.name)}>
          All about {node.name}
        </a>
      )}
      {!overview && <NodeActions node={node} hasAgent={source === undefined} />}
      <div class="story">
        {story.body?.explanation.map((sentence) => (
          <p key={sentence}>
            <Prose text={sentence} />
          </p>
        ))}
      </div>
      {!overview && (
        <dl>
          <Item term="Batch state" value={node.batchState} />
          <Item term="Reason" value={node.reason} />
          <Item term="Partitions" value={node.partitions.join(", ")} />
          <Item term="Last report" value={node.lastSeen ? <Time time={node.lastSeen} /> : "never"} />
          <Item term="Without an agent, read from" value={source ?? null} />
          <Item term="Archive" value={<a href={historyLink({ nodes: node.name })}>History of its readings</a>} />
        </dl>
      )}
    </section>
  );
}

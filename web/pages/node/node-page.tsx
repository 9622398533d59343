// Everything about one node.

import type { VNode } from "preact";
import { DeadEnd } from "../../components/panel.tsx";
import { useSite } from "../../data/live.ts";
import { NodeSections } from "./node-sections.tsx";

export function NodePage({ name }: { name: string }): VNode {
  const node = useSite().nodes.find((candidate) => candidate.name === name);
  if (!node) return <DeadEnd title="Node not found">This site has no node named “{name}”.</DeadEnd>;
  return <NodeSections node={node} />;
}

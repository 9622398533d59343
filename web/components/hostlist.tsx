// Nodes as a hostlist. One leads to its page, and several to the grid with just them.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { compressHostlist } from "../../src/base/hostlist.ts";
import { oneLine } from "../../src/base/text.ts";
import { queryString } from "../data/api.ts";
import { HEAD } from "../data/repairs.ts";
import { nodeLink } from "../frame/location.ts";

export function Hostlist({ names }: { names: readonly string[] }): VNode {
  const nodes = names.filter((name) => name !== HEAD);
  const withHead = nodes.length < names.length;
  return (
    <>
      {withHead && <b>the head</b>}
      {withHead && nodes.length > 0 && " and "}
      {nodes.length > 0 && <NodesLink names={nodes} />}
    </>
  );
}

function NodesLink({ names }: { names: readonly string[] }): VNode {
  const hostlist = useMemo(() => compressHostlist(names), [names.join()]);
  const href = names.length === 1 ? nodeLink(hostlist) : `#/${queryString({ find: hostlist })}`;
  return (
    <a class="hostlist" href={href}>
      {oneLine(hostlist, 80)}
    </a>
  );
}

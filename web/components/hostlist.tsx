// Nodes as a hostlist. One leads to its page, and several to the grid with just them.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { compressHostlist, NODE_NAME } from "../../src/base/hostlist.ts";
import { oneLine } from "../../src/base/text.ts";
import { queryString } from "../data/api.ts";
import { withoutHead } from "../data/repairs.ts";
import { nodeLink } from "../frame/location.ts";

export function Hostlist({ names }: { names: readonly string[] }): VNode {
  return <Hosts hostlist={useMemo(() => compressHostlist(names), [names.join()])} />;
}

/** For a hostlist that is already folded. */
export function Hosts({ hostlist }: { hostlist: string }): VNode {
  const nodes = withoutHead(hostlist);
  const withHead = nodes !== hostlist;
  const href = NODE_NAME.test(nodes) ? nodeLink(nodes) : `#/${queryString({ find: nodes })}`;
  return (
    <>
      {withHead && <b>the head</b>}
      {withHead && nodes && " and "}
      {nodes && (
        <a class="hostlist" href={href}>
          {oneLine(nodes, 80)}
        </a>
      )}
    </>
  );
}

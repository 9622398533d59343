// The values of one key, each with the nodes that have it.

import type { VNode } from "preact";
import type { ValueShare } from "../../../src/contracts/inventory.ts";
import { Hosts } from "../../components/hostlist.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";

const VALUES_SHOWN = 10;

export function Value({ value }: { value: string | null }): VNode {
  return value === null ? <i class="muted">absent</i> : <span>{value}</span>;
}

interface Props {
  shares: readonly ValueShare[];
  /** What the others differ from. */
  usual?: ValueShare | null;
  /** A value that so many nodes have needs no list of them. */
  total?: number;
}

export function Shares({ shares, usual, total }: Props): VNode {
  const hidden = shares.length - VALUES_SHOWN;
  return (
    <ul class="shares">
      {shares.slice(0, VALUES_SHOWN).map((share) => (
        <li key={share.value}>
          <Value value={share.value} />
          <Holders share={share} total={total} />
        </li>
      ))}
      {hidden > 0 && <li class="muted">and {formatNumber(hidden)} more values; search for one</li>}
      {usual && (
        <li class="muted">
          <Value value={usual.value} />
          <span>usual: {formatNodeCount(usual.count)}</span>
        </li>
      )}
    </ul>
  );
}

function Holders({ share: { nodes, count }, total }: { share: ValueShare; total?: number }): VNode {
  if (count > 1 && count === total) return <span class="muted">all {formatNodeCount(count)}</span>;
  return (
    <span class="holders">
      <Hosts hostlist={nodes} />
      {count > 1 && <span class="muted">{formatNodeCount(count)}</span>}
    </span>
  );
}

// The values of one key, each with the nodes that have it.

import type { VNode } from "preact";
import type { ValueShare } from "../../../src/contracts/inventory.ts";
import { Hosts } from "../../components/hostlist.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";

const VALUES_SHOWN = 10;

export function Value({ value }: { value: string | null }): VNode {
  return value === null ? <i class="muted">absent</i> : <span>{value}</span>;
}

/** `usual` follows the others, as what they differ from. */
export function Shares({ shares, usual }: { shares: readonly ValueShare[]; usual?: ValueShare | null }): VNode {
  const hidden = shares.length - VALUES_SHOWN;
  return (
    <ul class="shares">
      {shares.slice(0, VALUES_SHOWN).map(({ value, count, nodes }) => (
        <li key={value}>
          <Value value={value} />
          <span>
            <Hosts hostlist={nodes} />
            {count > 1 && <span class="muted aside">{formatNodeCount(count)}</span>}
          </span>
        </li>
      ))}
      {hidden > 0 && <li class="muted">and {formatNumber(hidden)} more values; search for one</li>}
      {usual && (
        <li class="muted">
          <Value value={usual.value} />
          <span>the usual, on {formatNodeCount(usual.count)}</span>
        </li>
      )}
    </ul>
  );
}

// Which version of a plugin runs where, and in what state.

import type { VNode } from "preact";
import type { PluginStanding } from "../../../src/contracts/plugin-api.ts";
import { Hosts } from "../../components/hostlist.tsx";
import { Badge } from "../../components/status.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";
import { PLUGIN_STATES, worstFirst } from "../../data/plugins.ts";

/** The worst `limit` of them: a reason that names its node would otherwise give each node a line. */
export function Standings({ standings, limit }: { standings: readonly PluginStanding[]; limit: number }): VNode {
  if (standings.length === 0) return <p class="muted">It is assigned to no node.</p>;
  const hidden = standings.length - limit;
  return (
    <ul class="lines standings">
      {worstFirst(standings)
        .slice(0, limit)
        .map((standing) => (
          <li key={standing.nodes}>
            <StateBadge standing={standing} />
            <div>
              version {standing.version} on <Hosts hostlist={standing.nodes} />
              {standing.count > 1 && <span class="muted aside">{formatNodeCount(standing.count)}</span>}
              <Reason standing={standing} />
            </div>
          </li>
        ))}
      {hidden > 0 && <li class="muted">and {formatNumber(hidden)} more</li>}
    </ul>
  );
}

export function StateBadge({ standing: { state } }: { standing: PluginStanding }): VNode {
  return <Badge status={PLUGIN_STATES[state].status} word={state} />;
}

export function Reason({ standing: { state, message, version, reported } }: { standing: PluginStanding }): VNode {
  const { status, meaning } = PLUGIN_STATES[state];
  const reason = state === "running" && message ? `Last fault: ${message}` : (message ?? meaning);
  return (
    <>
      {reason && <p class={status === "critical" ? "reason alarm" : "reason muted"}>{reason}</p>}
      {reported !== null && reported !== version && <p class="reason muted">Last reported: version {reported}</p>}
    </>
  );
}

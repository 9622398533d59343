// The silences in force: all of the site's, or those that cover one node. An operator can remove them.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import { expandHostlist } from "../../src/base/hostlist.ts";
import { oneLine } from "../../src/base/text.ts";
import type { SilenceRecord } from "../../src/contracts/notify.ts";
import { isOperator, request, session } from "../data/api.ts";
import { useCell } from "../data/cell.ts";
import { useSite } from "../data/live.ts";
import { useArrivals } from "../data/use-events.ts";
import { useResource } from "../data/use-resource.ts";
import { Notice, Panel } from "./panel.tsx";
import { Time } from "./time.tsx";

export function Silences({ node }: { node?: string }): VNode | null {
  const { now, feed } = useSite();
  const offline = useCell(feed.connection).kind !== "live";
  const mayAct = isOperator(useCell(session));
  const [refusal, setRefusal] = useState<string>();
  const { body, error } = useResource<SilenceRecord[]>("/silences", [useArrivals("operator.silence")]);
  const covering = useMemo(
    () => (body ?? []).filter(({ nodes }) => !node || nodes === null || expandHostlist(nodes).includes(node)),
    [body, node],
  );
  const silences = covering.filter(({ until }) => Date.parse(until) > now);
  if (silences.length === 0) return null;

  function remove(id: string): void {
    setRefusal(undefined);
    request(`/silences/${encodeURIComponent(id)}`, "DELETE").catch((cause) => setRefusal(messageOf(cause)));
  }

  return (
    <Panel title="Silenced notifications">
      {(refusal ?? error) && <Notice tone="critical">{refusal ?? error}</Notice>}
      <ul class="rows silences">
        {silences.map((silence) => (
          <li key={silence.id}>
            <p>
              <b>{scopeOf(silence)}</b> until <Time time={silence.until} />: {silence.comment}{" "}
              <span class="muted">(by {silence.actor})</span>
            </p>
            {mayAct && (
              <button type="button" disabled={offline} onClick={() => remove(silence.id)}>
                Remove
              </button>
            )}
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function scopeOf({ nodes, check, type }: SilenceRecord): string {
  const parts = [nodes && oneLine(nodes, 80), check && `check ${check}`, type && `events of type ${type}`];
  return parts.filter(Boolean).join(", ") || "Everything";
}

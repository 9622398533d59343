// The silences in force, and the dialog that adds one.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { expandHostlist } from "../../src/base/hostlist.ts";
import { oneLine } from "../../src/base/text.ts";
import type { SilenceRecord, SilenceRequest } from "../../src/contracts/notify.ts";
import { request } from "../data/api.ts";
import { formatTime } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { chooseNodes } from "../data/nodes.ts";
import { useCurrent } from "../data/use-current.ts";
import type { Resource } from "../data/use-resource.ts";
import { ActionButton, Confirmation } from "./action.tsx";
import { HoursField, NodesField, TextField } from "./fields.tsx";
import { Listing, Panel } from "./panel.tsx";
import { Time } from "./time.tsx";

const USUAL_LENGTH_MS = 4 * 3_600_000;

/** All of the site's, or those that cover one node. */
export function useSilences(node?: string): Resource<SilenceRecord[]> {
  const { now } = useSite();
  const { body, error } = useCurrent<SilenceRecord[]>("/silences", ["operator.silence"]);
  const covering = useMemo(
    () => body?.filter(({ nodes }) => !node || nodes === null || expandHostlist(nodes).includes(node)),
    [body, node],
  );
  return { body: covering?.filter(({ until }) => Date.parse(until) > now), error };
}

/** Shown only where there are some. */
export function Silences({ node }: { node?: string }): VNode | null {
  const silences = useSilences(node);
  if (!silences.body?.length) return null;
  return (
    <Panel title="Silenced notifications" tools={<a href="#/silences">All silences</a>}>
      <SilenceList silences={silences} />
    </Panel>
  );
}

export function SilenceList({ silences }: { silences: Resource<SilenceRecord[]> }): VNode {
  async function remove(silence: SilenceRecord): Promise<string> {
    await request(`/silences/${encodeURIComponent(silence.id)}`, "DELETE");
    return `No longer silenced: ${scopeOf(silence)}`;
  }
  return (
    <Listing of={silences} empty="Nothing is silenced.">
      {(silence) => (
        <li key={silence.id} class="with-tools">
          <p>
            <b>{scopeOf(silence)}</b> until <Time time={silence.until} />: {silence.comment}{" "}
            <span class="muted">(by {silence.actor})</span>
          </p>
          <ActionButton label="Remove" act={() => remove(silence)} />
        </li>
      )}
    </Listing>
  );
}

function scopeOf({ nodes, check, type }: SilenceRecord): string {
  const parts = [nodes && oneLine(nodes, 80), check && `check ${check}`, type && `events of type ${type}`];
  return parts.filter(Boolean).join(", ") || "Everything";
}

/** With `node`, asks only why and for how long. */
export function NewSilence({ node }: { node?: string }): VNode {
  const site = useSite();
  const [hostlist, setHostlist] = useState(node ?? "");
  const [check, setCheck] = useState("");
  const [type, setType] = useState("");
  const [comment, setComment] = useState("");
  const [durationMs, setDurationMs] = useState(USUAL_LENGTH_MS);
  const choice = chooseNodes(site.nodes, hostlist);
  const scope = {
    nodes: hostlist.trim() || undefined,
    check: check.trim() || undefined,
    type: type.trim() || undefined,
  };
  const all = Object.values(scope).every((part) => part === undefined);

  async function add(): Promise<string> {
    const wanted: SilenceRequest = { ...scope, all, comment, durationMs };
    const added = await request<SilenceRecord>("/silences", "POST", wanted);
    return `Silenced until ${formatTime(Date.parse(added.until), site.now)}: ${scopeOf(added)}`;
  }

  const subject = node ?? (all ? "everything" : "what matches");
  return (
    <Confirmation title={`Silence ${subject}`} grave={all} incomplete={choice.error !== undefined} act={add}>
      <p>Nobody is notified of new faults {node ? "of this node" : "that match"}. Checks and repairs go on.</p>
      {!node && (
        <>
          <NodesField optional choice={choice} onInput={setHostlist} />
          <TextField label="Check" optional example="scratch" maxLength={128} value={check} onInput={setCheck} />
          <TextField label="Event type" optional example="repair" maxLength={128} value={type} onInput={setType} />
        </>
      )}
      <TextField label="Reason" maxLength={500} value={comment} onInput={setComment} />
      <HoursField ms={durationMs} onChange={setDurationMs} />
    </Confirmation>
  );
}

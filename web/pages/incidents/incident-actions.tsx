// What an operator can do about an incident.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { IncidentRecord } from "../../../src/contracts/incidents.ts";
import { ActionButton, Confirmation, DialogButton } from "../../components/action.tsx";
import { TextField } from "../../components/fields.tsx";
import { Notice } from "../../components/panel.tsx";
import type { Act } from "../../data/actions.ts";
import { request } from "../../data/api.ts";
import { formatNodeCount } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";

interface Props {
  incident: IncidentRecord;
}

const MAX_REMARK = 1000;

function asking({ id }: IncidentRecord, verb: string, body: object, done: string): Act {
  return async () => {
    await request(`/incidents/${id}/${verb}`, "POST", body);
    return done;
  };
}

export function IncidentActions({ incident }: Props): VNode {
  const open = incident.state !== "closed";
  return (
    <div class="node-tools">
      {open && !incident.acknowledged && (
        <ActionButton
          label="Acknowledge"
          hint="Tell the others that you are on it"
          act={asking(incident, "ack", {}, `Incident ${incident.id} is acknowledged.`)}
        />
      )}
      <DialogButton label="Add a note">
        <Note incident={incident} />
      </DialogButton>
      {open && (
        <DialogButton label="Close">
          <Close incident={incident} />
        </DialogButton>
      )}
    </div>
  );
}

function Note({ incident }: Props): VNode {
  const [text, setText] = useState("");
  return (
    <Confirmation title="Add to the timeline" act={asking(incident, "notes", { text }, "The note is added.")}>
      <TextField label="Note" maxLength={MAX_REMARK} value={text} onInput={setText} />
    </Confirmation>
  );
}

function Close({ incident }: Props): VNode {
  const [comment, setComment] = useState("");
  const { id, affected } = incident;
  const close = asking(incident, "close", { comment: comment.trim() || undefined }, `Incident ${id} is closed.`);
  return (
    <Confirmation title={`Close incident ${id}`} grave={affected.length > 0} act={close}>
      <p>Repairs of its nodes go on, and partitions that were paused for it are resumed.</p>
      {affected.length > 0 && (
        <Notice tone="warning">
          It still affects <b>{formatNodeCount(affected.length)}</b>. Drover then repairs each by itself, which may
          reboot it.
        </Notice>
      )}
      <TextField label="Reason" optional maxLength={MAX_REMARK} value={comment} onInput={setComment} />
    </Confirmation>
  );
}

export function PausePartition({ incident, partition }: Props & { partition: string }): VNode {
  const size = useSite().status.batch.partitions.find(({ name }) => name === partition)?.nodes;
  const pause = asking(incident, "pause-partition", { partition }, `Partition ${partition} is paused.`);
  return (
    <DialogButton label={`Pause ${partition}`}>
      <Confirmation title={`Pause partition ${partition}`} grave act={pause}>
        <p>
          No job starts on its <b>{size === undefined ? "nodes" : formatNodeCount(size)}</b> until you resume it or the
          incident closes. Running jobs go on.
        </p>
      </Confirmation>
    </DialogButton>
  );
}

export function ResumePartition({ incident, partition }: Props & { partition: string }): VNode {
  const resume = asking(incident, "resume-partition", { partition }, `Partition ${partition} is resumed.`);
  return (
    <DialogButton label={`Resume ${partition}`}>
      <Confirmation title={`Resume partition ${partition}`} act={resume}>
        <p>Jobs start in it again, although the incident is not closed.</p>
      </Confirmation>
    </DialogButton>
  );
}

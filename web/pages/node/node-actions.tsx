// What an operator can do to a node. All but Verify ask first.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { NodeSummary } from "../../../src/contracts/api.ts";
import { ActionButton, Confirmation, DialogButton } from "../../components/action.tsx";
import { TextField } from "../../components/fields.tsx";
import { Notice } from "../../components/panel.tsx";
import { Release } from "../../components/release.tsx";
import { NewSilence } from "../../components/silences.tsx";
import { actOnNodes } from "../../data/actions.ts";
import { isDrainedByDrover } from "../../data/nodes.ts";
import { useSiteWork } from "../../data/site-work.ts";
import { RunVerification } from "./verification.tsx";

interface Props {
  node: NodeSummary;
}

export function NodeActions({ node, hasAgent }: Props & { hasAgent: boolean }): VNode {
  const { name } = node;
  const held = useSiteWork().repairs.body?.nodes.some((repair) => repair.node === name && repair.held);
  return (
    <div class="node-tools">
      <ActionButton label="Verify" hint="Run the node's checks now" act={() => actOnNodes("verify", name)} />
      {hasAgent && <RunVerification node={name} />}
      {hasAgent && (
        <DialogButton label="Clear faults">
          <Confirmation title={`Clear the faults of ${name}`} act={() => actOnNodes("clear", name)}>
            <p>
              Drover forgets the faults that it remembers, such as a line of the kernel log or a count of errors. A
              fault that is still there comes back. A node that Drover drained for them can then return to service.
            </p>
          </Confirmation>
        </DialogButton>
      )}
      <DialogButton label="Silence">
        <NewSilence node={name} />
      </DialogButton>
      {node.batchState !== null && (
        <>
          <DialogButton label="Drain">
            <Drain node={node} />
          </DialogButton>
          <DialogButton label="Resume">
            <Resume node={node} />
          </DialogButton>
          {hasAgent && (
            <DialogButton label="Reboot">
              <Reboot node={node} />
            </DialogButton>
          )}
        </>
      )}
      {held && <Release label="Release" nodes={[name]} />}
    </div>
  );
}

function Drain({ node: { name } }: Props): VNode {
  const [reason, setReason] = useState("");
  return (
    <Confirmation title={`Drain ${name}`} act={() => actOnNodes("drain", name, reason.trim())}>
      <p>Running jobs finish, and no new ones start. The node stays drained until a person resumes it.</p>
      <TextField label="Reason" value={reason} onInput={setReason} />
    </Confirmation>
  );
}

function Resume({ node }: Props): VNode {
  return (
    <Confirmation title={`Resume ${node.name}`} act={() => actOnNodes("resume", node.name)}>
      <p>The node takes jobs again, and any repair that Drover has under way is cancelled.</p>
      {node.reason !== null && <p class="muted">It is out of service for: {node.reason}</p>}
      {node.conditions.map(({ id, message }) => (
        <Notice key={id} tone="warning">
          {id}: {message}
        </Notice>
      ))}
    </Confirmation>
  );
}

function Reboot({ node }: Props): VNode {
  const someoneElses = node.reason !== null && !isDrainedByDrover(node);
  return (
    <Confirmation title={`Reboot ${node.name}`} grave act={() => actOnNodes("reboot", node.name)}>
      <p>
        Drover drains the node, waits for its jobs to end and reboots it.{" "}
        {someoneElses ? `It stays out of service for: ${node.reason}` : "It returns to service once it is verified."}
      </p>
    </Confirmation>
  );
}

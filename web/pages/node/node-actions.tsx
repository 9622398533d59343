// Drain, resume and verify, for operators. Drain and resume ask first.

import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../src/base/errors.ts";
import type { ActionResult, NodeAction, NodeSummary } from "../../../src/contracts/api.ts";
import { Notice } from "../../components/panel.tsx";
import { RefusalError, request } from "../../data/api.ts";
import { useCell } from "../../data/cell.ts";
import { useSite } from "../../data/live.ts";

export function NodeActions({ node }: { node: NodeSummary }): VNode {
  const connection = useCell(useSite().feed.connection);
  const [asking, setAsking] = useState<NodeAction>();
  const [reason, setReason] = useState("");
  const [busy, setBusy] = useState(false);
  const [outcome, setOutcome] = useState<Pick<ActionResult, "ok" | "message">>();

  async function act(action: NodeAction): Promise<void> {
    if (busy) return;
    setBusy(true);
    setOutcome(undefined);
    try {
      const body = { nodes: node.name, reason: action === "drain" ? reason.trim() : undefined };
      const [result] = await request<ActionResult[]>(`/actions/${action}`, "POST", body);
      setOutcome(result);
    } catch (error) {
      const doubt = error instanceof RefusalError ? "" : " It may still have acted: look at the node's events.";
      setOutcome({ ok: false, message: messageOf(error) + doubt });
    }
    setBusy(false);
  }

  const offline = connection.kind !== "live";
  const dialog = { onConfirm: () => asking && act(asking), onClose: () => setAsking(undefined) };
  return (
    <>
      <div class="node-tools" aria-busy={busy}>
        {busy && <span class="muted">Working…</span>}
        <button type="button" disabled={offline} title="Run the node's checks now" onClick={() => act("verify")}>
          Verify
        </button>
        {node.batchState !== null && (
          <>
            <button type="button" disabled={offline} onClick={() => busy || setAsking("drain")}>
              Drain…
            </button>
            <button type="button" disabled={offline} onClick={() => busy || setAsking("resume")}>
              Resume…
            </button>
          </>
        )}
      </div>
      {outcome && (
        <Notice tone={outcome.ok ? "ok" : "critical"}>
          {node.name}: {outcome.message}
        </Notice>
      )}
      {asking === "drain" && (
        <Confirmation title={`Drain ${node.name}`} {...dialog}>
          <p>Running jobs finish, and no new ones start. The node stays drained until a person resumes it.</p>
          <label>
            Reason
            <input
              required
              pattern=".*\S.*"
              maxLength={200}
              value={reason}
              onInput={(event) => setReason(event.currentTarget.value)}
            />
          </label>
        </Confirmation>
      )}
      {asking === "resume" && (
        <Confirmation title={`Resume ${node.name}`} {...dialog}>
          <p>The node takes jobs again, and any repair that Drover has under way is cancelled.</p>
          {node.reason !== null && <p class="muted">It is out of service for: {node.reason}</p>}
          {node.conditions.map(({ id, message }) => (
            <Notice key={id} tone="warning">
              {id}: {message}
            </Notice>
          ))}
        </Confirmation>
      )}
    </>
  );
}

interface ConfirmationProps {
  title: string;
  children: ComponentChildren;
  onConfirm: () => void;
  onClose: () => void;
}

function Confirmation({ title, children, onConfirm, onClose }: ConfirmationProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="panel" aria-label={title} onClose={onClose}>
      <form method="dialog" onSubmit={onConfirm}>
        <h2>{title}?</h2>
        {children}
        <div class="tools">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="primary">
            {title}
          </button>
        </div>
      </form>
    </dialog>
  );
}

// What an operator can do to a node. All but Verify ask first.

import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../src/base/errors.ts";
import type { ActionResult, NodeAction, NodeSummary } from "../../../src/contracts/api.ts";
import { Choice } from "../../components/choice.tsx";
import { Notice } from "../../components/panel.tsx";
import { RefusalError, request } from "../../data/api.ts";
import { useCell } from "../../data/cell.ts";
import { useSite } from "../../data/live.ts";

type Action = NodeAction | "silence";
type Outcome = Pick<ActionResult, "ok" | "message">;

const HOUR_MS = 3_600_000;
const SILENCE_HOURS = [
  ["1", "1 hour"],
  ["4", "4 hours"],
  ["24", "1 day"],
  ["168", "1 week"],
] as const;

export function NodeActions({ node }: { node: NodeSummary }): VNode {
  const connection = useCell(useSite().feed.connection);
  const [asking, setAsking] = useState<Action>();
  const [reason, setReason] = useState("");
  const [hours, setHours] = useState("4");
  const [busy, setBusy] = useState(false);
  const [outcome, setOutcome] = useState<Outcome>();

  async function send(action: Action): Promise<Outcome | undefined> {
    const nodes = node.name;
    if (action === "silence") {
      await request("/silences", "POST", { nodes, durationMs: Number(hours) * HOUR_MS, comment: reason });
      return undefined;
    }
    const body = { nodes, reason: action === "drain" ? reason.trim() : undefined };
    return (await request<ActionResult[]>(`/actions/${action}`, "POST", body))[0];
  }

  async function act(action: Action): Promise<void> {
    if (busy) return;
    setBusy(true);
    setOutcome(undefined);
    try {
      setOutcome(await send(action));
    } catch (error) {
      const doubt = error instanceof RefusalError ? "" : " It may still have acted: look at the node's events.";
      setOutcome({ ok: false, message: messageOf(error) + doubt });
    }
    setBusy(false);
  }

  const offline = connection.kind !== "live";
  const dialog = { onConfirm: () => asking && act(asking), onClose: () => setAsking(undefined) };
  const opener = (action: Action, label: string): VNode => (
    <button type="button" disabled={offline} onClick={() => busy || setAsking(action)}>
      {label}
    </button>
  );
  const reasonField = (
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
  );
  return (
    <>
      <div class="node-tools" aria-busy={busy}>
        {busy && <span class="muted">Working…</span>}
        <button type="button" disabled={offline} title="Run the node's checks now" onClick={() => act("verify")}>
          Verify
        </button>
        {opener("clear", "Clear faults…")}
        {opener("silence", "Silence…")}
        {node.batchState !== null && opener("drain", "Drain…")}
        {node.batchState !== null && opener("resume", "Resume…")}
      </div>
      {outcome && (
        <Notice tone={outcome.ok ? "ok" : "critical"}>
          {node.name}: {outcome.message}
        </Notice>
      )}
      {asking === "drain" && (
        <Confirmation title={`Drain ${node.name}`} {...dialog}>
          <p>Running jobs finish, and no new ones start. The node stays drained until a person resumes it.</p>
          {reasonField}
        </Confirmation>
      )}
      {asking === "clear" && (
        <Confirmation title={`Clear the faults of ${node.name}`} {...dialog}>
          <p>
            Drover forgets the faults that it remembers, such as a line of the kernel log or a count of errors. A fault
            that is still there comes back. A node that Drover drained for them can then return to service.
          </p>
        </Confirmation>
      )}
      {asking === "silence" && (
        <Confirmation title={`Silence ${node.name}`} {...dialog}>
          <p>Nobody is notified of this node's new faults. Checks and repairs go on.</p>
          {reasonField}
          <Choice label="For" value={hours} options={SILENCE_HOURS} onChange={setHours} />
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

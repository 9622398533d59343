// How the jobs of a workflow, a sweep or a collection look, one at a time and counted.

import type { VNode } from "preact";
import { countsOf } from "../../../src/client/job-group.ts";
import type { NodeStatus, WorkflowNode } from "../../../src/contracts/workflow.ts";
import { type Look, STATE_LOOKS } from "./job-parts.tsx";

export const STATUS_LOOKS: Readonly<Record<NodeStatus, Look>> = {
  waiting: ["unknown", "ring"],
  queued: STATE_LOOKS.scheduled,
  running: STATE_LOOKS.running,
  succeeded: STATE_LOOKS.done,
  failed: STATE_LOOKS.aborted,
  skipped: ["warning", "dash"],
  cancelled: STATE_LOOKS.cancelled,
};

export function nodeLook({ status, unknown }: WorkflowNode): Look {
  return unknown ? ["unknown", "question"] : STATUS_LOOKS[status];
}

/** Repeats counts that are written beside it. */
export function StatusBar({ jobs }: { jobs: readonly WorkflowNode[] }): VNode {
  return (
    <span class="status-bar" aria-hidden="true">
      {countsOf(jobs).map(([status, count]) => (
        <span key={status} class={`${status} is-${STATUS_LOOKS[status][0]}`} style={{ flexGrow: count }} />
      ))}
    </span>
  );
}

// Calls for jobs that were submitted together. Each may be made again.

import type { Submitted } from "../contracts/broker.ts";
import type { Resubmission, WorkflowView } from "../contracts/workflow.ts";
import { checkedId } from "./broker.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function showWorkflow(broker: Connection, id: string): Promise<WorkflowView> {
  return request(broker, "GET", `/broker/workflows/${checkedId(id)}`);
}

/** Gives the jobs that will run again. */
export function resubmitJobs(broker: Connection, id: string, resubmission: Resubmission): Promise<Submitted> {
  return request(broker, "POST", `/broker/jobs/${checkedId(id)}/resubmit`, resubmission);
}

// The buttons that pause all repairs, and let them go on.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { request } from "../data/api.ts";
import { formatNodeCount } from "../data/format.ts";
import { useSiteWork } from "../data/site-work.ts";
import { Confirmation, DialogButton } from "./action.tsx";
import { TextField } from "./fields.tsx";

export function PauseRepairs(): VNode {
  const [reason, setReason] = useState("");
  async function pause(): Promise<string> {
    await request("/repairs/pause", "POST", { reason: reason.trim() || undefined });
    return "Repairs are paused.";
  }
  return (
    <DialogButton label="Pause repairs">
      <Confirmation title="Pause all repairs" act={pause}>
        <p>
          Drover drains, repairs, resumes and switches no node until a person resumes repairs,{" "}
          <b>not even in a heat emergency</b>. Checks and notifications go on.
        </p>
        <TextField label="Reason" optional value={reason} onInput={setReason} />
      </Confirmation>
    </DialogButton>
  );
}

export function ResumeRepairs(): VNode {
  const waiting = useSiteWork().repairs.body?.nodes.filter(({ held }) => !held).length ?? 0;
  async function resume(): Promise<string> {
    await request("/repairs/resume", "POST", {});
    return "Repairs go on.";
  }
  return (
    <DialogButton label="Resume repairs">
      <Confirmation title="Resume repairs" grave={waiting > 0} act={resume}>
        <p>
          Drover acts by itself again, within its limits, and may drain and reboot nodes. It has work on{" "}
          <b>{formatNodeCount(waiting)}</b> now.
        </p>
      </Confirmation>
    </DialogButton>
  );
}

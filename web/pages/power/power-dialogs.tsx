// The dialogs that switch nodes off and on.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { oneLine } from "../../../src/base/text.ts";
import type { JobPolicy, PowerAnswer, PowerOffRequest, PowerOnRequest } from "../../../src/contracts/power.ts";
import { Confirmation } from "../../components/action.tsx";
import { Checkbox, NodesField, TextField } from "../../components/fields.tsx";
import type { Outcome } from "../../data/actions.ts";
import { request } from "../../data/api.ts";
import { formatNodeCount } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { chooseNodes } from "../../data/nodes.ts";
import { JobsField, useTarget } from "./outage-fields.tsx";

async function switchNodes(way: "on" | "off", wanted: PowerOnRequest | PowerOffRequest): Promise<Outcome> {
  const { nodes, skipped, warnings } = await request<PowerAnswer>(`/power/${way}`, "POST", wanted);
  const lines = [
    nodes.length > 0 ? `Powering ${way} ${formatNodeCount(nodes.length)}.` : `No node is powered ${way}.`,
    ...skipped.map((group) => `${oneLine(group.nodes, 80)}: ${group.why}`),
    ...warnings,
  ];
  return { ok: nodes.length > 0, partly: lines.length > 1, message: lines.join("\n") };
}

export function PowerOff(): VNode {
  const { fields, count, scope } = useTarget();
  const [reason, setReason] = useState("");
  const [jobs, setJobs] = useState<JobPolicy>("wait");
  return (
    <Confirmation
      heading="Power off"
      title={`Power off ${formatNodeCount(count)}`}
      grave
      incomplete={count === 0}
      act={() => switchNodes("off", { ...scope, reason, jobs })}
    >
      <p>Drover drains the nodes and shuts them down in order. They stay off until a person powers them on.</p>
      {fields}
      <TextField label="Reason" maxLength={150} value={reason} onInput={setReason} />
      <JobsField value={jobs} onChange={setJobs} />
    </Confirmation>
  );
}

export function PowerOn(): VNode {
  const [hostlist, setHostlist] = useState("");
  const [force, setForce] = useState(false);
  const choice = chooseNodes(useSite().nodes, hostlist);
  const nodes = hostlist.trim() || undefined;
  return (
    <Confirmation
      heading="Power on"
      title={`Power on ${nodes ? formatNodeCount(choice.names.length) : "all that are off"}`}
      grave={force}
      incomplete={choice.error !== undefined}
      act={() => switchNodes("on", { nodes, force })}
    >
      <p>
        Drover boots the nodes a few at a time, verifies them and resumes them. Name none for all that it has switched
        off, or that an outage has left out.
      </p>
      <NodesField optional choice={choice} onInput={setHostlist} />
      <Checkbox label="Even if it is still hot, or a maintenance runs" checked={force} onChange={setForce} />
    </Confirmation>
  );
}

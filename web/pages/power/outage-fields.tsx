// What the dialogs of a maintenance and of a power-off both ask: which nodes, and what becomes of their jobs.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobPolicy } from "../../../src/contracts/power.ts";
import { Choice } from "../../components/choice.tsx";
import { Checkbox, NodesField } from "../../components/fields.tsx";
import { formatNodeCount } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { chooseNodes } from "../../data/nodes.ts";

const JOB_CHOICES: readonly (readonly [JobPolicy, string])[] = [
  ["wait", "Let them finish"],
  ["requeue", "Requeue them"],
  ["cancel", "Cancel them"],
];

interface Target {
  readonly fields: VNode;
  readonly count: number;
  /** The part of the request that names them. */
  readonly scope: { all: true } | { nodes: string };
}

/** The whole site is never the default: it takes a tick. */
export function useTarget(): Target {
  const { nodes } = useSite();
  const [hostlist, setHostlist] = useState("");
  const [all, setAll] = useState(false);
  const choice = chooseNodes(nodes, hostlist);
  const fields = (
    <>
      {!all && <NodesField choice={choice} onInput={setHostlist} />}
      <Checkbox label={`The whole site (${formatNodeCount(nodes.length)})`} checked={all} onChange={setAll} />
    </>
  );
  if (all) return { fields, count: nodes.length, scope: { all } };
  return { fields, count: choice.names.length, scope: { nodes: hostlist.trim() } };
}

export function JobsField({ value, onChange }: { value: JobPolicy; onChange: (value: JobPolicy) => void }): VNode {
  return <Choice label="Running jobs" value={value} options={JOB_CHOICES} onChange={onChange} />;
}

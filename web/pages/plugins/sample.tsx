// Has a sensor sampled out of its turn.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { compressHostlist, expandHostlist } from "../../../src/base/hostlist.ts";
import type { ActionResult } from "../../../src/contracts/api.ts";
import type { SampleOrder } from "../../../src/contracts/impact.ts";
import { Confirmation, DialogButton } from "../../components/action.tsx";
import { Choice } from "../../components/choice.tsx";
import { NodesField } from "../../components/fields.tsx";
import { type Outcome, summarise } from "../../data/actions.ts";
import { request } from "../../data/api.ts";
import { useSite } from "../../data/live.ts";
import { chooseNodes } from "../../data/nodes.ts";
import { HEAD } from "../../data/repairs.ts";

const PACES = {
  Once: {},
  "Every 1s for 1m": { everyMs: 1000, forMs: 60_000 },
  "Every 5s for 10m": { everyMs: 5000, forMs: 600_000 },
};
type Pace = keyof typeof PACES;

interface Props {
  /** Those to choose from. */
  plugins: readonly string[];
  /** The hostlist to start with, or HEAD. */
  nodes?: string;
}

export function AskForSample(props: Props): VNode {
  return (
    <DialogButton label="Ask for a sample">
      <ConfirmSample {...props} />
    </DialogButton>
  );
}

function ConfirmSample({ plugins, nodes = "" }: Props): VNode {
  const onHead = nodes === HEAD;
  const [plugin, setPlugin] = useState(plugins[0] ?? "");
  const [text, setText] = useState(() => (onHead || !nodes ? "" : compressHostlist(expandHostlist(nodes))));
  const [pace, setPace] = useState<Pace>("Once");
  const choice = chooseNodes(useSite().nodes, text);

  async function ask(): Promise<Outcome> {
    const order: SampleOrder = { plugin, nodes: onHead ? HEAD : text.trim() || undefined, ...PACES[pace] };
    return summarise(await request<ActionResult[]>("/impact/sample", "POST", order));
  }
  return (
    <Confirmation title="Sample" heading={`Sample ${plugin} now?`} act={ask} incomplete={choice.error !== undefined}>
      <p>
        It is sampled out of its turn, which can slow a running job for that moment.
        {!onHead && " If no node is named, every node is asked."}
      </p>
      {plugins.length > 1 && (
        <Choice label="Sensor" value={plugin} options={plugins.map((name) => [name, name])} onChange={setPlugin} />
      )}
      {!onHead && <NodesField choice={choice} onInput={setText} optional />}
      <Choice
        label="How often"
        value={pace}
        options={(Object.keys(PACES) as Pace[]).map((words) => [words, words])}
        onChange={setPace}
      />
    </Confirmation>
  );
}

// What an operator can do to a released plugin.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PluginAnswer, PluginDetail, PluginTarget } from "../../../src/contracts/plugin-api.ts";
import { Confirmation, DialogButton } from "../../components/action.tsx";
import { Choice } from "../../components/choice.tsx";
import { Checkbox, NodesField } from "../../components/fields.tsx";
import { request } from "../../data/api.ts";
import { useSite } from "../../data/live.ts";
import { chooseNodes } from "../../data/nodes.ts";
import { isUnderWay } from "../../data/plugins.ts";
import { HEAD, withoutHead } from "../../data/repairs.ts";
import { AskForSample } from "./sample.tsx";

interface Props {
  plugin: PluginDetail;
}

async function ask(name: string, action: "rollback" | "restart" | "remove", body: object = {}): Promise<string> {
  const answer = await request<PluginAnswer>(`/plugins/${encodeURIComponent(name)}/${action}`, "POST", body);
  return answer.message;
}

export function PluginActions({ plugin }: Props): VNode | null {
  const { name, kind, running, rollout } = plugin;
  if (running.length === 0) return null;
  const underWay = isUnderWay(rollout);
  const hostlists = running.map(({ nodes }) => withoutHead(nodes)).filter(Boolean);
  return (
    <>
      {kind === "sensor" && <AskForSample plugins={[name]} nodes={hostlists.join() || HEAD} />}
      {underWay && (
        <DialogButton label="Cancel the roll-out">
          <Confirmation title="End the roll-out" act={() => ask(name, "rollback")}>
            <p>The canaries go back to what they ran before, and no other node gets version {rollout?.version}.</p>
          </Confirmation>
        </DialogButton>
      )}
      {!underWay && (
        <DialogButton label="Restart">
          <Confirmation title={`Restart ${name}`} act={() => ask(name, "restart")}>
            <p>It starts afresh wherever it is assigned, also where it has been disabled. No agent is restarted.</p>
          </Confirmation>
        </DialogButton>
      )}
      {!underWay && earlierVersions(plugin).length > 0 && (
        <DialogButton label="Roll back">
          <RollBack plugin={plugin} />
        </DialogButton>
      )}
      <DialogButton label="Remove">
        <Remove plugin={plugin} />
      </DialogButton>
    </>
  );
}

/** Newest first. */
function earlierVersions({ versions, running }: PluginDetail): number[] {
  const newest = Math.max(...running.map(({ version }) => version));
  return versions.map(({ version }) => version).filter((version) => version < newest);
}

function RollBack({ plugin }: Props): VNode {
  const { name } = plugin;
  const [to, setTo] = useState("");
  const named = earlierVersions(plugin).map((version) => [String(version), `Version ${version}`] as const);
  const act = (): Promise<string> => ask(name, "rollback", to ? { to: Number(to) } : {});
  return (
    <Confirmation title={`Roll back ${name}`} act={act}>
      <p>
        {to ? `Every node that has it goes to version ${to}` : "The nodes of the latest release go back"} at once,
        without canaries.
      </p>
      <Choice label="To" value={to} options={[["", "The release before"], ...named]} onChange={setTo} />
    </Confirmation>
  );
}

function Remove({ plugin: { name, rollout } }: Props): VNode {
  const [some, setSome] = useState(false);
  const [text, setText] = useState("");
  const choice = chooseNodes(useSite().nodes, text);
  const target: PluginTarget | undefined = some ? { kind: "nodes", nodes: text.trim() } : undefined;
  return (
    <Confirmation
      title={some ? "Remove from these nodes" : "Remove everywhere"}
      heading={`Remove ${name}?`}
      incomplete={some && choice.names.length === 0}
      act={() => ask(name, "remove", { target })}
    >
      <p>
        It is stopped, and no longer checks or repairs anything. {isUnderWay(rollout) && "Its roll-out is cancelled. "}
        Its versions are kept; <code>drover plugin add</code> brings it back.
      </p>
      <Checkbox label="Only from some nodes" checked={some} onChange={setSome} />
      {some && <NodesField choice={choice} onInput={setText} />}
    </Confirmation>
  );
}

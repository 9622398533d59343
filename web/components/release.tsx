// Gives held nodes back to Drover.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { compressHostlist } from "../../src/base/hostlist.ts";
import { oneLine } from "../../src/base/text.ts";
import { actOnNodes } from "../data/actions.ts";
import { formatNodeCount } from "../data/format.ts";
import { HEAD } from "../data/repairs.ts";
import { Confirmation, DialogButton } from "./action.tsx";

export function Release({ label, nodes }: { label: string; nodes: readonly string[] }): VNode {
  return (
    <DialogButton label={label}>
      <ConfirmRelease nodes={nodes} />
    </DialogButton>
  );
}

function ConfirmRelease(props: { nodes: readonly string[] }): VNode {
  // A node that is held while the dialog is open was not agreed to.
  const [nodes] = useState(props.nodes);
  const hostlist = compressHostlist(nodes);
  if (hostlist === HEAD) {
    return (
      <Confirmation title="Release the head" act={() => actOnNodes("release", HEAD)}>
        <p>Drover tries the steps for the head's failing checks anew. It never reboots the head.</p>
      </Confirmation>
    );
  }
  return (
    <Confirmation title={`Release ${formatNodeCount(nodes.length)}`} grave act={() => actOnNodes("release", hostlist)}>
      <p>
        Drover takes <b>{oneLine(hostlist, 200)}</b> back. A node whose checks pass is verified and resumed. One that
        still fails starts its ladder again, which may reboot it.
      </p>
    </Confirmation>
  );
}

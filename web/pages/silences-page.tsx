// The silences in force, and who added or removed which.

import type { VNode } from "preact";
import { DialogButton } from "../components/action.tsx";
import { RecentEvents } from "../components/event-list.tsx";
import { PageHead, Panel } from "../components/panel.tsx";
import { NewSilence, SilenceList, useSilences } from "../components/silences.tsx";

export function SilencesPage(): VNode {
  return (
    <>
      <PageHead title="Silences" about="They hold back notifications. Checks and repairs go on.">
        <DialogButton label="Add a silence">
          <NewSilence />
        </DialogButton>
      </PageHead>
      <Panel title="In force">
        <SilenceList silences={useSilences()} />
      </Panel>
      <RecentEvents title="Added and removed" types={["operator.silence"]} />
    </>
  );
}

// Planned outages: those to come or under way, and those that are over.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { expandHostlist } from "../../../src/base/hostlist.ts";
import { parseDuration } from "../../../src/base/units.ts";
import type { JobPolicy, MaintenanceRecord, MaintenanceRequest } from "../../../src/contracts/power.ts";
import { Confirmation, DialogButton } from "../../components/action.tsx";
import { RecentEvents } from "../../components/event-list.tsx";
import { Checkbox, TextField } from "../../components/fields.tsx";
import { Hostlist } from "../../components/hostlist.tsx";
import { Listing, PageHead, Panel } from "../../components/panel.tsx";
import { Sentence } from "../../components/prose.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { request } from "../../data/api.ts";
import { formatNodeCount } from "../../data/format.ts";
import { useCurrent } from "../../data/use-current.ts";
import { JobsField, useTarget } from "./outage-fields.tsx";

const STATUSES = { planned: "info", running: "repairing", overdue: "warning", ended: "ok", cancelled: "info" } as const;
const JOB_FATES = { wait: "jobs finish", requeue: "jobs are requeued", cancel: "jobs are cancelled" };

function isOver({ state }: MaintenanceRecord): boolean {
  return state === "ended" || state === "cancelled";
}

function outcomeOf({ reason, explanation }: MaintenanceRecord): string {
  return `Maintenance “${reason}”: ${explanation}.`;
}

export function MaintenancePage(): VNode {
  const { body, error } = useCurrent<MaintenanceRecord[]>("/maintenance", ["maintenance"]);
  const byStart = body?.toSorted((a, b) => a.startsAt.localeCompare(b.startsAt));
  const over = byStart?.filter(isOver).reverse() ?? [];
  const row = (outage: MaintenanceRecord): VNode => <Outage key={outage.id} outage={outage} />;
  return (
    <>
      <PageHead title="Maintenance" about="Drover reserves the nodes, drains them, and brings them back afterwards.">
        <DialogButton label="Plan a maintenance">
          <Plan />
        </DialogButton>
      </PageHead>
      <Panel title="Planned and under way">
        <Listing of={{ body: byStart?.filter((outage) => !isOver(outage)), error }} empty="No maintenance is planned.">
          {row}
        </Listing>
      </Panel>
      {over.length > 0 && (
        <Panel title="Over">
          <Listing of={{ body: over }}>{row}</Listing>
        </Panel>
      )}
      <RecentEvents title="What was done" types={["maintenance"]} />
    </>
  );
}

function Outage({ outage }: { outage: MaintenanceRecord }): VNode {
  const { id, reason, state, startsAt, endsAt, powerOff, jobs, actor, reservation, explanation } = outage;
  const names = useMemo(() => expandHostlist(outage.nodes), [outage.nodes]);
  const facts = [
    powerOff ? "with power off" : "power stays on",
    JOB_FATES[jobs],
    reservation && `reservation ${reservation}`,
  ];
  async function finish(verb: "cancel" | "end"): Promise<string> {
    return outcomeOf(await request(`/maintenance/${encodeURIComponent(id)}/${verb}`, "POST", {}));
  }
  return (
    <li class="item">
      <div class="item-head">
        <b>{reason}</b>
        <Badge status={STATUSES[state]} word={state} />
        <span class="muted">
          <Time time={startsAt} /> to <Time time={endsAt} />
        </span>
        <div class="tools">
          {state === "planned" && (
            <DialogButton label="Call off">
              <Confirmation title="Call off the maintenance" act={() => finish("cancel")}>
                <p>
                  “{reason}” does not take place, and its {formatNodeCount(names.length)} stay in service.
                </p>
              </Confirmation>
            </DialogButton>
          )}
          {(state === "running" || state === "overdue") && (
            <DialogButton label="End">
              <Confirmation title="End the maintenance" act={() => finish("end")}>
                <p>
                  Drover brings back the <b>{formatNodeCount(names.length)}</b> of “{reason}”: it powers on those that
                  it switched off, then verifies and resumes them. Make sure that nobody is still working on them.
                </p>
              </Confirmation>
            </DialogButton>
          )}
        </div>
      </div>
      <p>
        <Sentence text={explanation} />
      </p>
      <p class="muted">
        <Hostlist names={names} /> · {formatNodeCount(names.length)} · {facts.filter(Boolean).join(" · ")} · planned by{" "}
        {actor}
      </p>
    </li>
  );
}

function Plan(): VNode {
  const { fields, count, scope } = useTarget();
  const [start, setStart] = useState("");
  const [length, setLength] = useState("4h");
  const [reason, setReason] = useState("");
  const [powerOff, setPowerOff] = useState(false);
  const [jobs, setJobs] = useState<JobPolicy>("wait");
  const durationMs = parseDuration(length.trim());

  async function plan(): Promise<string> {
    const startsAt = start ? new Date(start).toISOString() : undefined;
    const wanted: MaintenanceRequest = { ...scope, startsAt, durationMs: durationMs ?? 0, reason, powerOff, jobs };
    return outcomeOf(await request("/maintenance", "POST", wanted));
  }

  const title = `${powerOff ? "Power off" : "Take out"} ${formatNodeCount(count)} ${start ? "then" : "now"}`;
  return (
    <Confirmation
      title={title}
      heading="Plan a maintenance"
      grave
      incomplete={count === 0 || durationMs === undefined}
      act={plan}
    >
      {fields}
      <label>
        <span>
          Start <span class="muted">(local time; empty for now)</span>
        </span>
        <input type="datetime-local" value={start} onInput={(event) => setStart(event.currentTarget.value)} />
      </label>
      <TextField
        label="Length"
        value={length}
        onInput={setLength}
        error={durationMs === undefined ? "Give a length such as 90m, 4h or 2d." : undefined}
      />
      <TextField label="Reason" maxLength={150} value={reason} onInput={setReason} />
      <JobsField value={jobs} onChange={setJobs} />
      <Checkbox label="Power the nodes off" checked={powerOff} onChange={setPowerOff} />
    </Confirmation>
  );
}

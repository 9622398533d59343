// How hot the site is, and what Drover does about it.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CallOffRequest, HeatStatus } from "../../../src/contracts/power.ts";
import { Confirmation, DialogButton } from "../../components/action.tsx";
import { HoursField, TextField } from "../../components/fields.tsx";
import { Item, Panel, Table } from "../../components/panel.tsx";
import { Sentence } from "../../components/prose.tsx";
import { Badge } from "../../components/status.tsx";
import { Deadline, Time } from "../../components/time.tsx";
import { request } from "../../data/api.ts";
import { formatNodeCount, formatNumber, formatReading, splitSeries } from "../../data/format.ts";
import { nodeLink } from "../../frame/location.ts";

const STAGES = {
  normal: { status: "ok", word: "normal" },
  hot: { status: "warning", word: "too hot" },
  stopped: { status: "critical", word: "no job starts" },
  "shut-down": { status: "critical", word: "shut down" },
} as const;

export function Heat({ heat }: { heat: HeatStatus }): VNode {
  const { mode, stage, since, shutdownAt, calledOff, watched, needed, measured, hot, hottest, explanation } = heat;
  const tools = (
    <>
      {mode === "off" ? <Badge status="info" word="not watched" /> : <Badge {...STAGES[stage]} />}
      {stage !== "normal" && (
        <DialogButton label="Call off">
          <CallOff hot={hot} />
        </DialogButton>
      )}
    </>
  );
  const ignored = calledOff && (
    <>
      until <Time time={calledOff.until} /> (by {calledOff.actor})
    </>
  );
  return (
    <Panel title="Heat" tools={tools}>
      <p class="panel-text">
        {mode === "off" ? (
          <>
            To have Drover watch for heat, name the sensors under <code>heat</code> in drover.yaml.
          </>
        ) : (
          <Sentence text={explanation} />
        )}
      </p>
      {mode !== "off" && (
        <dl class="figures">
          <Item term="Mode" value={mode} />
          <Item term="Too hot" value={`${formatNumber(hot)} of ${formatNodeCount(watched)}`} />
          <Item term="An emergency from" value={formatNodeCount(needed)} />
          <Item term="With a fresh reading" value={formatNodeCount(measured)} />
          <Item term="Since" value={since && <Time time={since} />} />
          <Item term="Shutdown" value={shutdownAt && <Deadline time={shutdownAt} />} />
          <Item term="Heat is ignored" value={ignored} />
        </dl>
      )}
      {hottest.length > 0 && (
        <Table columns={["Hottest nodes", "Reading", "Limit", "Sensor"]}>
          {hottest.map(({ node, series, celsius, limit }) => (
            <tr key={`${node} ${series}`}>
              <td>
                <a href={nodeLink(node)}>{node}</a>
              </td>
              <td class={celsius > limit ? "alarm" : undefined}>{formatReading("_celsius", celsius)}</td>
              <td>{formatReading("_celsius", limit)}</td>
              <td>{splitSeries(series).instance ?? series}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

function CallOff({ hot }: { hot: number }): VNode {
  const [reason, setReason] = useState("");
  const [durationMs, setDurationMs] = useState(3_600_000);
  async function callOff(): Promise<string> {
    const wanted: CallOffRequest = { reason, durationMs };
    await request("/power/call-off", "POST", wanted);
    return "The heat emergency is called off.";
  }
  return (
    <Confirmation title="Call off the heat emergency" grave act={callOff}>
      <p>
        Drover ignores heat for this long and shuts nothing down for it, with <b>{formatNodeCount(hot)}</b> too hot now.
      </p>
      <TextField label="Reason" maxLength={150} value={reason} onInput={setReason} />
      <HoursField ms={durationMs} onChange={setDurationMs} />
    </Confirmation>
  );
}

// Services against probes, each row with its month.

import type { VNode } from "preact";
import type { SiteFigures } from "../../../src/contracts/availability.ts";
import { formatShare } from "../../../src/contracts/availability-text.ts";
import type { ScheduledProbe } from "../../../src/contracts/probe-schedule.ts";
import type { ProbeName } from "../../../src/contracts/probes.ts";
import { Listing } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { useCell } from "../../data/cell.ts";
import { measuresOf, PROBE_LOOK, type ProbedService, validResult } from "../../data/probes.ts";
import { place, probedSiteLink } from "../../frame/location.ts";
import { DayBars } from "./month.tsx";

const PROBES: readonly ProbeName[] = ["env", "simple", "complex"];
const STATE_WORDS: Readonly<Record<ScheduledProbe["state"], string>> = {
  running: "running",
  due: "due",
  waiting: "",
  blocked: "waits for env",
  downtime: "in downtime",
  unscheduled: "",
};

interface MatrixProps {
  services: readonly ProbedService[];
  /** The name of the month that `figures` are of. */
  month: string;
  figures: readonly SiteFigures[];
}

export function Matrix({ services, month, figures }: MatrixProps): VNode {
  const { query } = useCell(place);
  const bySite = new Map(figures.map((site) => [site.site, site]));
  return (
    <>
      <div class="probe-row probe-titles" aria-hidden="true">
        {["Site", ...PROBES, month].map((title) => (
          <span key={title}>{title}</span>
        ))}
      </div>
      <Listing of={{ body: services }} empty="No site matches." first={25}>
        {({ site, host, probes }) => (
          <li key={`${site} ${host}`} class="probe-row">
            <div>
              <a href={probedSiteLink(site, query.month)}>
                <b>{site}</b>
              </a>
              <p class="muted">{host}</p>
            </div>
            {PROBES.map((probe) => (
              <Cell key={probe} probe={probe} entry={probes.find((entry) => entry.probe === probe)} />
            ))}
            <Month figures={bySite.get(site)} />
          </li>
        )}
      </Listing>
    </>
  );
}

function Cell({ probe, entry }: { probe: ProbeName; entry: ScheduledProbe | undefined }): VNode {
  const result = entry && validResult(entry);
  const absence = entry?.result ? "out of date" : "no result";
  const isOff = entry === undefined || (entry.state === "unscheduled" && !entry.result);
  return (
    <div class={`probe-cell is-${result ? PROBE_LOOK[result.status] : "none"}`} title={result?.summary ?? entry?.why}>
      <p>
        <span class="probe-name">{probe}</span>
        {result ? <Badge status={PROBE_LOOK[result.status]} word={result.status} /> : <b>{isOff ? "off" : absence}</b>}
        {entry?.result && <Time time={entry.result.endedAt} age />}
        {entry && STATE_WORDS[entry.state] && <em>{STATE_WORDS[entry.state]}</em>}
      </p>
      {result?.flavours.map((flavour) => {
        const outcome =
          flavour.status === "CRITICAL" ? `fails at ${flavour.stage ?? "some stage"}` : measuresOf(flavour);
        return outcome && <p key={flavour.flavour}>{`${flavour.flavour}: ${outcome}`}</p>;
      })}
    </div>
  );
}

function Month({ figures }: { figures: SiteFigures | undefined }): VNode {
  if (!figures || figures.availability === null) return <p class="muted">{figures && "Nothing is known"}</p>;
  return (
    <div class="probe-month">
      <p>
        <span>
          <b>{formatShare(figures.availability)}</b> available
        </span>
        <span>
          <b>{formatShare(figures.reliability)}</b> reliable
        </span>
      </p>
      <DayBars days={figures.days} />
    </div>
  );
}

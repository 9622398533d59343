// Services against probes, each row with its month.

import type { VNode } from "preact";
import type { SiteFigures } from "../../../src/contracts/availability.ts";
import { formatShare, knownShare } from "../../../src/contracts/availability-text.ts";
import type { ScheduledProbe } from "../../../src/contracts/probe-schedule.ts";
import type { FlavourResult, ProbeName, ProbeResult } from "../../../src/contracts/probes.ts";
import { Listing } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { useCell } from "../../data/cell.ts";
import { measuresOf, PROBE_LOOK, type ProbedService, validResult } from "../../data/probes.ts";
import { place, probedSiteLink } from "../../frame/location.ts";
import { DayBars } from "./month.tsx";

const PROBES: readonly ProbeName[] = ["env", "simple", "complex"];
const WELL_KNOWN_PERCENT = 95;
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
            <Month figures={bySite.get(site)} host={host} />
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
      {result && <Findings result={result} />}
    </div>
  );
}

/** How each flavour fared; where none tells what is wrong, the summary. */
function Findings({ result: { status, summary, flavours } }: { result: ProbeResult }): VNode {
  const failed = ({ status, stage }: FlavourResult): boolean => status === "CRITICAL" && stage !== undefined;
  const told = flavours.filter((flavour) => failed(flavour) || measuresOf(flavour) !== "");
  return (
    <>
      {status !== "OK" && !flavours.some(failed) && <p class="summary">{summary}</p>}
      {told.map((flavour) => (
        <p key={flavour.flavour}>
          {flavour.flavour}: <span>{failed(flavour) ? `fails at ${flavour.stage}` : measuresOf(flavour)}</span>
        </p>
      ))}
    </>
  );
}

function Month({ figures, host }: { figures: SiteFigures | undefined; host: string }): VNode {
  if (!figures || figures.availability === null) return <p class="muted">{figures && "Nothing is known"}</p>;
  const known = knownShare(figures) ?? 0;
  const own = figures.services.length > 1 && figures.services.find((service) => (service.host ?? "") === host);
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
      {known < WELL_KNOWN_PERCENT && <p class="muted">Only {formatShare(known)} of the time is known.</p>}
      {own && <p class="muted">That is its site's. This service alone: {formatShare(own.availability)}</p>}
    </div>
  );
}

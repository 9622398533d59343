// Links between sites as text for people.

import { oneLine } from "../base/text.ts";
import { formatDuration, formatLatency, formatRate } from "../base/units.ts";
import type { Source } from "../contracts/best-source.ts";
import { formatRoute, type Link, type Measurement, type NetworkMap } from "../contracts/links.ts";
import { localTime } from "./node-text.ts";
import { table } from "./output.ts";

/** A row for each site that measures, and a column for each that is measured. */
export function matrix({ sites, links }: NetworkMap): string[] {
  const columns = sites.filter((site) => links.some(({ to }) => to === site));
  const rows = sites.flatMap((site) => {
    const own = links.filter(({ from }) => from === site);
    const cells = columns.map((column) => cellOf(own.find(({ to }) => to === column)));
    return own.length === 0 ? [] : [[site, ...cells]];
  });
  return table([["FROM \\ TO", ...columns], ...rows]);
}

function cellOf(link: Link | undefined): string {
  if (!link) return "-";
  const figures = link.state === "failed" ? "" : figuresOf(link);
  if (figures === "") return link.state;
  return link.state === "ok" ? figures : `${figures} (${link.state})`;
}

function figuresOf({ rttSeconds, bytesPerSecond }: Link): string {
  const figures = [rttSeconds && formatLatency(rttSeconds.latest), bytesPerSecond && formatRate(bytesPerSecond.latest)];
  return figures.filter((figure) => figure !== null).join(", ");
}

export function faultLines(links: readonly Link[]): string[] {
  const faulty = links.filter(({ state }) => state !== "ok");
  return faulty.map(({ from, to, state, message }) => oneLine(`${from} to ${to}, ${state}: ${message}`, 800));
}

export function forecastTable(links: readonly Link[]): string[] {
  const rows = links.flatMap(({ from, to, rttSeconds, bytesPerSecond }) => {
    const quantities = [
      ["round trip", rttSeconds, formatLatency],
      ["bandwidth", bytesPerSecond, formatRate],
    ] as const;
    return quantities.flatMap(([name, measured, format]) => {
      if (!measured) return [];
      const { time, latest, forecast, error, naiveError, scored } = measured;
      const figures = [latest, forecast, error, naiveError].map((value) => (value === null ? "-" : format(value)));
      return [[from, to, name, localTime(time), ...figures, String(scored)]];
    });
  });
  return table([["FROM", "TO", "OF", "MEASURED", "LATEST", "FORECAST", "ERROR", "ERROR OF LAST", "SCORED"], ...rows]);
}

export function routeTable(links: readonly Link[]): string[] {
  return table([["FROM", "TO", "ROUTE"], ...links.map(({ from, to, route }) => [from, to, formatRoute(route) || "-"])]);
}

export function sourceTable(sources: readonly Source[]): string[] {
  const rows = sources.map(({ site, seconds, bytesPerSecond, reversed, state, message }) => [
    site,
    seconds === null ? "-" : formatDuration(seconds * 1000),
    bytesPerSecond === null ? "-" : formatRate(bytesPerSecond),
    state,
    [message, reversed ? "measured in the other direction" : ""].filter((remark) => remark !== "").join("; "),
  ]);
  return table([["SOURCE", "TIME", "BANDWIDTH", "LINK", "NOTE"], ...rows]);
}

export function measurementTable(measurements: readonly Measurement[]): string[] {
  const rows = measurements.map(({ link, problems }) => [
    link.to,
    link.state,
    problems.length > 0 ? problems.join("; ") : figuresOf(link),
  ]);
  return table([["PEER", "STATE", "RESULT"], ...rows]);
}

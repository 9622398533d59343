// One link: its latest figures, its forecast and how good that has been, its route, and its history.

import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { plural } from "../../../src/base/text.ts";
import { formatLatency, formatRate } from "../../../src/base/units.ts";
import type { Link } from "../../../src/contracts/links.ts";
import { ArchiveChart } from "../../charts/archive-chart.tsx";
import { PeriodChoice, usePeriod, ZoomTools } from "../../charts/span-tools.tsx";
import { Panel, Table } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { NO_VALUE } from "../../data/format.ts";
import { LINK_STATUS } from "../../data/links.ts";

type Measured = NonNullable<Link["rttSeconds"]>;

const QUANTITIES = [
  { title: "Round trip", key: "rttSeconds", metric: "link.rtt_seconds", format: formatLatency },
  { title: "Bandwidth", key: "bytesPerSecond", metric: "link.bytes_per_second", format: formatRate },
] as const;
const COLUMNS = ["Of", "Latest", "Measured", "Forecast", "Its mean error", "Error of “as last time”", "Score"];

/** Only a link that this head measures is in its archive. */
export function LinkDetails({ link, isOwn }: { link: Link; isOwn: boolean }): VNode {
  const { from, to, state, message, route } = link;
  const { period, span } = usePeriod("6h");
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => box.current?.scrollIntoView({ block: "nearest" }), []);
  const quantities = QUANTITIES.flatMap((quantity) => {
    const measured = link[quantity.key];
    return measured ? { ...quantity, measured } : [];
  });
  return (
    <>
      <div ref={box}>
        <Panel title="Link" heading={`${from} to ${to}`} tools={<Badge status={LINK_STATUS[state]} word={state} />}>
          {message && <p class="panel-text">{message}</p>}
          {quantities.length > 0 && (
            <Table columns={COLUMNS}>
              {quantities.map(({ title, measured, format }) => (
                <tr key={title}>
                  <td>{title}</td>
                  <td>{format(measured.latest)}</td>
                  <td>
                    <Time time={measured.time} age />
                  </td>
                  <td>{format(measured.forecast)}</td>
                  <td>{measured.error === null ? NO_VALUE : format(measured.error)}</td>
                  <td>{measured.naiveError === null ? NO_VALUE : format(measured.naiveError)}</td>
                  <td>{scoreOf(measured)}</td>
                </tr>
              ))}
            </Table>
          )}
          <p class="footnote">Route: {route.map((hop) => hop ?? "no answer").join(" → ") || "not traced"}</p>
          {!isOwn && <p class="footnote">Its history is in the dashboard of {from}, which measures it.</p>}
        </Panel>
      </div>
      {isOwn && quantities.length > 0 && (
        <>
          <div class="with-tools">
            <h2>Its history</h2>
            <PeriodChoice period={period} />
          </div>
          <ZoomTools span={span} />
          <div class="charts wide">
            {quantities.map(({ title, metric }) => (
              <ArchiveChart key={title} title={title} question={{ name: `${metric}{${to}}` }} span={span} />
            ))}
          </div>
        </>
      )}
    </>
  );
}

function scoreOf({ error, naiveError, scored }: Measured): string {
  if (error === null || !naiveError) return "not scored yet";
  const percent = Math.round(100 * (1 - error / naiveError));
  const verdict = percent === 0 ? "no better" : `${Math.abs(percent)}% ${percent > 0 ? "better" : "worse"}`;
  return `${verdict}, over ${plural(scored, "forecast")}`;
}

// Whether the registered sites really run MPI: now, and over a month.

import type { VNode } from "preact";
import { plural } from "../../../src/base/text.ts";
import type { RegistryView } from "../../../src/contracts/probe-registry.ts";
import type { ScheduledProbe } from "../../../src/contracts/probe-schedule.ts";
import { SearchField } from "../../components/fields.tsx";
import { Fetching, Listing, Notice, PageHead, Panel, Placeholder } from "../../components/panel.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { Time } from "../../components/time.tsx";
import { useCell } from "../../data/cell.ts";
import { failuresIn, type ProbedService, servicesIn, validResult } from "../../data/probes.ts";
import { matches } from "../../data/search.ts";
import { useCurrent } from "../../data/use-current.ts";
import { changeQuery, place } from "../../frame/location.ts";
import { Downtimes } from "./downtimes.tsx";
import { Failure } from "./failure.tsx";
import { Matrix } from "./matrix.tsx";
import { DayLegend, MonthTools, nameOfMonth, useAvailability } from "./month.tsx";

const REFRESH_MS = 15_000;

export function ProbesPage(): VNode {
  const { find = "" } = useCell(place).query;
  const schedule = useCurrent<ScheduledProbe[]>("/probes/schedule", [], REFRESH_MS);
  const registry = useCurrent<RegistryView>("/probes/registry", [], REFRESH_MS).body;
  const { body: report, error } = useAvailability();
  const services = servicesIn(schedule.body ?? []);
  const found = services.filter((service) => matches(find, ...wordsOf(service)));
  const failures = found.flatMap((service) => failuresIn(resultsOf(service)));
  const search = (
    <SearchField
      label="Search services"
      hint="Site, status or flavour"
      value={find}
      onInput={(text) => changeQuery({ find: text })}
    />
  );
  return (
    <>
      <Tabs of="Sites" />
      <PageHead title="MPI probes" about={aboutOf(services)}>
        <MonthTools report={report} detail={false} />
      </PageHead>
      {registry && <RegistryTrouble registry={registry} />}
      {error && <Notice tone="critical">Availability cannot be shown. {error}</Notice>}
      <Fetching of={schedule} />
      {schedule.body?.length === 0 && (
        <Placeholder>
          No MPI service is registered. Name some under <code>probes.services</code> or <code>probes.gocdb</code> in{" "}
          <code>drover.yaml</code>.
        </Placeholder>
      )}
      {services.length > 0 && (
        <Panel title="Services" tools={search}>
          <Matrix services={found} month={report ? nameOfMonth(report.month) : ""} figures={report?.sites ?? []} />
          <DayLegend />
        </Panel>
      )}
      {failures.length > 0 && (
        <Panel title="Not OK now">
          <Listing of={{ body: failures }} first={10}>
            {(failure) => {
              const { site, host, probe } = failure.last;
              return <Failure key={`${site} ${host} ${probe}`} failure={failure} />;
            }}
          </Listing>
        </Panel>
      )}
      <Downtimes downtimes={registry?.downtimes ?? []} />
    </>
  );
}

function RegistryTrouble({ registry: { gocdb, warnings } }: { registry: RegistryView }): VNode {
  return (
    <>
      {gocdb?.error && (
        <Notice tone="warning">
          GOCDB cannot be read: {gocdb.error}.{" "}
          {gocdb.readAt ? "In use is its answer of " : "Its services are not probed"}
          {gocdb.readAt && <Time time={gocdb.readAt} />}.
        </Notice>
      )}
      {warnings.length > 0 && (
        <details class="notice is-warning">
          <summary>{plural(warnings.length, "warning")} about the registry</summary>
          {warnings.map((warning) => (
            <p key={warning}>{warning}</p>
          ))}
        </details>
      )}
    </>
  );
}

function resultsOf({ probes }: ProbedService) {
  return probes.flatMap((entry) => validResult(entry) ?? []);
}

function wordsOf(service: ProbedService): string[] {
  const found = resultsOf(service).flatMap(({ status, flavours }) => [
    status,
    ...flavours.map(({ flavour }) => flavour),
  ]);
  return [service.site, service.host, ...found];
}

function aboutOf(services: readonly ProbedService[]): string {
  if (services.length === 0) return "Whether sites really run MPI";
  const critical = services.filter((service) => resultsOf(service).some(({ status }) => status === "CRITICAL"));
  return `${plural(services.length, "service")}, ${critical.length || "none"} critical`;
}

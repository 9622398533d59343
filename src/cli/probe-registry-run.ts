// `drover probe registry`.

import { InputError } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { oneLine } from "../base/text.ts";
import { probeRegistry, refreshRegistry } from "../client/probe-reports.ts";
import type { DowntimeView, RegistryView } from "../contracts/probe-registry.ts";
import { askHeadIfAny } from "./head-if-any.ts";
import { localTime } from "./node-text.ts";
import { type JsonOption, note, report, table } from "./output.ts";

interface RegistryFlags extends JsonOption {
  readonly refresh?: boolean;
  readonly gocdb?: readonly string[];
  readonly serviceType?: readonly string[];
}

export async function registry(flags: RegistryFlags, configFile: string | undefined): Promise<void> {
  const view = await findRegistry(flags, configFile);
  report(flags, view, () => [...serviceLines(view), ...downtimeLines(view.downtimes), ...gocdbLines(view)]);
  if (view.gocdb?.error) process.exitCode = 1;
  if (flags.json) return;
  if (view.services.some(({ unreachable }) => unreachable !== null)) {
    note("A site is reachable once it is under `sites:` with a url or batch. Until then its job probes are UNKNOWN.");
  }
  for (const warning of view.warnings) note(oneLine(`warning: ${warning}`, 1000));
  if (view.gocdb?.error) note(oneLine(`drover: GOCDB cannot be read: ${view.gocdb.error}`, 1000));
}

async function findRegistry(flags: RegistryFlags, configFile: string | undefined): Promise<RegistryView> {
  const { gocdb, serviceType, refresh } = flags;
  if (serviceType && !gocdb) throw new InputError("--service-type needs --gocdb");
  const home = droverHome();
  const fromHead = gocdb ? undefined : await askHeadIfAny(home, refresh ? refreshRegistry : probeRegistry);
  if (fromHead) return fromHead;
  const { readRegistryOnce } = await import("../roles/registry-once.ts");
  return await readRegistryOnce(home, configFile, gocdb && { sources: gocdb, serviceTypes: serviceType });
}

function serviceLines({ services, gocdb }: RegistryView): string[] {
  if (services.length === 0) {
    return [`No MPI service is registered.${gocdb ? "" : " Name some under probes.services or probes.gocdb."}`];
  }
  return table([
    ["SITE", "HOST", "FROM", "PUBLISHED IN", "JOBS", "NOW"],
    ...services.map(({ site, host, origin, publishedIn, unreachable, outage }) => [
      site,
      host ?? "-",
      origin,
      publishedIn ?? "-",
      unreachable === null ? "reachable" : "unreachable",
      outage ? `down until ${localTime(outage.end)}` : "in service",
    ]),
  ]);
}

function downtimeLines(downtimes: readonly DowntimeView[]): string[] {
  if (downtimes.length === 0) return [];
  const rows = downtimes.map(({ site, host, start, end, scheduled, outage, reason }) => [
    host ?? site ?? "",
    localTime(start),
    localTime(end),
    `${scheduled ? "scheduled" : "unscheduled"} ${outage ? "outage" : "risk"}`,
    reason,
  ]);
  return ["", ...table([["DOWNTIME OF", "START", "END", "KIND", "REASON"], ...rows])];
}

function gocdbLines({ gocdb }: RegistryView): string[] {
  if (!gocdb) return [];
  return ["", oneLine(`GOCDB: ${gocdb.source}, ${gocdb.readAt ? `read ${localTime(gocdb.readAt)}` : "not read yet"}`)];
}

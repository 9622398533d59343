// `drover site list`.

import { droverHome } from "../base/home.ts";
import { oneLine } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { listSites } from "../client/sites.ts";
import { describeFailure, isJobFailure } from "../contracts/probe-verdict.ts";
import { worstStatus } from "../contracts/probes.ts";
import type { SiteGlance } from "../contracts/site-model.ts";
import { LOGIN_NEEDED } from "../contracts/ssh-address.ts";
import { askHeadIfAny } from "./head-if-any.ts";
import { type JsonOption, note, report, table } from "./output.ts";

type Figures = Pick<SiteGlance, "slots" | "freeSlots" | "runningJobs" | "waitingJobs">;

const FIGURE_TITLES = ["CPUS", "FREE", "RUNNING", "WAITING"];

export async function list(flags: JsonOption & { queues?: boolean }, configFile: string | undefined): Promise<void> {
  const sites = await findSites(droverHome(), configFile);
  report(flags, sites, () => (flags.queues ? queueLines(sites) : siteLines(sites)));
  if (flags.json) return;
  for (const { name, error, warnings, probes = [] } of sites) {
    const remarks = [
      ...(error === null ? [] : [error]),
      ...warnings,
      ...probes.filter(isJobFailure).map(describeFailure),
    ];
    for (const remark of remarks) note(oneLine(`${name}: ${remark}`, 1000));
  }
}

async function findSites(home: string, configFile: string | undefined): Promise<SiteGlance[]> {
  const fromHead = await askHeadIfAny(home, listSites);
  if (fromHead) return fromHead;
  const { readSitesOnce } = await import("../roles/sites-once.ts");
  return await readSitesOnce(home, configFile);
}

function siteLines(sites: readonly SiteGlance[]): string[] {
  const ago = (time: string | null): string =>
    time === null
      ? "never"
      : `${formatDuration(Math.max(0, Math.round((Date.now() - Date.parse(time)) / 1000) * 1000))} ago`;
  const isAnyProbed = sites.some(({ probes }) => probes !== undefined);
  return table([
    ["SITE", "SOURCE", "DATA", "READ", "QUEUES", ...FIGURE_TITLES, "MPI", ...(isAnyProbed ? ["PROBES"] : [])],
    ...sites.map((site) => [
      site.name,
      site.source,
      dataOf(site),
      ago(site.readAt),
      String(site.queues.length || "-"),
      ...figureCells(site),
      site.mpi.join(",") || "-",
      ...(isAnyProbed ? [probesCell(site)] : []),
    ]),
  ]);
}

/** The worst status, and which probes gave it. */
function probesCell({ probes = [] }: SiteGlance): string {
  if (probes.length === 0) return "-";
  const worst = worstStatus(probes.map(({ status }) => status));
  const deciding = probes.filter(({ status }) => status === worst).map(({ probe }) => probe);
  return `${worst} (${[...new Set(deciding)].join(",")})`;
}

function queueLines(sites: readonly SiteGlance[]): string[] {
  const rows = sites.flatMap((site) => {
    const { name, queues } = site;
    if (queues.length === 0) return [[name, dataOf(site), "-"]];
    return queues.map((queue) => {
      const wall = queue.maxWallSeconds === null ? "-" : formatDuration(queue.maxWallSeconds * 1000);
      return [name, dataOf(site), queue.name, queue.status, ...figureCells(queue), wall, queue.id];
    });
  });
  return table([["SITE", "DATA", "QUEUE", "STATUS", ...FIGURE_TITLES, "MAX WALL", "ID"], ...rows]);
}

function dataOf({ freshness, loginNeeded }: SiteGlance): string {
  return loginNeeded ? LOGIN_NEEDED : freshness;
}

function figureCells({ slots, freeSlots, runningJobs, waitingJobs }: Figures): string[] {
  return [slots, freeSlots, runningJobs, waitingJobs].map((figure) => String(figure ?? "-"));
}

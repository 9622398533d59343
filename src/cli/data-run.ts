// What `drover data` does, and prints.

import { InputError } from "../base/errors.ts";
import { oneLine, plural } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import { sendInputs } from "../client/send-inputs.ts";
import { listData, removeData, stageData } from "../client/site-data.ts";
import { CACHED_FROM_BYTES, type DataListing, isCalled, SHORT_SUM } from "../contracts/site-data.ts";
import { findLargeFiles } from "../jobs/data/local-files.ts";
import { brokerFor } from "./job-broker.ts";
import { type JsonOption, note, report, table } from "./output.ts";
import { Progress } from "./progress.ts";

interface Flags extends JsonOption {
  readonly site?: string;
}

type ConfigFile = string | undefined;

export async function stage(paths: string[], flags: Flags & { site: string }, configFile: ConfigFile): Promise<void> {
  const { site } = flags;
  const session = brokerFor(configFile, { placesJobs: true });
  // Before gigabytes are read.
  requireAnswers(await session.call((broker) => listData(broker, site)));
  if (process.exitCode) return;
  const progress = new Progress();
  try {
    progress.show("reading the files");
    const { large, small } = await findLargeFiles(paths);
    const tooSmall = `a file under ${formatSize(CACHED_FROM_BYTES)} travels with its job`;
    if (large.length === 0) throw new InputError(`there is nothing to stage: ${tooSmall}`);
    const files = large.map(({ localPath: _, ...file }) => file);
    await session.call(async (broker) => {
      await sendInputs(broker, large, (bytes, total) => progress.showBytes("sending to the broker", bytes, total));
      await stageData(broker, { site, files }, (bytes, total) =>
        progress.showBytes(`sending to ${site}`, bytes, total),
      );
    });
    progress.clear();
    const size = formatSize(files.reduce((sum, { bytes }) => sum + bytes, 0));
    report(flags, { site, files }, () => [`Staged at ${oneLine(site)}: ${plural(files.length, "file")}, ${size}`]);
    if (small > 0) note(`${plural(small, "file")} left out: ${tooSmall}`);
  } finally {
    progress.clear();
  }
}

export async function list(flags: Flags, configFile: ConfigFile): Promise<void> {
  const sites = await brokerFor(configFile, { placesJobs: true }).call((broker) => listData(broker, flags.site));
  report(flags, sites, () => listLines(sites));
  requireAnswers(sites);
}

function listLines(sites: DataListing): string[] {
  const rows = sites.flatMap(({ site, holdings }) =>
    holdings.map(({ kind, name, bytes, time, sha256, job }) => {
      const origin = sha256?.slice(0, SHORT_SUM) ?? job ?? "-";
      return [site, kind, name, formatSize(bytes), `${time.slice(0, 16)}Z`, origin];
    }),
  );
  if (rows.length === 0) return ["No data is at the sites that answer."];
  const fill = sites.flatMap(({ site, holdings, cacheBytes }) => {
    const used = holdings.reduce((sum, { sha256, bytes }) => sum + (sha256 === null ? 0 : bytes), 0);
    return used > 0 ? `The cache at ${oneLine(site)} holds ${formatSize(used)} of ${formatSize(cacheBytes ?? 0)}.` : [];
  });
  const heading = ["SITE", "KIND", "NAME", "SIZE", "TIME", "SUM OR JOB"];
  return [...table([heading, ...rows]), ...(fill.length > 0 ? ["", ...fill] : [])];
}

export async function remove(names: string[], flags: Flags, configFile: ConfigFile): Promise<void> {
  const session = brokerFor(configFile, { placesJobs: true });
  const sites = await session.call((broker) => removeData(broker, { site: flags.site, names }));
  const lines = sites.flatMap(({ site, removed }) =>
    removed.map(({ name, bytes }) => oneLine(`Removed ${name} at ${site}, ${formatSize(bytes)}`)),
  );
  if (flags.json || lines.length > 0) report(flags, sites, () => lines);
  const found = sites.flatMap(({ removed, inUse }) => [...removed, ...inUse]);
  const unknown = names.filter((name) => !found.some((holding) => isCalled(holding, name)));
  complain([
    ...sites.flatMap(({ site, inUse }) => inUse.map(({ name }) => `${name} stays at ${site}: a job there needs it`)),
    ...unknown.map((name) => `nothing is called ${name}; \`drover data list\` has the names`),
  ]);
  requireAnswers(sites);
}

function requireAnswers(sites: readonly { readonly site: string; readonly error: string | null }[]): void {
  complain(sites.flatMap(({ site, error }) => (error === null ? [] : `${site}: ${error}`)));
}

function complain(faults: readonly string[]): void {
  if (faults.length === 0) return;
  note(...faults.map((fault) => `drover: ${oneLine(fault, 1000)}`));
  process.exitCode = 1;
}

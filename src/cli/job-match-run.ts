// What `drover job match` does, and prints.

import { InputError } from "../base/errors.ts";
import { didYouMean, oneLine, plural } from "../base/text.ts";
import { formatDuration, formatSize } from "../base/units.ts";
import type { MatchAnswer, Prospect } from "../contracts/broker.ts";
import type { JobSpec, SandboxFile } from "../contracts/job-spec.ts";
import { type DescribedJob, type Dialect, type JobFile, readJobFile } from "../jobs/jdl/job-file.ts";
import { skipOptimising } from "./engine.ts";
import { setLines } from "./job-match-sets.ts";
import { atOnceLines } from "./job-match-ways.ts";
import { type JsonOption, note, report, table } from "./output.ts";

export interface MatchOptions extends JsonOption {
  readonly ads?: string;
  readonly job?: string;
  readonly all?: boolean;
  readonly span?: boolean;
  readonly dialect?: Dialect;
}

type Rejected = MatchAnswer["rejected"];

interface Gathered {
  readonly spec: JobSpec;
  readonly inputs: SandboxFile[];
  readonly warnings: string[];
}

const MAX_SHOWN = 20;

export async function runJobMatch(path: string, options: MatchOptions, configFile: string | undefined): Promise<void> {
  const file = readJobFile(path, { dialect: options.dialect, span: options.span });
  const job = chosenJob(path, file, options.job);
  const { spec } = job;
  const answer =
    options.ads === undefined ? await askBroker(file, job, configFile) : await matchFile(spec, options.ads);
  const isOneOfMany = file.jobs.length > 1 && options.job === undefined;
  const choice = `this is for ${oneLine(spec.name)}, the first of ${file.jobs.length} jobs; --job chooses another`;
  const warnings = [...file.obstacles, ...file.warnings, ...(isOneOfMany ? [choice] : []), ...answer.warnings];
  const limit = options.all ? Number.POSITIVE_INFINITY : MAX_SHOWN;
  report(options, { ...answer, warnings }, () => [
    ...(answer.sets ? [...setLines(answer.sets, limit), "", "For the whole job at one site:"] : []),
    ...lines(answer, limit),
    ...atOnceLines(answer),
  ]);
  if (!options.json && warnings.length > 0) note(...warnings.map((warning) => oneLine(warning, 2000)));
}

function chosenJob(path: string, { jobs }: JobFile, name: string | undefined): DescribedJob {
  const job = jobs.find(({ spec }) => name === undefined || spec.name.toLowerCase() === name.toLowerCase());
  if (job) return job;
  const names = jobs.map(({ spec }) => spec.name);
  const hint = didYouMean(name ?? "", names) || "; `drover job check` lists them";
  throw new InputError(`${oneLine(path)} has no job called ${oneLine(name ?? "", 100)}${hint}`);
}

async function askBroker(file: JobFile, job: DescribedJob, configFile: string | undefined): Promise<MatchAnswer> {
  const [{ matchJob }, { brokerFor }] = await Promise.all([import("../client/broker.ts"), import("./job-broker.ts")]);
  const { spec, inputs, warnings } = await gathered(file, job);
  const session = brokerFor(configFile, { placesJobs: true });
  const answer = await session.call((broker) => matchJob(broker, { ...spec, inputs }));
  return { ...answer, warnings: [...warnings, ...answer.warnings] };
}

/** A job can be matched before its inputs are made. */
async function gathered(file: JobFile, job: DescribedJob): Promise<Gathered> {
  const { gatherInputs } = await import("../jobs/jdl/gather-inputs.ts");
  try {
    const [found] = await gatherInputs({ ...file, jobs: [job], obstacles: [] });
    return {
      spec: found?.spec ?? job.spec,
      inputs: (found?.inputs ?? []).map(({ localPath: _, ...input }) => input),
      warnings: [],
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { spec: job.spec, inputs: [], warnings: [`the time to move its inputs is not counted: ${error.message}`] };
  }
}

const RATES = { link: "measured link", transfers: "as before", assumed: "assumed" } as const;

function prospectCells({ startSeconds, startFrom, missingBytes, transferSeconds, rateFrom }: Prospect): string[] {
  const wait = startSeconds ? `in ${formatDuration(startSeconds * 1000)}` : "now";
  const time = transferSeconds === 0 ? "under 1s" : formatDuration(transferSeconds * 1000);
  return [
    startSeconds === null ? "-" : `${wait} (${startFrom})`,
    rateFrom === null ? "-" : `${formatSize(missingBytes)}, ${time} (${RATES[rateFrom]})`,
  ];
}

async function matchFile(spec: JobSpec, path: string): Promise<MatchAnswer> {
  const { matchOffer, readAdsFile } = await import("../jobs/matching/ads-file.ts");
  const offer = readAdsFile(path);
  await skipOptimising();
  return matchOffer(spec, offer);
}

function lines({ matches, rejected }: MatchAnswer, limit: number): string[] {
  const rows = matches.slice(0, limit).map(({ rank, site, queue, subCluster, id, prospect }) => {
    const figure = rank === null ? "-" : String(Number(rank.toPrecision(10)));
    return [figure, site || "-", queue, subCluster ?? "-", ...(prospect ? prospectCells(prospect) : []), id];
  });
  const expected = matches[0]?.prospect ? ["START", "TO MOVE"] : [];
  const ranked =
    matches.length === 0
      ? ["No queue matches."]
      : [
          ...table([["RANK", "SITE", "QUEUE", "SUB-CLUSTER", ...expected, "ID"], ...rows]),
          ...more(matches.length, limit),
        ];
  if (rejected.length === 0) return ranked;
  return [
    ...ranked,
    "",
    "Rejected:",
    ...rejectionLines(rejected, limit),
    ...more(rejected.length, limit),
    ...tally(rejected, limit),
  ];
}

function more(count: number, limit: number): string[] {
  return count > limit ? [`and ${count - limit} more; --all lists them`] : [];
}

/** The nearest misses first. */
function rejectionLines(rejected: Rejected, limit: number): string[] {
  const nearest = rejected.toSorted((a, b) => a.failed.length - b.failed.length).slice(0, limit);
  return nearest.flatMap(({ site, queue, subCluster, failed }) => [
    oneLine([site, queue, subCluster].filter(Boolean).join(" / ")),
    ...failed.map(({ clause, because }) => `  needs ${oneLine(clause)}, but ${oneLine(because, 2000)}`),
  ]);
}

/** Where not all are listed: how many queues each clause turns away. */
function tally(rejected: Rejected, limit: number): string[] {
  if (rejected.length <= limit) return [];
  const counts = new Map<string, number>();
  for (const { clause } of rejected.flatMap(({ failed }) => failed)) counts.set(clause, (counts.get(clause) ?? 0) + 1);
  const rows = [...counts].sort(([, a], [, b]) => b - a).map(([clause, count]) => [plural(count, "queue"), clause]);
  return ["", ...table([["FAILING", "NEED"], ...rows])];
}

// Matching one job against 10,000 ads, beside HTCondor's libclassad. The workload and the peer's program are in
// ../shared/bench/classad. HTCONDOR_DIR names a prefix that holds HTCondor's headers and libraries.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { systemClock } from "../src/base/clock.ts";
import { packagePath } from "../src/base/package.ts";
import type { MatchAnswer } from "../src/contracts/broker.ts";
import type { JobSpec } from "../src/contracts/job-spec.ts";
import { readJobFile } from "../src/jobs/jdl/job-file.ts";
import { readAdsFile } from "../src/jobs/matching/ads-file.ts";
import { timed } from "../src/jobs/matching/answer.ts";
import { JobMatch } from "../src/jobs/matching/job-match.ts";
import { type Benchmark, type Figure, median, sum } from "./support/benchmark.ts";
import { drover, outputOf, runToEnd } from "./support/processes.ts";

const WORKLOAD = packagePath("..", "shared", "bench", "classad");
const ADS = 10_000;
const TARGET = 0.2;
const COMMAND_RUNS = 5;

/** Matches, the sum of their ranks, and the best one's line and rank: as libclassad 25.7.2 gives them. */
const CHECKSUMS = {
  "one-way": "1351 -16143578.016 1338 14999.580",
  symmetric: "1207 -14386939.650 9381 13468.644",
} as const;
type Mode = keyof typeof CHECKSUMS;

function verify(who: string, mode: Mode, checksum: string): void {
  if (checksum !== CHECKSUMS[mode]) throw new Error(`${who}, ${mode}: got ${checksum}, not ${CHECKSUMS[mode]}`);
}

/** Each id has its ad's number. */
function checksumOf(matches: readonly { readonly id: string; readonly rank: number | null }[]): string {
  const ranks = matches.map(({ rank }) => rank ?? Number.NaN);
  const best = Math.max(...ranks);
  const number = /^ce(\d+)/.exec(matches[ranks.indexOf(best)]?.id ?? "")?.[1];
  return `${matches.length} ${sum(ranks).toFixed(3)} ${number} ${best.toFixed(3)}`;
}

/** Drover always matches both ways, so for one way the ads lose their own Requirements and access rules. */
function adsFile(dir: string, mode: Mode): string {
  const both = join(dir, "machines.ads");
  if (mode === "symmetric") return both;
  const path = join(dir, "one-way.ads");
  writeFileSync(
    path,
    readFileSync(both, "utf8").replace(/; (Requirements|GlueCEAccessControlBaseRule) =/g, "; No$1 ="),
  );
  return path;
}

/** Each round starts from the job's description, and keeps no answer of the one before. */
function inBroker(spec: JobSpec, path: string, mode: Mode, rounds: number): number {
  const offer = readAdsFile(path);
  const times = Array.from({ length: rounds }, () => {
    const { result, cpuMs } = timed(() => new JobMatch(spec, systemClock).matches(offer));
    verify("Drover", mode, checksumOf(result.map(({ candidate, rank }) => ({ id: candidate.id, rank }))));
    return cpuMs;
  });
  return (median(times) * 1e6) / ADS;
}

async function inCommand(dir: string, job: string): Promise<number> {
  const times: number[] = [];
  while (times.length < COMMAND_RUNS) {
    const output = await outputOf(drover(dir, "job", "match", job, "--ads", adsFile(dir, "symmetric"), "--json"));
    const answer: MatchAnswer = JSON.parse(output);
    verify("drover job match", "symmetric", checksumOf(answer.matches));
    times.push(answer.cpuMs);
  }
  return (median(times) * 1e6) / ADS;
}

function inLibclassad(dir: string, prefix: string, rounds: number): Map<string, number> {
  const program = join(dir, "match");
  const library = [`-L${prefix}/lib`, "-lclassad", `-Wl,-rpath,${prefix}/lib`, "-Wl,--allow-shlib-undefined"];
  runToEnd({
    argv: ["g++", "-O2", "-std=c++20", `-I${prefix}/include`, join(WORKLOAD, "match.cpp"), "-o", program, ...library],
  });
  const lines = runToEnd({ argv: [program, dir, String(rounds)] })
    .trim()
    .split("\n");
  const results = lines.map((line) => JSON.parse(line)).filter(({ mode }) => mode in CHECKSUMS);
  for (const { mode, matches, rank_sum, best_index, best_rank } of results) {
    verify("libclassad", mode, `${matches} ${rank_sum.toFixed(3)} ${best_index} ${best_rank.toFixed(3)}`);
  }
  return new Map(results.map(({ mode, median_ns_per_ad }) => [mode, median_ns_per_ad]));
}

export const classad: Benchmark = {
  name: "classad",
  rounds: 21,
  describe: (rounds) => `CPU for each of ${ADS} ads that a job is matched against, median of ${rounds} rounds`,
  needs: () => [existsSync(WORKLOAD) ? undefined : "../shared/bench/classad is absent"],
  async measure({ dir, rounds }) {
    runToEnd({ argv: [process.execPath, join(WORKLOAD, "generate.mjs"), dir] });
    const job = join(dir, "job.ad");
    const spec = readJobFile(job).jobs[0]?.spec;
    if (spec === undefined) throw new Error(`${job} holds no job`);
    const prefix = process.env.HTCONDOR_DIR;
    const peer = prefix ? inLibclassad(dir, resolve(prefix), rounds) : undefined;
    const beside = (label: string, own: number, mode: Mode, atMost?: number): Figure[] => {
      const theirs = peer?.get(mode);
      return [
        { label: `${label}: Drover`, value: own, unit: "ns" },
        { label: `${label}: libclassad from HTCONDOR_DIR`, value: theirs, unit: "ns" },
        { label: `${label}: Drover / libclassad`, value: theirs && own / theirs, unit: "x", atMost },
      ];
    };
    const modes = ["one-way", "symmetric"] as const;
    return [
      ...modes.flatMap((mode) => beside(mode, inBroker(spec, adsFile(dir, mode), mode, rounds), mode, TARGET)),
      ...beside("`job match --ads`, once in a new process", await inCommand(dir, job), "symmetric", TARGET),
    ];
  },
};

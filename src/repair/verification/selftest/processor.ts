// The tests of CPUs and of memory. Each figure is the best of several rounds, since noise only ever slows a round.

import { plural } from "../../../base/text.ts";
import { formatSize } from "../../../base/units.ts";
import type { Measurement } from "../../../contracts/selftest.ts";
import type { Crew } from "./crew.ts";
import type { Round } from "./kernels.ts";

type Threads = Pick<Crew, "all" | "names">;
type Findings = Omit<Measurement, "name">;

const HASH_OF_PRODUCT = 2_079_471_440;
const ROUNDS = 10;
const WARM_UP_ROUNDS = 2;
const MOST_ROUNDS = 40;
const TOLERATED_WAIT = 0.1;
const GIGA = 1e9;

export async function testCpus(threads: Threads, durationMs: number): Promise<Findings> {
  const rounds = await inRounds(durationMs, (ms) => threads.all("compute", { ms, expected: HASH_OF_PRODUCT }));
  const bestOfEach = threads.names.map((_, thread) => Math.max(...rounds.map((round) => round[thread]?.rate ?? 0)));
  const figures = [
    { name: "speed", value: bestTotal(rounds) / GIGA, unit: "Gflop/s" },
    { name: "slowest_core", value: Math.min(...bestOfEach) / GIGA, unit: "Gflop/s" },
  ];
  return {
    setup: "",
    figures,
    problem: wrongResults(threads, rounds, "wrong product"),
    disturbed: disturbance(rounds),
  };
}

export async function testMemory(threads: Threads, durationMs: number, bytes: number): Promise<Findings> {
  await threads.all("allocate", { bytes: bytes / threads.names.length });
  const rounds = await inRounds(durationMs, (ms) => threads.all("stream", { ms }));
  const figures = [{ name: "bandwidth", value: bestTotal(rounds) / GIGA, unit: "GB/s" }];
  const problem = wrongResults(threads, [await threads.all("inspect", null)], "wrong number");
  return { setup: formatSize(bytes), figures, problem, disturbed: disturbance(rounds) };
}

/** Goes on for longer while other work is in the way. */
async function inRounds(durationMs: number, round: (ms: number) => Promise<Round[]>): Promise<Round[][]> {
  const rounds: Round[][] = [];
  for (let count = -WARM_UP_ROUNDS; count < MOST_ROUNDS; count++) {
    if (count >= ROUNDS && disturbance(rounds) === undefined) break;
    const results = await round(durationMs / ROUNDS);
    // A wrong result counts while warming up too.
    rounds.push(count < 0 ? results.map(({ wrong }) => ({ rate: 0, wrong, waited: 1 })) : results);
  }
  return rounds;
}

/** The percentage that other work took even at best: of all CPUs in one round, or of one CPU in every round. */
function disturbance(rounds: readonly Round[][]): number | undefined {
  const waits = rounds.map((round) => round.map(({ waited = 0 }) => waited));
  const ofAll = Math.min(...waits.map((round) => round.reduce((sum, wait) => sum + wait, 0) / round.length));
  const ofEach = (waits[0] ?? []).map((_, thread) => Math.min(...waits.map((round) => round[thread] ?? 0)));
  const worst = Math.max(ofAll, ...ofEach);
  return worst > TOLERATED_WAIT ? Math.round(100 * worst) : undefined;
}

function bestTotal(rounds: readonly Round[][]): number {
  return Math.max(...rounds.map((round) => round.reduce((sum, { rate }) => sum + rate, 0)));
}

function wrongResults({ names }: Threads, rounds: readonly Round[][], noun: string): string | undefined {
  const wrong = rounds.flat().reduce((sum, round) => sum + round.wrong, 0);
  if (wrong === 0) return undefined;
  const culprits = names.filter((_, thread) => rounds.some((round) => round[thread]?.wrong));
  const more = culprits.length > 4 ? ` and ${culprits.length - 4} more` : "";
  return `${plural(wrong, noun)} on ${culprits.slice(0, 4).join(", ")}${more} (limit 0)`;
}

// One sweep: reads who is idle, plans a round, runs it, and so on until nothing more can be learnt.

import { DroverError, InputError } from "../../base/errors.ts";
import { compressHostlist, sortedByNodeName } from "../../base/hostlist.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import { inGroups } from "../../batch/commands.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import type { Speed, SweepResult, SweptNode } from "../../contracts/probe-sweep.ts";
import { Evidence } from "./evidence.ts";
import { formGroups, type PlacedGroup, usablePartitions, whyNotIdle } from "./groups.ts";
import type { Pair, PairTest } from "./pair-test.ts";
import { planRound } from "./plan-round.ts";
import { type PairBatch, runPairs } from "./run-pairs.ts";
import type { SweepSettings } from "./settings.ts";
import { type Findings, summarise } from "./summary.ts";
import { badLinks, judgeNodes } from "./verdicts.ts";

export interface SweepOrder {
  /** Default: all. */
  readonly nodes?: ReadonlySet<string>;
  readonly flavour?: MpiFlavour;
  readonly settings: SweepSettings;
  /** The nodes are in this one. */
  readonly reservation?: string;
  /** The tests get the caller's whole environment, with the modules that it has loaded. */
  readonly keepsEnvironment?: boolean;
  readonly formerlyBad?: ReadonlySet<string>;
  readonly formerUsual?: Speed;
  /** Differs from sweep to sweep. */
  readonly turn: number;
  readonly signal: AbortSignal;
  onProgress?(message: string): void;
}

export interface SweepMeans extends Pick<BatchSystem, "nodes" | "partitions"> {
  runPairs(batch: PairBatch): Promise<PairTest[]>;
}

type Listing = ReadonlyMap<string, BatchNode>;

interface Course {
  readonly group: PlacedGroup;
  readonly tests: PairTest[];
}

export function sweepMeans(batch: BatchSystem): SweepMeans {
  const borrow = batch.borrow?.bind(batch);
  if (!borrow) throw new DroverError(`a sweep needs Slurm, and the batch system here is ${batch.name}`);
  return {
    nodes: () => batch.nodes(),
    partitions: () => batch.partitions(),
    runPairs: (pairs) => runPairs(borrow, pairs),
  };
}

export async function sweep(means: SweepMeans, order: SweepOrder): Promise<SweepResult> {
  return summarise(await examine(means, order));
}

/** Rejects if it is stopped, or the batch system cannot be read. */
export async function examine(means: SweepMeans, order: SweepOrder): Promise<Findings> {
  const { settings, signal, formerlyBad, formerUsual } = order;
  const isReserved = order.reservation !== undefined;
  let listing = await readListing(means);
  const chosen = chooseNodes(listing, order.nodes);
  const partitions = usablePartitions(await means.partitions(), settings.partitions);
  // Those that are busy now are left out even if they fall idle, or a large site's sweep would always take every round.
  const idleAtFirst = chosen.filter((node) => whyNotIdle(node, isReserved) === undefined);
  const courses = formGroups(idleAtFirst, partitions, order.turn).map(
    (group): Course => ({ group: { ...group, formerlyBad, formerUsual }, tests: [] }),
  );

  let rounds = 0;
  for (; ; rounds++) {
    signal.throwIfAborted();
    const idle = new Set([...listing.values()].flatMap((node) => (whyNotIdle(node, isReserved) ? [] : node.name)));
    const plans = courses.map((course) => {
      return { course, pairs: planRound(new Evidence(course.group, course.tests, settings), idle, rounds) };
    });
    const count = plans.reduce((sum, { pairs }) => sum + pairs.length, 0);
    if (count === 0) break;
    order.onProgress?.(`round ${rounds + 1}: ${plural(count, "pair")}`);
    for (const { course, pairs } of plans) await runRound(means, order, course, pairs, listing);
    listing = await readListing(means);
  }

  const evidence = courses.map(({ group, tests }) => new Evidence(group, tests, settings));
  const judged = new Map(evidence.flatMap(judgeNodes).map((node) => [node.node, node]));
  const leftOut = (node: BatchNode): SweptNode => {
    const message = whyNotIdle(node, isReserved) ?? "it is in no partition that is up and takes the sweep's jobs";
    return { node: node.name, verdict: "untested", message };
  };
  const outcomes = courses.flatMap(({ tests }) => tests.map(({ outcome }) => outcome));
  const ran = outcomes.filter((outcome) => outcome.kind !== "not-run");
  return {
    flavour: order.flavour ?? ran.find(({ flavour }) => flavour !== undefined)?.flavour,
    rounds,
    tests: ran.length,
    nodes: chosen.map((node) => judged.get(node.name) ?? leftOut(node)),
    links: evidence.flatMap(badLinks),
  };
}

async function runRound(
  means: SweepMeans,
  { settings, flavour, reservation, keepsEnvironment, signal }: SweepOrder,
  { group: { partition }, tests }: Course,
  pairs: readonly Pair[],
  listing: Listing,
): Promise<void> {
  const mostNodes = Math.min(settings.at_once, partition.maxNodesPerJob ?? Infinity);
  for (const some of inGroups(pairs, Math.floor(mostNodes / 2))) {
    const batch = { pairs: some, listing, partition, flavour, settings, reservation, keepsEnvironment, signal };
    tests.push(...(await means.runPairs(batch)));
    signal.throwIfAborted();
  }
}

async function readListing(means: SweepMeans): Promise<Listing> {
  return new Map((await means.nodes()).map((node) => [node.name, node]));
}

export function chooseNodes(listing: Listing, names: ReadonlySet<string> | undefined): BatchNode[] {
  const unknown = [...(names ?? [])].filter((name) => !listing.has(name));
  if (unknown.length > 0) {
    throw new InputError(`the batch system has no node called ${oneLine(compressHostlist(unknown), 200)}`);
  }
  const chosen = [...listing.values()].filter(({ name }) => names?.has(name) ?? true);
  return sortedByNodeName(chosen, ({ name }) => name);
}

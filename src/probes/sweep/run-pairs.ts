// Runs many pairs side by side in one allocation, and leaves nothing on their nodes.

import { randomBytes } from "node:crypto";
import { messageOf } from "../../base/errors.ts";
import { withoutDomain } from "../../base/hostlist.ts";
import { packagePath } from "../../base/package.ts";
import { oneLine } from "../../base/text.ts";
import type { BorrowedNodes, Borrowing } from "../../batch/batch-system.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import { pairCommand, readPairOutput } from "./pair-job.ts";
import { type Pair, type PairOutcome, type PairTest, ROLES } from "./pair-test.ts";
import type { SweepSettings } from "./settings.ts";

/** For a step to begin, and for a launcher to give up after its timeout. */
const STEP_MARGIN_MS = 45_000;
const CLEAN_UP_MS = 15_000;

export interface PairBatch extends Pick<Borrowing, "partition" | "reservation" | "keepsEnvironment" | "signal"> {
  readonly pairs: readonly Pair[];
  readonly listing: ReadonlyMap<string, BatchNode>;
  readonly flavour: MpiFlavour | undefined;
  readonly settings: SweepSettings;
}

type Borrow = (request: Borrowing) => Promise<BorrowedNodes>;

/** Never rejects. */
export async function runPairs(borrow: Borrow, batch: PairBatch): Promise<PairTest[]> {
  const { pairs, listing, partition, reservation, keepsEnvironment, signal, settings } = batch;
  const wanted = new Set(pairs.flatMap(({ first, second }) => [first, second]));
  const others = [...listing.values()].filter((node) => node.partitions.includes(partition.name));
  let borrowed: BorrowedNodes;
  try {
    borrowed = await borrow({
      ...{ partition, reservation, keepsEnvironment, signal },
      nodes: [...wanted],
      others: others.map(({ name }) => name).filter((name) => !wanted.has(name)),
      options: settings.options,
      forMs: settings.timeout + STEP_MARGIN_MS + CLEAN_UP_MS,
    });
  } catch (error) {
    return pairs.map((pair) => ({ ...pair, outcome: { kind: "not-run", cause: oneLine(messageOf(error)) } }));
  }
  try {
    return await runOn(borrowed, batch);
  } finally {
    await borrowed.release();
  }
}

async function runOn(borrowed: BorrowedNodes, batch: PairBatch): Promise<PairTest[]> {
  const { pairs, listing, flavour, settings } = batch;
  const prefix = `/tmp/drover-sweep-${randomBytes(6).toString("hex")}-`;
  const drover = settings.command ?? [process.execPath, packagePath("dist/drover.js")];
  const hostOf = (node: string): string => withoutDomain(listing.get(node)?.hostname ?? node);
  const hosts = new Set([...borrowed.nodes].map(hostOf));

  const test = async (pair: Pair, index: number): Promise<PairOutcome> => {
    const nodes = ROLES.map((role) => pair[role]);
    if (!nodes.every((node) => borrowed.nodes.has(node))) {
      return { kind: "not-run", cause: "a node of its pair was no longer free" };
    }
    const argv = pairCommand({ folder: prefix + index, flavour, timeoutMs: settings.timeout, drover });
    const ended = await borrowed.runOnFirst(nodes, argv, settings.timeout + STEP_MARGIN_MS);
    return readPairOutput(ended, settings.timeout, (host) => hosts.has(host) && !nodes.map(hostOf).includes(host));
  };
  const tests = await Promise.all(pairs.map(async (pair, index) => ({ ...pair, outcome: await test(pair, index) })));
  // What is left is on the second nodes, as when a launcher was killed.
  await borrowed.runOnEach(["/bin/sh", "-c", 'rm -rf "$0"*', prefix], CLEAN_UP_MS);
  if (tests.every(({ outcome }) => outcome.kind !== "failed") || (await borrowed.isHeld())) return tests;
  const cutShort: PairOutcome = { kind: "not-run", cause: "the batch system ended the sweep's job" };
  return tests.map((each) => (each.outcome.kind === "failed" ? { ...each, outcome: cutShort } : each));
}

// Tests one node again, which its repair has put into service inside a reservation. A job cannot span that and free
// nodes, so the node and a few idle ones near it get a second reservation for the time.

import { type Clock, sleep } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { compareNodeNames } from "../../base/hostlist.ts";
import type { Log } from "../../base/log.ts";
import type { Reservations } from "../../batch/batch-system.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { Condition } from "./conditions.ts";
import { likenessOf, usablePartitions, whyNotIdle } from "./groups.ts";
import { MOST_ROUNDS } from "./plan-round.ts";
import type { SweepSettings } from "./settings.ts";
import type { Findings } from "./summary.ts";
import { examine, type SweepMeans } from "./sweep.ts";

const PREFIX = "drover-sweep-";
const PARTNERS = 3;
const ROUND_MARGIN_MS = 60_000;
// A node that was just resumed is not heard until it has answered a ping.
const READY_WITHIN_MS = 120_000;
const POLL_MS = 1000;

export interface RetestMeans {
  readonly means: SweepMeans;
  readonly reservations: Pick<Reservations, "list" | "create" | "remove">;
  readonly settings: SweepSettings;
  readonly clock: Clock;
  readonly log: Log;
  isSuspect(node: string): boolean;
}

/** The findings hold this node alone. Rejects if it cannot be tested now. */
export async function retest(
  using: RetestMeans,
  node: string,
  condition: Condition,
  signal: AbortSignal,
): Promise<Findings> {
  const { means, reservations, settings, clock } = using;
  const nodes = [node, ...(await findPartners(using, node, signal))];
  const reservation = PREFIX + node;
  const startsAt = clock.now();
  const endsAt = startsAt + MOST_ROUNDS * (settings.timeout + ROUND_MARGIN_MS);
  try {
    await reservations.create(reservation, nodes, { startsAt, endsAt });
    const former = { flavour: condition.flavour, formerlyBad: new Set([node]), formerUsual: condition.usual };
    const found = await examine(means, { nodes: new Set(nodes), ...former, settings, reservation, turn: 0, signal });
    return { ...found, nodes: found.nodes.filter((each) => each.node === node), links: [] };
  } finally {
    await release(using, reservation);
  }
}

/** Those of a head that was killed. They also end by themselves. */
export async function releaseLeftReservations(using: Pick<RetestMeans, "reservations" | "log">): Promise<void> {
  const left = await using.reservations.list().catch(() => []);
  for (const { name } of left) if (name.startsWith(PREFIX)) await release(using, name);
}

async function release({ reservations, log }: Pick<RetestMeans, "reservations" | "log">, name: string): Promise<void> {
  await reservations.remove(name).catch((error: unknown) => {
    log.warn(`the reservation ${name} is left to end by itself: ${messageOf(error)}`);
  });
}

async function findPartners(using: RetestMeans, name: string, signal: AbortSignal): Promise<string[]> {
  const { means, settings, isSuspect } = using;
  const { node, listing } = await awaitReady(using, name, signal);
  const partitions = usablePartitions(await means.partitions(), settings.partitions);
  const partitionOf = (each: BatchNode) => partitions.find((partition) => each.partitions.includes(partition.name));
  const isFree = (other: BatchNode): boolean =>
    whyNotIdle(other) === undefined && !isSuspect(other.name) && (settings.nodes?.has(other.name) ?? true);
  const inOrder = listing
    .filter((other) => other === node || (isFree(other) && partitionOf(other) === partitionOf(node)))
    .sort((a, b) => compareNodeNames(a.name, b.name));
  // Its speed can only be compared with that of like nodes.
  const alike = inOrder.filter((other) => likenessOf(other) === likenessOf(node));
  const pool = alike.length > 1 ? alike : inOrder;
  if (pool.length < 2) throw new DroverError("no other node is idle to test it with");
  const from = Math.max(0, Math.min(pool.indexOf(node) - 1, pool.length - PARTNERS - 1));
  return pool.slice(from, from + PARTNERS + 1).flatMap((other) => (other === node ? [] : other.name));
}

async function awaitReady({ means, clock }: RetestMeans, name: string, signal: AbortSignal) {
  const giveUpAt = clock.monotonic() + READY_WITHIN_MS;
  for (;;) {
    signal.throwIfAborted();
    const listing = await means.nodes();
    const node = listing.find((each) => each.name === name);
    if (!node) throw new DroverError("the batch system no longer lists it");
    const obstacle = whyNotIdle(node, true);
    if (obstacle === undefined) return { node, listing };
    if (clock.monotonic() >= giveUpAt) throw new DroverError(obstacle);
    await sleep(clock, POLL_MS);
  }
}

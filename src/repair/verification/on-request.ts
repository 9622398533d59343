// Verification jobs that an operator asks for. They never run beside a user's job, and never drain or resume a node.

import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { VerificationAnswer } from "../../contracts/verification.ts";
import type { Repairs } from "../repairs.ts";
import { Records } from "./records.ts";
import type { Attempt, Verifier, VerifierOptions } from "./verifier.ts";

interface Options extends Pick<VerifierOptions, "store" | "events" | "clock" | "batch"> {
  readonly verifier: Verifier;
  readonly repairs: Pick<Repairs, "readNodes" | "planOf">;
  readonly log: Log;
}

const RESERVATION_PREFIX = "drover-selftest-";
const RESERVATION_MARGIN_MS = 600_000;
const MOST_AT_ONCE = 32;
/** In the others Drover is at work on the node. */
const PHASES_AT_REST: readonly string[] = [
  "none",
  "waiting",
  "probation",
  "drained",
  "held",
  "overridden",
  "taken-over",
];

export class RequestedRuns {
  private readonly stopping = new AbortController();
  private readonly underWay = new Set<string>();
  private readonly queue: Attempt[] = [];
  private readonly lanes = new Set<Promise<void>>();
  private reconciled: Promise<void> = Promise.resolve();

  constructor(private readonly options: Options) {}

  /** Clears away what an earlier head left. Should that fail, the reservations still end by themselves. */
  async recover(): Promise<void> {
    const { store, clock } = this.options;
    await new Records(store).abortUnfinished(clock.now());
    this.reconciled = this.releaseAll();
  }

  /** Answers at once. */
  async start(nodes: readonly string[], actor: string): Promise<VerificationAnswer[]> {
    const { events, clock, repairs } = this.options;
    const listing = await repairs.readNodes();
    const answers: VerificationAnswer[] = [];
    const accepted: string[] = [];
    for (const node of nodes) {
      const refusal = this.underWay.has(node) ? "it is being tested already" : this.whyNot(node, listing);
      if (refusal === undefined) accepted.push(node);
      else answers.push({ node, ok: false, message: `not tested: ${refusal}` });
    }
    for (const node of accepted) this.underWay.add(node);

    const attempts: Attempt[] = [];
    const asked = accepted.map((node) => byOperator("test", node, actor, "asked for its verification jobs"));
    try {
      await events.commit(asked, async (transaction) => {
        for (const node of accepted) {
          const id = await new Records(transaction).begin(node, actor, clock.now());
          attempts.push({ id, node, actor, reservation: undefined, signal: this.stopping.signal });
        }
      });
    } catch (error) {
      for (const node of accepted) this.underWay.delete(node);
      throw error;
    }
    for (const attempt of attempts) this.enqueue(attempt);
    return [...attempts.map(({ id, node }) => ({ node, ok: true, message: "begun", run: id })), ...answers];
  }

  async reset(nodes: readonly string[], actor: string): Promise<VerificationAnswer[]> {
    const asked = nodes.map((node) => byOperator("test-reset", node, actor, "had its past figures forgotten"));
    await this.options.events.commit(asked, async (transaction) => {
      for (const node of nodes) await new Records(transaction).reset(node);
    });
    return nodes.map((node) => ({ node, ok: true, message: "its past is forgotten; its next pass starts a new one" }));
  }

  async close(): Promise<void> {
    this.queue.length = 0;
    this.stopping.abort();
    await Promise.all([this.reconciled, ...this.lanes]);
  }

  private whyNot(name: string, listing: ReadonlyMap<string, BatchNode> | undefined): string | undefined {
    const { verifier, repairs, batch } = this.options;
    if (!verifier.hasJobs(name)) return "no verification job is configured for it";
    if (!listing) return "the batch system cannot be read";
    const { phase } = repairs.planOf(name);
    if (!PHASES_AT_REST.includes(phase)) return `Drover is at work on it (${phase})`;
    const node = listing.get(name);
    if (!node) return undefined;
    if (node.busy) return "jobs are running on it";
    if (!node.understood || !node.responding || node.powerSaved || node.rebooting) return `it is ${node.state}`;
    if (!isOut(node) && !batch.reservations) return `${batch.name} cannot keep jobs off it meanwhile; drain it first`;
    return undefined;
  }

  private enqueue(attempt: Attempt): void {
    this.queue.push(attempt);
    if (this.lanes.size >= MOST_AT_ONCE) return;
    const lane = (async () => {
      await this.reconciled;
      for (let next = this.queue.shift(); next; next = this.queue.shift()) await this.carryOut(next);
    })().finally(() => this.lanes.delete(lane));
    this.lanes.add(lane);
  }

  private async carryOut(attempt: Attempt): Promise<void> {
    const { verifier, store, clock, log } = this.options;
    const { id, node } = attempt;
    let reservation: string | undefined;
    try {
      let listed = await this.readIdleNode(node);
      // A drained node too, which might be resumed meanwhile.
      if (listed && this.options.batch.reservations) {
        reservation = RESERVATION_PREFIX + node;
        await this.reserve(node, reservation);
        // A job may have started just before.
        listed = await this.readIdleNode(node);
      }
      await verifier.perform({ ...attempt, reservation: listed && !isOut(listed) ? reservation : undefined });
    } catch (error) {
      await new Records(store)
        .end(id, { state: "aborted", message: `not tested: ${messageOf(error)}`, tests: [] }, clock.now())
        .catch((cause: unknown) => log.error(`the verification of ${node} is lost: ${messageOf(cause)}`));
    } finally {
      if (reservation !== undefined) await this.release(reservation);
      this.underWay.delete(node);
    }
  }

  /** Throws if the node cannot be tested now. Undefined for a node of no batch system. */
  private async readIdleNode(name: string): Promise<BatchNode | undefined> {
    const listing = await this.options.repairs.readNodes();
    const refusal = this.whyNot(name, listing);
    if (refusal !== undefined) throw new Error(refusal);
    return listing?.get(name);
  }

  private async reserve(node: string, name: string): Promise<void> {
    const { batch, verifier, clock } = this.options;
    const startsAt = clock.now();
    const endsAt = startsAt + verifier.longestMs(node) + RESERVATION_MARGIN_MS;
    await batch.reservations?.create(name, [node], { startsAt, endsAt });
  }

  private async releaseAll(): Promise<void> {
    const { batch, log } = this.options;
    try {
      const left = (await batch.reservations?.list()) ?? [];
      for (const { name } of left) if (name.startsWith(RESERVATION_PREFIX)) await this.release(name);
    } catch (error) {
      log.warn(`reservations of unfinished verifications are left to end by themselves: ${messageOf(error)}`);
    }
  }

  private async release(name: string): Promise<void> {
    const { batch, log } = this.options;
    await batch.reservations?.remove(name).catch((error: unknown) => {
      log.warn(`the reservation ${name} is left to end by itself: ${messageOf(error)}`);
    });
  }
}

function isOut({ drain, down }: BatchNode): boolean {
  return drain || down;
}

function byOperator(type: string, node: string, actor: string, what: string): NewEvent {
  return { type: `operator.${type}`, node, actor, severity: "info", message: `${actor} ${what}` };
}

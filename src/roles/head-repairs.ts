// The repair engine and its companions, joined to what the head knows.

import type { RepairControls } from "../api/repair-routes.ts";
import { messageOf } from "../base/errors.ts";
import type { AgentlessNodes } from "../contracts/agentless.ts";
import type { CheckState } from "../contracts/health.ts";
import { OperatorActions } from "../repair/by-hand.ts";
import { type EngineOptions, RepairEngine } from "../repair/engine.ts";
import { type InPlaceOptions, InPlaceRepairs } from "../repair/in-place.ts";
import { Influences } from "../repair/influences.ts";
import { Ledger } from "../repair/ledger.ts";
import { Liveness } from "../repair/liveness.ts";
import { Pause } from "../repair/pause.ts";
import { loadPlans } from "../repair/plan-store.ts";
import { Policy } from "../repair/policy.ts";
import type { Repairs } from "../repair/repairs.ts";
import { RepairReport } from "../repair/report.ts";
import { hungPolicy } from "../repair/settings.ts";
import type { HeadCore } from "./head-feature.ts";

type Shared = "store" | "events" | "roster" | "ask" | "batch" | "batchView" | "power" | "config" | "clock" | "log";

interface RepairParts extends Pick<HeadCore, Shared> {
  /** Undefined while they are no ground for an action. */
  checksToActOn(node: string): readonly CheckState[] | undefined;
  agentless(): AgentlessNodes;
  busConnected(): boolean;
  readonly head: InPlaceOptions["head"];
}

export interface HeadRepairs {
  readonly engine: RepairEngine;
  readonly gate: Repairs;
  readonly report: RepairReport;
  readonly byHand: OperatorActions;
  readonly controls: RepairControls;
  /** It is out by order, and may fall silent. */
  isAtRest(node: string): boolean;
  /** To be called about once a second. */
  look(): void;
  close(): Promise<void>;
}

export async function openRepairs(parts: RepairParts): Promise<HeadRepairs> {
  const { store, events, roster, batchView, clock } = parts;
  const policy = (): Policy => new Policy(parts.config(), (node) => parts.agentless().has(node));
  const influences = new Influences();
  const pause = await Pause.load(store, events, clock);
  const isAtRest = (node: string): boolean => {
    const parking = influences.parkingOf(node);
    return parking !== undefined && !parking.atWork;
  };
  const liveness = new Liveness({
    names: () => roster.names(),
    heardAt: (node) => roster.contact(node)?.heardAt,
    isOverdue: (node) => roster.record(node)?.silent ?? false,
    isMeantToBeOff(node) {
      const plan = engine.planOf(node);
      return (plan.phase === "repairing" && plan.leaving !== undefined) || isAtRest(node);
    },
    lastNodes: () => batchView.nodes,
    busConnected: parts.busConnected,
    afterMs: () => hungPolicy(parts.config().repair).afterMs,
    changed: () => engine.wake(),
    events,
    clock,
  });
  // Otherwise a power cycle can begin, and excuse the silence, before the death has been announced.
  influences.reviews.push(() => liveness.look());
  const options: EngineOptions = {
    ...parts,
    ...listings(parts),
    watched: {
      names: () => [...roster.names(), ...parts.agentless().names()],
      currentChecks: parts.checksToActOn,
      bootOf: (node) => roster.record(node)?.facts["system.boot_id"],
    },
    ledger: await Ledger.load(store, clock),
    policy,
    liveness,
    influences,
    pause,
  };
  const engine: RepairEngine = new RepairEngine(await loadPlans(store, clock.monotonic(), policy()), options);
  const inPlace = await InPlaceRepairs.load(engine, { ...options, store, head: parts.head });
  const report = new RepairReport({ engine, inPlace, liveness, pause, policy, influences, clock });

  return {
    engine,
    report,
    gate: gateOf(engine, liveness, options),
    byHand: new OperatorActions(engine, inPlace, options),
    controls: {
      status: () => report.status(),
      async pause(actor, reason) {
        await pause.begin(actor, reason);
        // Whoever is told that it has paused must not see one more command.
        await engine.exclusively(async () => engine.wake());
      },
      async resume(actor) {
        await pause.end(actor);
        engine.wake();
      },
    },
    isAtRest,
    look() {
      liveness.look();
      inPlace.look();
    },
    close() {
      inPlace.close();
      return engine.close();
    },
  };
}

function gateOf(engine: RepairEngine, liveness: Liveness, options: EngineOptions): Repairs {
  const { pause, policy, influences, lastNodes, readNodes } = options;
  return {
    planOf: (node) => engine.planOf(node),
    lifeOf: (node) => liveness.lifeOf(node),
    whyCutOff: () => liveness.whyCutOff(),
    whyPaused: () => pause.why,
    whyNotAct(node, check) {
      const mode = policy().mode(lastNodes()?.get(node)?.partitions ?? [], check);
      return pause.why ?? (mode === "observe" ? "repair.mode is observe" : undefined);
    },
    whySuspended: (node) => influences.whySuspended(node),
    readNodes,
    exclusively: (work) => engine.exclusively(work),
    wake: () => engine.wake(),
    beforeDeciding: (review) => void influences.reviews.push(review),
    suspendWhere: (why) => void influences.suspensions.push(why),
    delayWhere: (why) => void influences.delays.push(why),
    parkWhere: (why) => void influences.parkings.push(why),
    verifyWith(jobs) {
      influences.jobs = jobs;
    },
    tryWith(trials) {
      influences.trials = trials;
    },
  };
}

type Listings = Pick<EngineOptions, "lastNodes" | "readNodes" | "lastReservations" | "readReservations">;

function listings({ batch, batchView }: RepairParts): Listings {
  return {
    lastNodes: () => batchView.nodes,
    async readNodes() {
      const listing = await batch.nodes().then(
        (items) => ({ items }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      batchView.takeNodes(listing);
      return batchView.nodes;
    },
    lastReservations: () => batchView.reservations,
    async readReservations() {
      batchView.reservations = await batch.reservations?.list().catch(() => undefined);
      return batchView.reservations;
    },
  };
}

// MPI sweeps on the head, joined to the repairs of the nodes that they name.

import { probeSweepRoutes } from "../../api/probe-sweep-routes.ts";
import { DroverError } from "../../base/errors.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import { Turns } from "../../base/turns.ts";
import { Conditions } from "../../probes/sweep/conditions.ts";
import { sweepWithRepairs } from "../../probes/sweep/head-sweep.ts";
import { releaseLeftReservations, retest } from "../../probes/sweep/retest.ts";
import { type RepairProgress, Retests } from "../../probes/sweep/retests.ts";
import { SweepRuns } from "../../probes/sweep/runs.ts";
import { type SweepSettings, sweepSchema } from "../../probes/sweep/settings.ts";
import type { Findings } from "../../probes/sweep/summary.ts";
import { chooseNodes, examine, type SweepMeans, sweepMeans } from "../../probes/sweep/sweep.ts";
import { sweepMigrations } from "../../probes/sweep/tables.ts";
import type { Outcome } from "../../repair/outcome.ts";
import { isClaimed, type Plan } from "../../repair/plan.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

/** `meansOf` throws where the batch system cannot run a sweep. */
export function probeSweepWith(meansOf: (core: HeadCore) => SweepMeans): HeadFeature {
  return { migrations: sweepMigrations, start: (core) => start(core, () => meansOf(core)) };
}

export const probeSweepFeature = probeSweepWith(({ batch }) => sweepMeans(batch));

async function start(core: HeadCore, means: () => SweepMeans): Promise<void> {
  const { store, events, clock, log, repairs, batchView } = core;
  const { reservations } = core.batch;
  const defaults = sweepSchema().parse({});
  const settings = (): SweepSettings => core.config().probes?.sweep ?? defaults;
  const conditions = await Conditions.load({ store, findings: core.outside, clock, log });
  const progressOf = (node: string): RepairProgress => ({
    ...progressIn(repairs.planOf(node)),
    isBusy: batchView.nodes?.get(node)?.busy ?? false,
  });
  // Sweeps and retests want the same idle nodes.
  const turns = new Turns();
  const stopping = new AbortController();
  core.closers.add(() => {
    stopping.abort();
    return turns.take(async () => {});
  });
  if (reservations && conditions.all().length > 0)
    void turns.take(() => releaseLeftReservations({ reservations, log }));

  const retests = new Retests({
    ...{ conditions, clock, progressOf, wake: repairs.wake },
    retestMs: () => settings().retest,
    async test(node, condition, signal) {
      if (!reservations) throw new DroverError(`${core.batch.name} has no reservations`);
      const isSuspect = (other: string): boolean => conditions.of(other) !== undefined;
      const using = { means: means(), reservations, settings: settings(), clock, log, isSuspect };
      return await turns.take(() => retest(using, node, condition, AbortSignal.any([signal, stopping.signal])));
    },
  });
  repairs.tryWith({
    due: (node) => retests.due(node),
    run: async (node, signal) => outcomeOf(await retests.run(node, signal)),
  });

  const runs = new SweepRuns({
    ...{ store, events, clock, log },
    everyMs: () => settings().every,
    prepare(request) {
      const [using, chosen] = [means(), settings()];
      if (!batchView.nodes) throw new DroverError(`the batch system cannot be read: ${batchView.error ?? "not yet"}`);
      const wanted = request.nodes === undefined ? chosen.nodes : new Set(expandHostlist(request.nodes));
      const nodes = new Set(chooseNodes(batchView.nodes, wanted).map(({ name }) => name));
      const order = { nodes, flavour: request.flavour ?? chosen.flavour, settings: chosen };
      return (controls) =>
        sweepWithRepairs(
          { conditions, retests, progressOf, examine: (rest) => turns.take(() => examine(using, rest)) },
          { ...order, ...controls },
        );
    },
  });
  await runs.open();
  core.closers.add(() => runs.close());
  core.serve((api) => probeSweepRoutes(api, runs));
}

function progressIn(plan: Plan): Omit<RepairProgress, "isBusy"> {
  if (!isClaimed(plan)) return { state: "in-service", steps: 0 };
  const steps = plan.climb?.attempts.filter(({ skipped }) => !skipped).length ?? 0;
  switch (plan.phase) {
    case "held":
      return { state: "held", steps };
    case "repairing":
      return { state: plan.climb?.running?.performed ? "out" : "working", steps };
    case "draining":
      return { state: plan.previousReason === undefined ? "working" : "out", steps };
    case "drained":
      return { state: "out", steps };
    default:
      return { state: "testing", steps };
  }
}

function outcomeOf({ nodes: [found] }: Findings): Outcome {
  if (found?.verdict === "passed") return { ok: true, note: "it passes in pairs with other nodes" };
  if (found?.verdict === "broken" || found?.verdict === "slow") {
    return { ok: false, cause: `it still ${found.message.replace(/^is /, "runs ")}`, stillFails: true };
  }
  return { ok: false, cause: `its MPI sweep cannot tell: ${found?.message}`, noVerdict: true };
}

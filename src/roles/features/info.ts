// The information service: keeps the site model, writes the sub-clusters' hours, and serves both.

import { infoRoutes } from "../../api/info-routes.ts";
import { healthOf } from "../../api/node-health.ts";
import { onBoundaries, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { localNodeName } from "../../base/home.ts";
import { ATTRIBUTES_TYPE } from "../../contracts/ad-attributes.ts";
import { BATCH_JOBS, BATCH_NODES, BATCH_PARTITIONS } from "../../contracts/batch.ts";
import { isWithin } from "../../contracts/envelope.ts";
import type { Health } from "../../contracts/health.ts";
import type { ObservedNode } from "../../contracts/observed.ts";
import type { SiteModel } from "../../contracts/site-model.ts";
import { agentNode, SUMMARISED_GROUPS } from "../../info/model/agent-node.ts";
import { LOCAL, localBatchState } from "../../info/model/batch-state.ts";
import { buildSiteModel } from "../../info/model/build.ts";
import { type Listings, SiteModelCache } from "../../info/model/cache.ts";
import type { BatchState, SiteInputs } from "../../info/model/inputs.ts";
import { membersOf } from "../../info/model/members.ts";
import { readParameter } from "../../info/model/parameters.ts";
import { PluginAttributes } from "../../info/model/plugin-attributes.ts";
import { DEFAULT_LIFETIME_MS } from "../../info/settings.ts";
import { addToHour, readHours, subClusterMigrations } from "../../info/subclusters/hours.ts";
import { LocalVerdicts } from "../../info/verdicts/local-verdicts.ts";
import type { Analyzer } from "../../plugins/plugin.ts";
import { findHeadDetails } from "../head-details.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";
import { siteIdentity } from "../site-identity.ts";

const LONGEST_REUSE_MS = 10_000;
const FIRST_READING_WAIT_MS = 10_000;
const VERSION_EVERY_MS = 3_600_000;
const MINUTE_MS = 60_000;

export const infoFeature: HeadFeature = {
  migrations: subClusterMigrations,
  start(core) {
    const { clock, store, board } = core;
    const details = findHeadDetails(core.home);
    let version: string | undefined;
    const batchOf = (listings: Listings): BatchState =>
      core.batch.name === LOCAL
        ? localBatchState(localNodeName(), listings.jobs ?? [])
        : { ...listings, system: core.batch.name, version };
    const added = new PluginAttributes(clock, core.log);
    const verdicts = new LocalVerdicts(core.home, clock, () => board.probeResults());
    let inputs: SiteInputs | undefined;
    const cache = new SiteModelCache({
      clock,
      lifetimeMs: () => Math.max(core.config().info?.lifetime ?? DEFAULT_LIFETIME_MS, 2 * core.config().interval),
      reuseMs: () => Math.min(core.config().interval, LONGEST_REUSE_MS),
      build(listings, time) {
        const { nodes, totals } = board.sourced();
        inputs = {
          ...siteIdentity(core.config(), details),
          name: core.site(),
          time,
          batch: batchOf(listings),
          nodes: [...agentNodes(core), ...nodes],
          totals,
          healthOf: (node) => healthOn(core, node),
          links: board.links(),
        };
        return { ...buildSiteModel(inputs), attributes: added.current(), probes: verdicts.of(core.site()) };
      },
    });
    const intake: Analyzer = {
      kind: "analyzer",
      name: "site-model",
      consumes: [BATCH_NODES.name, BATCH_PARTITIONS.name, BATCH_JOBS.name, ATTRIBUTES_TYPE],
      produces: [],
      everyMs: VERSION_EVERY_MS,
      consume: (envelope) => (isWithin(envelope.type, ATTRIBUTES_TYPE) ? added.take(envelope) : cache.take(envelope)),
      async conclude() {
        version = (await core.batch.version?.().catch(() => undefined)) ?? version;
      },
    };
    core.hostPlugins(() => [intake]);
    board.ownSite = () => cache.current();
    keepHours(core);

    const model = async (): Promise<SiteModel> => {
      await withDeadline(clock, FIRST_READING_WAIT_MS, cache.answered).catch(() => {});
      return cache.required();
    };
    board.parameter = async (query) =>
      readParameter(query, {
        model: await model(),
        members: inputs ? membersOf(inputs) : [],
        archive: core.archive,
        latest: (node, group) => core.readings.currentOf(node, group),
        now: clock.now(),
        intervalMs: core.config().interval,
      });
    const { parameter } = board;
    core.serve((api) => infoRoutes(api, { model, parameter, hours: (query) => readHours(store, query, clock.now()) }));
  },
};

function agentNodes({ roster, readings, board }: HeadCore): ObservedNode[] {
  return [...roster.names()].map((name) =>
    agentNode({
      name,
      silent: roster.contact(name) === undefined,
      readings: Object.assign({}, ...SUMMARISED_GROUPS.map((group) => readings.ofGroup(name, group))),
      facts: roster.record(name)?.facts ?? {},
      inventory: board.inventoryOf(name),
    }),
  );
}

/** A node that neither an agent nor a source speaks for is judged by what the head finds out about it, if anything. */
function healthOn(core: HeadCore, node: string): Health {
  const isWatched = core.roster.record(node) !== undefined || core.board.agentless.has(node);
  const checks = isWatched ? core.currentChecks(node) : core.outside.of(node);
  return healthOf(checks, core.repairs.planOf(node));
}

function keepHours({ clock, store, board, log, closers }: HeadCore): void {
  let writing = Promise.resolve();
  const write = async (minute: number): Promise<void> => {
    const model = board.ownSite();
    if (model?.stale === null) await addToHour(store, model.subClusters, minute);
  };
  const timer = onBoundaries(clock, MINUTE_MS, (minute) => {
    writing = writing
      .then(() => write(minute))
      .catch((error: unknown) => log.error(`the sub-clusters' hour is not stored: ${messageOf(error)}`));
  });
  closers.add(() => {
    timer.cancel();
    return writing;
  });
}

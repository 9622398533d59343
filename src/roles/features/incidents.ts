// Incidents on the head: joins their watch to the roster, the repair engine, the batch system and the API.

import { incidentRoutes } from "../../api/incident-routes.ts";
import { messageOf } from "../../base/errors.ts";
import { DEFAULT_CHECKS } from "../../checks/kinds/index.ts";
import type { BatchSwitch } from "../../contracts/batch.ts";
import type { Sensor } from "../../plugins/plugin.ts";
import { IncidentBook, incidentMigrations } from "../../repair/incidents/book.ts";
import { IncidentDesk } from "../../repair/incidents/desk.ts";
import type { CheckSource } from "../../repair/incidents/file-systems.ts";
import { PartitionPauses } from "../../repair/incidents/partitions.ts";
import { type IncidentSettings, incidentsSchema, withRounds } from "../../repair/incidents/settings.ts";
import { Survey } from "../../repair/incidents/survey.ts";
import { Symptoms } from "../../repair/incidents/symptoms.ts";
import { IncidentWatch } from "../../repair/incidents/watch.ts";
import type { Config } from "../config.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

const SWITCHES_EVERY_MS = 3_600_000;
const SWITCHES_RETRY_MS = 60_000;

export const incidentsFeature: HeadFeature = {
  migrations: incidentMigrations,
  async start(core) {
    const { store, events, clock, log, closers, repairs, batch } = core;
    const defaults = incidentsSchema().parse({});
    const settings = (): IncidentSettings => withRounds(core.config().incidents ?? defaults, core.config().interval);
    const whyCutOff = (): string | undefined => repairs.whyCutOff();
    const book = await IncidentBook.load(store, events);
    const symptoms = new Symptoms(await book.loadOwn());
    const watch = new IncidentWatch({ book, symptoms, survey: surveyOf(core), clock, settings, whyCutOff });
    const shared = { book, batch, clock, batchNodes: () => core.batchView.nodes };
    const affectedBy = (id: number): ReadonlySet<string> => watch.standingOf(id)?.affected ?? new Set();
    const pauses = new PartitionPauses({ ...shared, repairs, settings, affectedBy });
    const desk = new IncidentDesk({ ...shared, watch, pauses, events, whyCutOff, closed: () => repairs.wake() });

    const save = (): Promise<void> =>
      book.save().catch((error: unknown) => log.error(`incidents cannot be stored: ${messageOf(error)}`));
    const review = (): void => {
      watch.review();
      void save();
    };
    review();
    repairs.beforeDeciding(review);
    repairs.suspendWhere((node) => watch.whySuspended(node));
    repairs.delayWhere((node) => watch.whyDelayed(node));
    core.board.openIncidents = () => desk.open();

    const reconcile = (): Promise<void> =>
      pauses.reconcile().catch((error: unknown) => log.warn(`paused partitions have to wait: ${messageOf(error)}`));
    // They are apart, so that a slow batch system holds up no review.
    core.hostPlugins(() => [eachRound("incidents", async () => review()), eachRound("paused-partitions", reconcile)]);
    closers.add(async () => {
      await pauses.close();
      await save();
    });
    core.serve((api) => incidentRoutes(api, desk));
  },
};

function eachRound(name: string, sample: () => Promise<void>): Sensor {
  return { kind: "sensor", name, produces: [], sample };
}

/** It follows the configuration, and the switches that the batch system knows. */
function surveyOf(core: HeadCore): Survey {
  const { roster, outside, batchView, repairs, batch, clock, log } = core;
  let sources = new Map<unknown, CheckSource>();
  let switches: readonly BatchSwitch[] = [];
  let readAt = 0;
  const survey = new Survey({
    roster,
    outsideChecks: (node) => outside.of(node),
    checkSource: (id) => sources.get(id),
    batchNode: (node) => batchView.nodes?.get(node),
    planOf: (node) => repairs.planOf(node),
  });
  const readSwitches = async (): Promise<void> => {
    if (!batch.switches || core.config().topology?.from_batch === false || clock.monotonic() < readAt) return;
    try {
      switches = await batch.switches();
      survey.setPlaces(core.config().topology, switches);
      readAt = clock.monotonic() + SWITCHES_EVERY_MS;
    } catch (error) {
      log.warn(`the batch system's switches cannot be read: ${messageOf(error)}`);
      readAt = clock.monotonic() + SWITCHES_RETRY_MS;
    }
  };
  const configure = ({ checks, topology }: Config): void => {
    sources = new Map([...DEFAULT_CHECKS, ...checks.map(({ source }) => source)].map((check) => [check.id, check]));
    survey.setPlaces(topology, switches);
    readAt = 0;
  };
  configure(core.config());
  core.hostPlugins((config) => {
    configure(config);
    return [eachRound("batch-switches", readSwitches)];
  });
  return survey;
}

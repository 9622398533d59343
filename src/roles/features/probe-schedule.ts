// Joins the probes' schedule to the head: its broker, its findings and readings, and the bus.

import { probeRoutes } from "../../api/probe-routes.ts";
import { onBoundaries } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { Turns } from "../../base/turns.ts";
import { PROBE_RESULT } from "../../contracts/probes.ts";
import type { JobDesk } from "../../jobs/lifecycle/job-desk.ts";
import { type EnvRequest, probeEnv } from "../../probes/env/probe.ts";
import { brokerAtDesk } from "../../probes/job/probe-broker.ts";
import { Recorder } from "../../probes/recorder.ts";
import type { Registry } from "../../probes/registry/registry.ts";
import type { Service } from "../../probes/registry/service.ts";
import { ProbeResults } from "../../probes/results.ts";
import { ProbeDesk } from "../../probes/schedule/desk.ts";
import { readOnceFilled } from "../../probes/schedule/first-reading.ts";
import { FlightBook } from "../../probes/schedule/flight-book.ts";
import { JobRuns } from "../../probes/schedule/job-runs.ts";
import { Schedule } from "../../probes/schedule/schedule.ts";
import { defaultProbeSettings, type ProbeSettings } from "../../probes/settings.ts";
import { envRequestFor } from "../env-probe-target.ts";
import type { HeadCore } from "../head-feature.ts";
import { probeOwner } from "../probe-owner.ts";

const SETTLE_ROUNDS = 3;
const LONGEST_SETTLE_MS = 60_000;
const EXPIRE_EVERY_MS = 3_600_000;

export async function startProbeSchedule(core: HeadCore, registry: Registry): Promise<void> {
  const { store, events, clock, log, closers, board, coordinator, config } = core;
  const settings = (): ProbeSettings => config().probes ?? defaultProbeSettings();
  const recorder = await Recorder.load({
    ...core,
    settings,
    publish: (result) => coordinator.publish("module", PROBE_RESULT, result),
  });
  closers.add(() => recorder.close());
  // It is stored before it is published. This registers the type, so that no node or plugin can send it.
  core.keep(PROBE_RESULT, async () => {});
  board.probeResults = () => recorder.standing();

  const jobs = new JobRuns({
    book: await FlightBook.load(store, recorder),
    clock,
    log,
    brokerFor: (owner) => brokerAtDesk(() => brokerOf(core), owner),
    ended: () => schedule.wake(),
  });
  const startedAt = clock.monotonic();
  const schedule: Schedule = new Schedule({
    clock,
    log,
    recorder,
    jobs,
    registry,
    settings,
    ownerFor: ({ site }) => probeOwner(config(), core.site(), site),
    readEnv(service, signal) {
      const read = () => probeEnv({ ...envRequestOf(core, service, settings()), signal }, clock);
      return service.site === core.site() ? readOnceFilled(read, { clock, startedAt, signal }) : read();
    },
  });
  closers.add(() => schedule.close());
  registry.onChange(() => schedule.reconsider());
  const { simulated } = core.view.sources.settings();
  if (!simulated) schedule.start(Math.min(SETTLE_ROUNDS * config().interval, LONGEST_SETTLE_MS));
  if (board.broker) closers.add(board.broker.listen((id) => jobs.hearOf(id)));

  const results = new ProbeResults(store);
  expireHourly(core, results, () => settings().keep);
  const services = (): readonly Service[] => registry.services();
  const desk = new ProbeDesk({ schedule, recorder, results, events, clock, services, isSimulated: simulated });
  core.serve((api) => probeRoutes(api, desk));
}

function brokerOf({ board }: HeadCore): JobDesk {
  if (!board.broker) throw new DroverError("this head has no broker");
  return board.broker;
}

function envRequestOf({ home, board, config }: HeadCore, service: Service, settings: ProbeSettings): EnvRequest {
  const { site, host, publication, vo = settings.vo } = service;
  const ownModel = async () => {
    const model = board.ownSite();
    if (!model) throw new DroverError("the head publishes nothing of it at present");
    return model;
  };
  const isGiven = publication !== undefined && publication.kind !== "site";
  const source = isGiven ? publication : envRequestFor({ site, host }, { home, config: config(), ownModel }).source;
  return { source, site, host, vo, timeoutMs: settings.env.timeout };
}

function expireHourly({ clock, log, closers }: HeadCore, results: ProbeResults, keepMs: () => number): void {
  const turns = new Turns();
  const stop = new AbortController();
  const hourly = onBoundaries(clock, EXPIRE_EVERY_MS, (now) => {
    turns
      .take(() => results.expire(now - keepMs(), stop.signal))
      .catch((error: unknown) => log.error(`old results of probes stay: ${messageOf(error)}`));
  });
  closers.add(() => {
    hourly.cancel();
    stop.abort();
    return turns.take(async () => {});
  });
}

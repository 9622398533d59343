// The head's modules, joined to each other and to the bus, whatever its transport.

import type { NodeActions } from "../api/action-routes.ts";
import type { App } from "../api/app.ts";
import { repairRoutes } from "../api/repair-routes.ts";
import { SiteView } from "../api/site-view.ts";
import { EventIntake } from "../archive/event-intake.ts";
import { EventLog } from "../archive/event-log.ts";
import { RecentReadings } from "../archive/recent-readings.ts";
import { SampleArchive } from "../archive/samples/sample-archive.ts";
import { onBoundaries } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { BatchSystem } from "../batch/batch-system.ts";
import { BatchView } from "../batch/batch-view.ts";
import { openBatchSystem } from "../batch/open.ts";
import { HeadBus } from "../bus/head-bus.ts";
import type { HeadTransport } from "../bus/transport.ts";
import { OutsideChecks } from "../checks/outside-checks.ts";
import type { AgentlessNodes } from "../contracts/agentless.ts";
import { BATCH_NODES } from "../contracts/batch.ts";
import { carries, type Envelope, HEAD } from "../contracts/envelope.ts";
import { EVENT, HEAD_EVENTS } from "../contracts/events.ts";
import { FINDINGS } from "../contracts/findings.ts";
import type { CheckState } from "../contracts/health.ts";
import { HEALTH_REPORT } from "../contracts/health.ts";
import { CUSTOM } from "../contracts/plugins.ts";
import type { PowerControl } from "../contracts/power-control.ts";
import { FACT, METRIC } from "../contracts/readings.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { PERFORM_STEP } from "../contracts/steps.ts";
import { nodeAsker, standingIn } from "../fleet/ask-node.ts";
import { beginEpoch } from "../fleet/epoch.ts";
import { MisplacedAgents } from "../fleet/misplaced-agents.ts";
import { loadNodeRecords } from "../fleet/node-records.ts";
import { Roster } from "../fleet/roster.ts";
import { sampleRelay } from "../fleet/sample-relay.ts";
import { SettingsRollout } from "../fleet/settings-rollout.ts";
import type { Instruments } from "../network/instruments.ts";
import { Coordinator } from "../plugins/coordinator.ts";
import { batchSensors } from "../sensors/site/batch.ts";
import type { Store } from "../store/store.ts";
import { isTunable } from "./built-in-plugins.ts";
import type { Config } from "./config.ts";
import type { DaemonContext } from "./daemon.ts";
import { bmcPower } from "./features/bmc.ts";
import { HEAD_FEATURES } from "./features/index.ts";
import { HeadExtensions } from "./head-extensions.ts";
import type { HeadCore, HeadFeature } from "./head-feature.ts";
import { type HeadRepairs, openRepairs } from "./head-repairs.ts";
import { nodeActions } from "./node-actions.ts";
import { Noticeboard } from "./noticeboard.ts";
import { SettingsDesk } from "./settings-desk.ts";

export interface HeadParts {
  readonly store: Store;
  readonly transport: HeadTransport;
  readonly site: string;
  readonly membership: { nodes(): ReadonlySet<string>; withdraw(node: string): Promise<void> };
  /** A simulated cluster's, in place of those that the configuration names. */
  readonly equipment?: { readonly batch: BatchSystem; readonly power: PowerControl; readonly network: Instruments };
  /** Default: all. */
  readonly features?: readonly HeadFeature[];
}

export interface HeadModules {
  readonly view: SiteView;
  readonly actions: NodeActions;
  readonly routes: readonly ((api: App) => void)[];
  /** The configuration in force. */
  config(): Config;
  onReconfigure(listener: () => void): void;
  /** If it throws, nothing has changed. */
  reconfigure(config: Config): void;
}

const SILENCE_WATCH_MS = 1000;

export async function startHeadModules(
  context: DaemonContext,
  firstConfig: Config,
  parts: HeadParts,
): Promise<HeadModules> {
  const { clock, log, closers } = context;
  const { store, transport, membership } = parts;
  let config = firstConfig;

  const types = new TypeRegistry([METRIC, FACT, EVENT, ...HEAD_EVENTS, HEALTH_REPORT, FINDINGS, CUSTOM]);
  const bus = new HeadBus(transport, types, log, clock);
  const events = new EventLog(store, clock, log);
  closers.add(() => events.settled());
  const intake = new EventIntake(events, clock, log);
  closers.add(() => intake.close());
  const readings = new RecentReadings();
  const archive = await SampleArchive.open({ store, events, clock, log, settings: () => config.archive });
  closers.add(() => archive.close());
  readings.onRound((round) => archive.add(round));
  const batch = parts.equipment?.batch ?? (await openBatchSystem({ kind: config.batch, helper: config.repair.helper }));
  const power = parts.equipment?.power ?? bmcPower(context, () => config);
  const batchView = new BatchView(events);
  const intervalMs = (): number => config.interval;
  const roster = new Roster(await loadNodeRecords(store), {
    store,
    events,
    clock,
    log,
    intervalMs,
    changed: () => repair.engine.wake(),
  });
  const outside = await OutsideChecks.load({ store, events, clock, log, changed: () => repair.engine.wake() });
  const board = new Noticeboard();
  const agentless = (): AgentlessNodes => board.agentless;
  const currentChecks = (node: string): CheckState[] | undefined => {
    const own = board.agentless.isJudged(node) ? [] : roster.currentChecks(node);
    return own && [...own, ...outside.of(node)];
  };
  const ask = standingIn(nodeAsker(bus, roster, await beginEpoch(store, clock.now()), clock), agentless);
  const site = (): string => config.site ?? parts.site;
  const desk = new SettingsDesk(() => config, site);
  const rollout = new SettingsRollout((node) => desk.settingsOf(node), ask, events);
  desk.onChange(() => {
    rollout.refresh([...roster.names()].filter((node) => roster.contact(node)));
    repair.engine.wake();
  });
  const placement = new MisplacedAgents(() => batchView.nodes, events);

  // A limit that has been changed since is no ground for an action.
  const checksToActOn = (node: string): CheckState[] | undefined =>
    agentless().has(node) || roster.contact(node)?.settingsVersion === rollout.versionFor(node)
      ? currentChecks(node)
      : undefined;
  const known = { store, events, roster, ask, batch, batchView, power, config: () => config };
  const repair: HeadRepairs = await openRepairs({
    ...context,
    ...known,
    checksToActOn,
    agentless,
    busConnected: () => transport.connected,
    head: { checks: () => outside.of(HEAD), perform: (request) => coordinator.perform(PERFORM_STEP.name, request) },
  });

  /** Every message, from a node or from the head's own plugins. Nearly all are readings, which need no promise. */
  const route = (envelope: Envelope): void | Promise<void> => {
    if (carries(envelope, METRIC)) return readings.take(envelope);
    if (carries(envelope, EVENT)) return intake.take(envelope);
    if (carries(envelope, FACT)) return envelope.sender === HEAD ? undefined : roster.takeFacts(envelope);
    const storing = extensions.store(envelope);
    return storing ? storing.then(() => actOn(envelope)) : actOn(envelope);
  };
  /** What waited somewhere feeds history only. */
  const actOn = (envelope: Envelope): void => {
    if (envelope.replayed) return;
    if (envelope.sender === HEAD) {
      batchView.take(envelope);
      if (carries(envelope, BATCH_NODES)) repair.engine.wake();
      if (carries(envelope, FINDINGS)) outside.take(envelope.payload);
    } else if (carries(envelope, HEALTH_REPORT) && !placement.isMisplaced(envelope)) {
      roster.takeReport(envelope, rollout.versionFor(envelope.sender));
      rollout.takeReport(envelope);
    }
  };
  const routeOwn = async (envelope: Envelope): Promise<void> => {
    try {
      await route(envelope);
    } catch (error) {
      log.error(`${envelope.type} is lost: ${messageOf(error)}`);
    }
  };
  const coordinator = new Coordinator({
    sender: HEAD,
    clock,
    log,
    types,
    send: (envelopes) => envelopes.forEach(routeOwn),
    mayTune: isTunable,
    sampleElsewhere: sampleRelay(ask, clock),
  });
  const extensions = new HeadExtensions(coordinator, types);
  for (const sensor of batchSensors(batch)) coordinator.add(sensor);

  closers.add(() => roster.close());
  closers.add(() => transport.close());
  closers.add(() => repair.close());
  closers.add(() => coordinator.close());
  const view = new SiteView({
    roster,
    outside,
    currentChecks,
    agentless,
    enrolled: () => membership.nodes(),
    batch: batchView,
    batchName: batch.name,
    repair: repair.engine,
    repairReport: repair.report,
    readings,
    archive,
    events,
    bus,
    settings: () => ({
      site: site(),
      simulated: !!parts.equipment,
      intervalMs: config.interval,
      mode: config.repair.mode,
    }),
    clock,
  });
  const core: HeadCore = {
    ...context,
    networkInstruments: parts.equipment?.network,
    ...known,
    ...extensions.hooks,
    readings,
    archive,
    view,
    board,
    outside,
    site,
    currentChecks,
    coordinator,
    desk,
    repairs: repair.gate,
    nodeNames: () => view.names(),
  };
  core.serve((api) => repairRoutes(api, repair.controls));
  for (const feature of parts.features ?? HEAD_FEATURES) await feature.start(core);
  desk.validate(config);
  extensions.host(config);

  const routeFromBus = (envelope: Envelope): void | Promise<void> => {
    const routing = route(envelope);
    return routing ? routing.then(() => coordinator.deliver(envelope)) : coordinator.deliver(envelope);
  };
  await bus.start(
    routeFromBus,
    () => archive.durable(),
    () => intake.durable(),
  );
  coordinator.run(config.interval);
  const isAsleep = (node: string): boolean => batchView.nodes?.get(node)?.powerSaved || repair.isAtRest(node);
  const silenceWatch = onBoundaries(clock, SILENCE_WATCH_MS, () => {
    roster.noticeSilence(transport.connected, isAsleep);
    outside.expire();
    repair.look();
  });
  closers.add(() => silenceWatch.cancel());

  return {
    view,
    actions: nodeActions({ repair, ask, events, roster, outside, readings, membership }),
    routes: extensions.routes,
    config: () => config,
    onReconfigure: (listener) => desk.onChange(listener),
    reconfigure(next) {
      desk.validate(next);
      const previous = config;
      // Features read it while they make their plugins.
      config = next;
      try {
        extensions.host(next);
      } catch (error) {
        config = previous;
        throw error;
      }
      if (next.interval !== previous.interval) coordinator.run(next.interval);
      desk.changed();
    },
  };
}

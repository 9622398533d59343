// The work of an agent, whatever its transport: sensors and checks on a coordinator, joined to the bus.

import { join } from "node:path";
import { NodeBus } from "../bus/node-bus.ts";
import { Spool } from "../bus/spool.ts";
import type { NodeTransport } from "../bus/transport.ts";
import type { CommandPolicy } from "../checks/command-policy.ts";
import { checkList, checksOnHost } from "../checks/definitions.ts";
import { kernelHostName } from "../checks/host-match.ts";
import { NodeChecks } from "../checks/node-checks.ts";
import { type Envelope, isWithin } from "../contracts/envelope.ts";
import { EVENT } from "../contracts/events.ts";
import { SAMPLE } from "../contracts/impact.ts";
import { INVENTORY } from "../contracts/inventory-reading.ts";
import type { SampleRequest } from "../contracts/plugins.ts";
import { FACT, METRIC } from "../contracts/readings.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { CLEAR_FAULTS, CONFIGURE, type NodeSettings, RUN_CHECKS } from "../contracts/requests.ts";
import { Coordinator } from "../plugins/coordinator.ts";
import { filterList } from "../plugins/filters.ts";
import type { Effector } from "../plugins/plugin.ts";
import { RequestGuard } from "../plugins/request-guard.ts";
import { stepEffectors } from "../repair/steps/effectors.ts";
import type { StepSettings } from "../repair/steps/settings.ts";
import { InventorySensor } from "../sensors/node/inventory/sensor.ts";
import { isTunable } from "./built-in-plugins.ts";
import { type Config, loadConfig } from "./config.ts";
import type { DaemonContext } from "./daemon.ts";
import { NodePlugins } from "./node-plugins.ts";
import { tuner } from "./tuning.ts";
import { verificationEffectors } from "./verification-effectors.ts";

export interface NodeWatchOptions {
  readonly node: string;
  readonly transport: NodeTransport;
  readonly stateDir: string;
  readonly spoolBytes: number;
  readonly commands: CommandPolicy;
  /** Default: what the configuration file says when a step is asked for. */
  readonly steps?: () => StepSettings;
  /** The node's own, which says whether and how it runs plugins. */
  config(): Pick<Config, "agent">;
  /** Settings to begin with until the head sends some, and where new ones are kept. */
  readonly memory?: { readonly last: NodeSettings | undefined; keep(settings: NodeSettings): void };
}

const RESENT_TYPES = [METRIC, FACT, INVENTORY];
const INTERVAL_UNTIL_CONFIGURED_MS = 10_000;

export function watchNode(
  context: DaemonContext,
  options: NodeWatchOptions,
): { checks: NodeChecks; plugins: NodePlugins } {
  const { home, configFile, clock, log, closers } = context;
  const { node, transport, memory } = options;
  const types = new TypeRegistry([METRIC, FACT, EVENT]);
  const spool = new Spool(join(options.stateDir, "spool"), options.spoolBytes, log);
  const bus = new NodeBus({ transport, spool, types, clock, log });
  const lastOfType = new Map<string, Envelope>();
  const coordinator: Coordinator = new Coordinator({
    sender: node,
    clock,
    log,
    types,
    mayTune: (plugin) => plugin === inventory || isTunable(plugin, checks.node.sensors),
    send(envelopes) {
      for (const envelope of envelopes) {
        if (RESENT_TYPES.some((type) => isWithin(envelope.type, type.name))) lastOfType.set(envelope.type, envelope);
      }
      void bus.send(envelopes);
    },
  });
  const checks = new NodeChecks({ root: "/", clock, commands: options.commands, stateDir: options.stateDir });
  // It is refused only if the sensor is switched off.
  const inventory: InventorySensor = new InventorySensor(clock, () =>
    coordinator.sampleNow(inventory.name).catch(() => {}),
  );
  closers.add(() => bus.close());
  closers.add(() => coordinator.close());
  const plugins = new NodePlugins({
    ...options,
    coordinator,
    clock,
    log,
    setSources: (sources) => checks.node.setPluginSources(sources),
  });
  closers.add(() => plugins.close());

  const tune = tuner(coordinator, node, clock);
  let intervalMs: number | undefined;
  const apply = (settings: NodeSettings): void => {
    const definitions = checksOnHost(checkList.parse(settings.checks), kernelHostName("/"));
    const filters = filterList.parse(settings.filters);
    checks.configure(definitions, settings.version);
    coordinator.setFilters(filters.map(({ filter }) => filter));
    inventory.configure(settings.inventory);
    tune(settings.tuning ?? {});
    checks.node.setTuning(settings.tuning ?? {});
    plugins.apply(settings);
    if (settings.intervalMs !== intervalMs) coordinator.run(settings.intervalMs);
    intervalMs = settings.intervalMs;
  };
  const configure: Effector<NodeSettings> = {
    kind: "effector",
    ...CONFIGURE,
    produces: [],
    perform(settings) {
      apply(settings);
      memory?.keep(settings);
    },
  };
  const runChecks: Effector<null> = { kind: "effector", ...RUN_CHECKS, produces: [], perform: () => checks.runAll() };
  const clearFaults: Effector<null> = {
    kind: "effector",
    ...CLEAR_FAULTS,
    produces: [],
    perform: () => checks.clear(),
  };
  const sample: Effector<SampleRequest & { asker: string }> = {
    kind: "effector",
    ...SAMPLE,
    produces: [],
    perform: (request) => coordinator.requestSample(request, request.asker),
  };
  const { performStep, clearJobs, stopMachine } = stepEffectors({
    site: async () => (await import("../checks/step-site.ts")).stepSite(checks),
    settings: options.steps ?? (() => loadConfig(home, configFile).agent),
    callPlugin: (name, call) => coordinator.perform(name, call, "step"),
    clock,
    log,
  });
  const effectors = [configure, runChecks, clearFaults, sample, performStep, clearJobs, stopMachine];
  for (const plugin of [...checks.plugins, inventory, inventory.onRequest, ...effectors]) coordinator.add(plugin);
  for (const plugin of verificationEffectors(clock, () => options.commands)) coordinator.add(plugin);

  if (memory?.last) apply(memory.last);
  else coordinator.run(INTERVAL_UNTIL_CONFIGURED_MS);
  const guard = new RequestGuard(node, coordinator, clock);
  const connected = (): void => {
    checks.reportNow();
    plugins.report();
    coordinator.forgetWhatWasSent();
    // A restarted head would wait half an hour for a slow sensor. One that has these already drops them.
    void bus.send([...lastOfType.values()]);
  };
  bus.start({ connected, request: (request) => guard.handle(request) });
  return { checks, plugins };
}

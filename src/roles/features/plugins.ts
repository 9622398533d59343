// Released plugins on the head: their book, their roll-out to nodes, and those that run on the head itself.

import { pluginRoutes } from "../../api/plugin-routes.ts";
import { onBoundaries, type Timer } from "../../base/clock.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import { forTheMoment } from "../../base/for-the-moment.ts";
import { HeadVerdicts } from "../../checks/head-verdicts.ts";
import { HEAD } from "../../contracts/envelope.ts";
import { PLUGIN_STATUS } from "../../contracts/plugins.ts";
import type { AskNode } from "../../contracts/requests.ts";
import { PluginBook } from "../../fleet/plugins/book.ts";
import { Canaries } from "../../fleet/plugins/canaries.ts";
import { Courier } from "../../fleet/plugins/courier.ts";
import type { Desk } from "../../fleet/plugins/desk.ts";
import { type Fleet, StatusReports } from "../../fleet/plugins/fleet.ts";
import { PluginHost } from "../../fleet/plugins/host.ts";
import { type Declaration, MessageTypes } from "../../fleet/plugins/message-types.ts";
import { assignedVersions } from "../../fleet/plugins/plugin-record.ts";
import { pluginMigrations } from "../../fleet/plugins/tables.ts";
import { PluginView } from "../../fleet/plugins/view.ts";
import { layersOf, tuningOf } from "../../plugins/layers.ts";
import { builtInDeclarations } from "../built-in-names.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";
import { headPermit, whyHeadRefuses } from "../plugin-permit.ts";

const STEP_MS = 1000;
// Each node is also looked at whenever it speaks of its plugins.
const STEPS_A_SURVEY = 3;

export const pluginsFeature: HeadFeature = {
  migrations: pluginMigrations,
  async start(core) {
    const { store, events, clock, log, closers } = core;
    const fleet = fleetOf(core);
    const book = await PluginBook.load({
      store,
      events,
      clock,
      groups: fleet.groups,
      changed: () => core.desk.changed(),
    });
    core.desk.releases = book;
    const reports = new StatusReports(fleet);
    const canaries = new Canaries(book, fleet, reports, clock);
    const courier = new Courier({ book, fleet, reports, ask: askerOf(core), clock, log });
    core.keep(PLUGIN_STATUS, async (envelope) => {
      reports.take(envelope.sender === HEAD ? { ...envelope, incarnation: HEAD } : envelope);
      courier.lookAt([envelope.sender]);
    });

    const types = new MessageTypes(store, clock);
    const registerTypes = () => book.inTurn(() => types.register([...builtIn(core), ...declaredIn(book)]));
    const complain = (error: unknown): void => log.error(`the release of plugins is held up: ${messageOf(error)}`);
    let steps: Timer | undefined;
    const step = (boundary: number): void => {
      canaries.step().catch(complain);
      if ((boundary / STEP_MS) % STEPS_A_SURVEY === 0) courier.lookAt();
    };
    const hostOnHead = headHosting(core);
    const follow = (): void => {
      if (book.all().length === 0) return;
      steps ??= onBoundaries(clock, STEP_MS, step);
      hostOnHead();
      registerTypes().catch(complain);
    };
    core.desk.onChange(follow);
    // Once the other features have added their plugins.
    const first = clock.after(0, follow);
    closers.add(async () => {
      first.cancel();
      steps?.cancel();
      courier.close();
      await book.inTurn(async () => {});
    });

    const desk: Desk = { book, fleet, canaries, clock, validate: validator(core) };
    const list = () => registerTypes().then(() => types.list());
    core.serve((api) => pluginRoutes(api, desk, new PluginView(book, fleet, reports), { list }));
  },
};

function fleetOf({ roster, outside, config, nodeNames }: HeadCore): Fleet {
  return {
    names: () => [HEAD, ...nodeNames()],
    groups: () => config().groups ?? {},
    intervalMs: () => config().interval,
    // A roll-out on the head outlasts the head's restart.
    incarnationOf: (node) => (node === HEAD ? HEAD : roster.contact(node)?.incarnation),
    isSilent: (node) => roster.record(node)?.silent ?? true,
    checksOf: (node) =>
      node === HEAD
        ? [HEAD, ...nodeNames()].flatMap((subject) => outside.of(subject))
        : (roster.currentChecks(node) ?? []),
    tuningOf: (node, plugin) => tuningOf(layersOf(config(), plugin, node)),
  };
}

/** The head gets its own plugins as a node does. */
function askerOf({ ask, coordinator }: HeadCore): AskNode {
  return async (node, effector, parameters, timeoutMs) =>
    node === HEAD
      ? effector.result.parse((await coordinator.perform(effector.name, parameters)) ?? null)
      : await ask(node, effector, parameters, timeoutMs);
}

/** Gives the function that applies the assignments in force. Nothing is hosted before there is one. */
function headHosting(core: HeadCore): () => void {
  const { coordinator, desk, config, clock, log } = core;
  let host: PluginHost | undefined;
  core.closers.add(() => host?.close());
  const open = (): PluginHost => {
    // A plugin may judge every node at once, and the list is made anew for each who asks.
    const nodeNames = forTheMoment(() => core.nodeNames());
    const verdicts = new HeadVerdicts(
      clock,
      () => config().interval,
      (name) => nodeNames().has(name),
      (id) => core.outside.subjectsWith(id),
    );
    coordinator.add(verdicts.analyzer);
    const permit = () => headPermit(config(), core.home);
    return new PluginHost({
      node: HEAD,
      coordinator,
      clock,
      log,
      permit,
      setSources: (all) => verdicts.setSources(all),
    });
  };
  return () => {
    const plugins = desk.assignmentsOf(HEAD);
    if (plugins.length > 0) host ??= open();
    void host?.apply({ site: core.site(), intervalMs: config().interval, plugins, tuning: desk.tuningOf(HEAD) });
  };
}

function validator(core: HeadCore): Desk["validate"] {
  return (name, description, nodes) => {
    if (builtIn(core).some((plugin) => plugin.name === name)) {
      throw new InputError(`${name} is the name of a built-in plugin; rename the folder, for instance to site-${name}`);
    }
    const refusal = nodes.includes(HEAD) ? whyHeadRefuses(core.config()) : undefined;
    if (refusal !== undefined) throw new InputError(refusal);
    core.desk.validateRelease(name, description, nodes);
  };
}

function builtIn({ coordinator }: HeadCore): Declaration[] {
  // Only an external plugin has a process, whose CPU time it gives.
  return builtInDeclarations(coordinator.accounts().flatMap(({ plugin }) => (plugin.cpuMs ? [] : [plugin])));
}

function declaredIn(book: PluginBook): Declaration[] {
  return book.all().flatMap((record) =>
    assignedVersions(record).map(({ description: { produces, consumes } }): Declaration => {
      return { name: record.name, origin: "plugin", produces, consumes };
    }),
  );
}

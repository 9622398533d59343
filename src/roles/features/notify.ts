// Notifications and silences on the head.

import * as z from "zod";
import { notifyRoutes } from "../../api/notify-routes.ts";
import { onBoundaries } from "../../base/clock.ts";
import { readJsonFile } from "../../base/json-file.ts";
import { changeEvent } from "../../checks/change-event.ts";
import { localConnectionPath } from "../../client/connection.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { NewEvent } from "../../contracts/events.ts";
import { incidentCheck } from "../../contracts/incident-events.ts";
import type { Excuses } from "../../notify/audience.ts";
import type { Happening } from "../../notify/fault-kinds.ts";
import { Notifier } from "../../notify/notifier.ts";
import { send } from "../../notify/send.ts";
import { Silences } from "../../notify/silences.ts";
import { notifyMigrations } from "../../notify/tables.ts";
import type { Notice } from "../../notify/topic.ts";
import { isClaimed } from "../../repair/plan.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

const STEP_MS = 1000;

export const notifyFeature: HeadFeature = {
  migrations: notifyMigrations,
  async start(core) {
    const { store, events, clock, log, closers } = core;
    const silences = await Silences.load({ store, events, clock });
    const notifier = await Notifier.load({
      store,
      events,
      clock,
      log,
      silences,
      settings: () => core.config().notify,
      heldFaults: () => heldFaults(core),
      excuses: () => excusesOf(core),
      send: (notice) => deliver(core, notice),
    });
    closers.add(() => notifier.close());
    closers.add(events.listen((event) => notifier.heard(event)));
    const steps = onBoundaries(clock, Math.min(STEP_MS, core.config().interval), () => void notifier.step());
    closers.add(() => steps.cancel());
    core.serve((api) => notifyRoutes(api, silences, notifier));
  },
};

async function deliver(core: HeadCore, notice: Notice): Promise<string | undefined> {
  const settings = core.config().notify;
  const receiver = settings?.receivers.find(({ name }) => name === notice.receiver);
  if (!settings || !receiver) return "it is no longer configured";
  const dashboard =
    settings.dashboard_url ??
    readJsonFile(localConnectionPath(core.home), z.object({ publicUrl: z.string().optional() }))?.publicUrl;
  const origin = { site: core.site(), dashboard };
  return await send(notice, { receiver, smtp: settings.smtp, origin, now: core.clock.now() });
}

function excusesOf({ roster, repairs, board }: HeadCore): Excuses | undefined {
  const meantToBeOff = new Set<string>();
  for (const node of roster.names()) {
    const plan = roster.record(node)?.silent ? repairs.planOf(node) : undefined;
    if (plan && isClaimed(plan) && plan.phase !== "held" && (plan.ordered || plan.leaving)) meantToBeOff.add(node);
  }
  const incidents = board.openIncidents();
  return incidents.length === 0 && meantToBeOff.size === 0 ? undefined : { incidents, meantToBeOff };
}

async function heldFaults(core: HeadCore): Promise<Happening[]> {
  const { roster, outside, batchView, repairs, clock } = core;
  const held: Happening[] = [];
  const hold = (subject: string, since: number, { type, severity, message, check }: NewEvent): void => {
    const node = subject === HEAD ? null : subject;
    held.push({ time: new Date(since).toISOString(), node, type, severity, message, check: check ?? null });
  };
  for (const subject of [HEAD, ...core.nodeNames()]) {
    const record = roster.record(subject);
    for (const check of [...(record?.checks ?? []), ...outside.of(subject)]) {
      if (check.status !== "ok") hold(subject, check.since, changeEvent(check));
    }
    if (record?.silent && (await isUnexpectedlySilent(core, subject))) {
      hold(subject, record.lastSeen, { type: "agent.silent", severity: "warning", message: "the agent is silent" });
    }
    if (repairs.planOf(subject).phase === "held") {
      hold(subject, clock.now(), { type: "repair.held", severity: "critical", message: "held for a person" });
    }
  }
  for (const { id, since, message } of core.board.openIncidents()) {
    hold(HEAD, since, { type: "incident.opened", severity: "critical", message, check: incidentCheck(id) });
  }
  const [paused, cutOff] = [repairs.whyPaused(), repairs.whyCutOff()];
  if (paused !== undefined) hold(HEAD, clock.now(), { type: "repair.paused", severity: "warning", message: paused });
  if (cutOff !== undefined) hold(HEAD, clock.now(), { type: "head.cut-off", severity: "critical", message: cutOff });
  if (batchView.error !== undefined) {
    hold(HEAD, clock.now(), { type: "batch.unreadable", severity: "warning", message: batchView.error });
  }
  return held;
}

/** A node that the batch system has powered down is silent too, and only the event tells them apart. */
async function isUnexpectedlySilent({ events }: HeadCore, node: string): Promise<boolean> {
  const latest = await events.find({ node, type: "agent", limit: 10 });
  return latest.findLast(({ type }) => type === "agent.silent" || type === "agent.asleep")?.type !== "agent.asleep";
}

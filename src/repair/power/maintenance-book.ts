// Planned outages: what operators ask of them, and what begins when one is due.

import { randomBytes } from "node:crypto";
import { InputError } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { MaintenanceRecord, MaintenanceRequest } from "../../contracts/power.ts";
import { type Choice, chooseOff, chooseOn } from "./choosing.ts";
import type { Eviction } from "./job-ender.ts";
import { advanceMaintenance, isUnderWay, type Maintenance, maintenanceEvent } from "./maintenance.ts";
import type { Order } from "./order.ts";
import type { PowerState } from "./power-state.ts";
import type { ReservationKeeper } from "./reservation-keeper.ts";
import { chosenNodes, type PowerSite } from "./site.ts";

const MAX_OPEN = 200;
const LATEST_START_MS = 2 * 365 * 86_400_000;
// Someone may type the present minute.
const EARLIEST_START_MS = -300_000;

export class MaintenanceBook {
  constructor(
    private readonly site: PowerSite,
    private readonly state: PowerState,
    private readonly reservations: ReservationKeeper,
  ) {}

  list(): MaintenanceRecord[] {
    const plans = [...this.state.maintenances.values()].sort((a, b) => a.startsAt - b.startsAt);
    return plans.map((plan) => this.recordOf(plan));
  }

  async add(wanted: MaintenanceRequest, actor: string): Promise<MaintenanceRecord> {
    const { durationMs, powerOff = false, jobs = "wait" } = wanted;
    const now = this.site.clock.now();
    const startsAt = wanted.startsAt === undefined ? now : Date.parse(wanted.startsAt);
    const endsAt = startsAt + durationMs;
    if (startsAt - now < EARLIEST_START_MS || endsAt <= now) throw new InputError(`${wanted.startsAt} is in the past`);
    if (startsAt - now > LATEST_START_MS) throw new InputError("a maintenance starts within two years");
    const nodes = chosenNodes(this.site, wanted);
    const terms = { nodes, startsAt, endsAt, reason: oneLine(wanted.reason), powerOff, jobs, actor };
    const plan: Maintenance = { ...terms, id: randomBytes(4).toString("hex"), state: "planned" };
    await this.state.exclusively(async () => {
      if ([...this.state.maintenances.values()].filter(({ closed }) => !closed).length >= MAX_OPEN) {
        throw new InputError(`${MAX_OPEN} maintenances are planned or under way, which is the limit`);
      }
      const when = `${new Date(startsAt).toISOString()}, for ${formatDuration(durationMs)}`;
      await this.commit(plan, [maintenanceEvent(plan, "planned", "info", `is planned by ${actor} from ${when}`)]);
      await this.advance(plan);
    });
    return await this.settled(plan.id);
  }

  async cancel(id: string, actor: string): Promise<MaintenanceRecord> {
    await this.state.exclusively(async () => {
      const plan = this.find(id);
      if (plan.state !== "planned") {
        throw new InputError(`maintenance ${id} is ${plan.state}${isUnderWay(plan) ? "; end it instead" : " already"}`);
      }
      const cancelled = this.closed(plan, "cancelled", actor);
      await this.commit(cancelled, [maintenanceEvent(cancelled, "cancelled", "info", `is cancelled by ${actor}`)]);
    });
    return await this.settled(id);
  }

  async end(id: string, actor: string): Promise<MaintenanceRecord> {
    const leftOff = await this.state.exclusively(async () => {
      const plan = this.find(id);
      if (!isUnderWay(plan)) {
        throw new InputError(`maintenance ${id} is ${plan.state}${plan.closed ? " already" : "; cancel it instead"}`);
      }
      await this.site.repairs.readNodes();
      const whyNot = (node: string): string | undefined => this.whyStaysOff(node, plan);
      const choice = chooseOn(this.site, this.state, plan.nodes, { actor, named: false, whyNot });
      const ended = this.closed(plan, "ended", actor);
      const news = maintenanceEvent(ended, "ended", "info", `is ended by ${actor}`);
      await this.commit(ended, [news, ...leftOut(ended, choice, "on")], choice);
      return describeSkipped(choice, "on");
    });
    const record = await this.settled(id);
    return { ...record, explanation: [record.explanation, ...leftOff].join("; ") };
  }

  /** Gives the nodes that stay on, and whose jobs are to be ended. */
  async step(): Promise<Eviction[]> {
    for (const plan of [...this.state.maintenances.values()]) await this.advance(plan);
    return [...this.state.maintenances.values()].filter(isUnderWay).flatMap(({ nodes, jobs, actor }) => {
      if (jobs === "wait") return [];
      return nodes.filter((node) => this.isDraining(node)).map((node) => ({ node, how: jobs, actor }));
    });
  }

  private async advance(before: Maintenance): Promise<void> {
    const { plan, event } = advanceMaintenance(before, this.site.clock.now());
    if (!plan) return await this.state.commit({ maintenances: new Map([[before.id, undefined]]) });
    if (!event) return;
    if (plan.state !== "running" || !plan.powerOff) return await this.commit(plan, [event]);
    const { reason, actor } = plan;
    const unordered = plan.nodes.filter((node) => this.state.orders.get(node)?.phase !== "draining");
    const choice = chooseOff(this.site, this.state, unordered, { cause: "maintenance", reason, actor });
    await this.commit(plan, [event, ...leftOut(plan, choice, "off")], choice);
  }

  private whyStaysOff(node: string, ending: Maintenance): string | undefined {
    const order = this.state.orders.get(node);
    if (order && order.cause !== "maintenance") return `it is off for another reason: ${order.reason}`;
    const other = this.state.maintenancesOf(node).find(({ id }) => id !== ending.id);
    return other && `maintenance ${other.id} is under way`;
  }

  private isDraining(name: string): boolean {
    const node = this.site.batchView.nodes?.get(name);
    return node?.drain === true && node.busy;
  }

  private find(id: string): Maintenance {
    const plan = this.state.maintenances.get(id);
    if (!plan) throw new InputError(`there is no maintenance with the id ${oneLine(id, 64)}`);
    return plan;
  }

  private closed(plan: Maintenance, state: "ended" | "cancelled", by: string): Maintenance {
    return { ...plan, state, closed: { at: this.site.clock.now(), by } };
  }

  private commit(plan: Maintenance, events: readonly NewEvent[], choice?: Choice): Promise<void> {
    return this.state.commit({ maintenances: new Map([[plan.id, plan]]), events, orders: choice?.orders });
  }

  private async settled(id: string): Promise<MaintenanceRecord> {
    await this.reservations.reconcile();
    return this.recordOf(this.find(id));
  }

  private recordOf(plan: Maintenance): MaintenanceRecord {
    const { id, reason, powerOff, jobs, actor, state } = plan;
    const [startsAt, endsAt] = [new Date(plan.startsAt).toISOString(), new Date(plan.endsAt).toISOString()];
    const { name: reservation, trouble } = this.reservations.of(plan);
    const explanation = [this.explain(plan), trouble].filter(Boolean).join("; ");
    const nodes = compressHostlist(plan.nodes);
    return { id, nodes, startsAt, endsAt, reason, powerOff, jobs, actor, state, reservation, explanation };
  }

  private explain({ state, closed, nodes, powerOff }: Maintenance): string {
    if (closed) return closed.by === undefined ? "its time passed while the head was away" : `${state} by ${closed.by}`;
    if (state === "planned") return `at its start the nodes are drained${powerOff ? " and switched off" : ""}`;
    const isReady = (name: string): boolean => {
      if (powerOff) return this.state.orders.get(name)?.phase === "off";
      const node = this.site.batchView.nodes?.get(name);
      return node ? (node.drain || node.down) && !node.busy : !this.site.batchView.names.has(name);
    };
    const progress = `${nodes.filter(isReady).length} of ${nodes.length} nodes are ${powerOff ? "off" : "drained and idle"}`;
    const paused = this.site.repairs.whyPaused();
    return paused === undefined ? progress : `${progress}; ${paused}`;
  }
}

function describeSkipped({ skipped }: Choice, goal: Order["goal"]): string[] {
  return [...skipped].map(([why, nodes]) => `${compressHostlist(nodes)} not switched ${goal}: ${why}`);
}

function leftOut({ closed, actor, id }: Maintenance, choice: Choice, goal: Order["goal"]): NewEvent[] {
  return describeSkipped(choice, goal).map((news) => ({
    type: "maintenance.left-alone",
    // Nothing else will say that these stay off.
    severity: goal === "on" ? "warning" : "info",
    actor: closed?.by ?? actor,
    message: `maintenance ${id}: ${news}`,
  }));
}

// Watches the temperatures, moves an emergency through its stages, and orders the shutdown.

import { InputError } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { formatDuration } from "../../base/units.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { CallOffRequest, HeatStatus } from "../../contracts/power.ts";
import type { Parking } from "../plan.ts";
import { decideHeat, describeSight, type Heat, isEmergency, isTooHot, NO_HEAT } from "./heat.ts";
import type { Order } from "./order.ts";
import type { PowerState } from "./power-state.ts";
import { allNodes, offOrder, type PowerSite, staysOff, whyNotOff } from "./site.ts";
import type { NodeSituation } from "./switching.ts";
import { type Census, Thermometer } from "./thermometer.ts";

const PARKING: Parking = { id: "heat", message: "the machine room is too hot" };
const USUAL_CALL_OFF_MS = 3_600_000;
const HOTTEST_SHOWN = 10;
const NO_CENSUS: Census = { watched: 0, needed: 2, measured: [], hot: [], lastSeenHot: [] };

export class HeatWatch {
  private readonly thermometer = new Thermometer();

  constructor(
    private readonly site: PowerSite,
    private readonly state: PowerState,
  ) {}

  takeReadings(node: string, values: Readonly<Record<string, number>>): void {
    const settings = this.site.heatSettings();
    if (settings && settings.mode !== "off") this.thermometer.take(node, values, settings, this.site.clock.monotonic());
  }

  parkingOf(node: string): Parking | undefined {
    return isEmergency(this.state.heat) && this.covers(node) ? PARKING : undefined;
  }

  emergencyOf(node: string): NodeSituation["emergency"] {
    const { stage, enteredAt } = this.state.heat;
    const settings = this.site.heatSettings();
    if (stage !== "shut-down" || !settings || !this.covers(node)) return undefined;
    return { jobs: settings.jobs, elapsedMs: this.site.clock.monotonic() - enteredAt };
  }

  census(): Census {
    const { heatSettings, batchView, clock } = this.site;
    const settings = heatSettings();
    if (!settings || settings.mode === "off") return NO_CENSUS;
    const isOff = (node: string): boolean => {
      const phase = this.state.orders.get(node)?.phase;
      return (phase !== undefined && phase !== "draining") || batchView.nodes?.get(node)?.powerSaved === true;
    };
    return this.thermometer.census(this.nodes(), isOff, settings, clock.monotonic());
  }

  async step(): Promise<void> {
    const { clock, heatSettings, repairs } = this.site;
    const before = this.state.heat;
    const census = this.census();
    const { heat, events = [] } = decideHeat(before, {
      now: clock.monotonic(),
      wall: clock.now(),
      settings: heatSettings(),
      census,
      paused: repairs.whyPaused(),
    });
    // Once it has cooled, a machine that someone boots by hand is left on.
    if (heat.stage !== "shut-down" || !isTooHot(census)) return await this.state.commit({ heat, events });
    const warnings = before.stage === heat.stage ? [] : this.warnOfThoseLeftOn();
    await this.state.commit({ heat, events: [...events, ...warnings], orders: this.missingOrders() });
  }

  callOff({ reason, durationMs = USUAL_CALL_OFF_MS }: CallOffRequest, actor: string): Promise<void> {
    return this.state.exclusively(async () => {
      if ((this.site.heatSettings()?.mode ?? "off") === "off") {
        throw new InputError("there is nothing to call off: heat is not watched");
      }
      await this.state.commit(this.calledOff(actor, reason, durationMs));
    });
  }

  /** The change that ends an emergency, and has heat ignored for a time. */
  calledOff(actor: string, reason: string, durationMs = USUAL_CALL_OFF_MS): { heat: Heat; events: NewEvent[] } {
    const heat = { ...NO_HEAT, calledOff: { actor, until: this.site.clock.now() + durationMs } };
    const message = `${actor} had heat ignored for ${formatDuration(durationMs)}: ${reason}`;
    const types = this.state.heat.stage === "normal" ? ["heat.called-off"] : ["heat.called-off", "heat.over"];
    return { heat, events: types.map((type) => ({ type, severity: "warning", actor, message })) };
  }

  status(): HeatStatus {
    const { clock, heatSettings } = this.site;
    const { stage, since, enteredAt, calledOff } = this.state.heat;
    const settings = heatSettings();
    const census = this.census();
    const counting = settings?.mode === "act" && (stage === "hot" || stage === "stopped");
    const waitMs = counting ? settings.shutdown_after + (stage === "hot" ? settings.for : 0) : 0;
    const leftMs = Math.max(enteredAt + waitMs - clock.monotonic(), 0);
    const iso = (time: number): string => new Date(time).toISOString();
    return {
      mode: settings?.mode ?? "off",
      stage,
      since: since === undefined ? null : iso(since),
      shutdownAt: counting && this.site.repairs.whyPaused() === undefined ? iso(clock.now() + leftMs) : null,
      calledOff: calledOff ? { actor: calledOff.actor, until: iso(calledOff.until) } : null,
      watched: census.watched,
      needed: census.needed,
      measured: census.measured.length,
      hot: census.hot.length,
      hottest: census.measured.slice(0, HOTTEST_SHOWN).map(({ at: _, ...temperature }) => temperature),
      explanation: this.explain(census),
    };
  }

  private explain(census: Census): string {
    const settings = this.site.heatSettings();
    if (!settings || settings.mode === "off") return "heat is not watched";
    if (this.state.heat.stage === "shut-down") return "the nodes are shut down for heat, until `drover power on`";
    const sight = describeSight(census, settings);
    const paused = this.site.repairs.whyPaused();
    return paused === undefined ? sight : `${sight}. Nothing is done: ${paused}`;
  }

  private covers(node: string): boolean {
    return this.site.heatSettings()?.nodes?.has(node) ?? true;
  }

  private nodes(): Iterable<string> {
    return this.site.heatSettings()?.nodes ?? allNodes(this.site);
  }

  /** Also for a node that the batch system wakes later, that was on its way up, or was booted during a maintenance. */
  private missingOrders(): Map<string, Order> {
    const orders = new Map<string, Order>();
    for (const node of this.nodes()) {
      const order = this.state.orders.get(node);
      const hasOrder = order?.goal === "off" && (order.cause === "heat" || order.phase === "draining");
      if (hasOrder || staysOff(this.site, node, order) || whyNotOff(this.site, node) !== undefined) continue;
      orders.set(node, offOrder(this.site, node, { cause: "heat", reason: PARKING.message }));
    }
    return orders;
  }

  private warnOfThoseLeftOn(): NewEvent[] {
    const awake = [...this.nodes()].filter((node) => !this.site.batchView.nodes?.get(node)?.powerSaved);
    const leftOn = awake.filter((node) => whyNotOff(this.site, node) !== undefined);
    if (leftOn.length === 0) return [];
    return [
      { type: "heat.left-on", severity: "warning", message: `Drover does not switch off ${compressHostlist(leftOn)}` },
    ];
  }
}

// The stages of a heat emergency, as a pure function of the last stage and the present readings.
//
//   normal <-> hot -> stopped -> shut-down, which only a person ends; stopped -> normal once it has cooled.

import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { NewEvent, Severity } from "../../contracts/events.ts";
import type { HeatStatus } from "../../contracts/power.ts";
import type { HeatSettings } from "./settings.ts";
import type { Census } from "./thermometer.ts";

export interface Heat {
  readonly stage: HeatStatus["stage"];
  /** On the wall clock, for people. */
  readonly since?: number;
  /** On the monotonic clock. A restart sets these anew, since nobody watched meanwhile. */
  readonly enteredAt: number;
  readonly coolAt?: number;
  readonly blindAt?: number;
  /** People have been told that it is time to act and Drover may not, or that it cannot see. */
  readonly toldHeldBack?: boolean;
  readonly toldBlind?: boolean;
  readonly calledOff?: { readonly actor: string; readonly until: number };
}

export interface HeatSituation {
  readonly now: number;
  readonly wall: number;
  readonly settings: HeatSettings | undefined;
  readonly census: Census;
  readonly paused: string | undefined;
}

export interface HeatDecision {
  /** The same object if nothing changes. */
  readonly heat: Heat;
  readonly events?: readonly NewEvent[];
}

type Watching = HeatSituation & { readonly settings: HeatSettings };

export const NO_HEAT: Heat = { stage: "normal", enteredAt: 0 };

export function isEmergency({ stage }: Heat): boolean {
  return stage === "stopped" || stage === "shut-down";
}

export function isTooHot({ hot, needed }: Census): boolean {
  return hot.length >= needed;
}

/** Silence is no sign of cooling: the hottest machines are the first to fail. */
function hasCooled({ measured, hot, lastSeenHot, needed }: Census): boolean {
  return measured.length >= needed && hot.length + lastSeenHot.length < needed;
}

export function describeCensus({ hot, lastSeenHot, watched, needed }: Census): string {
  const [worst] = hot;
  const example = worst ? `; ${worst.node} has ${worst.celsius} C on ${worst.series} (limit ${worst.limit} C)` : "";
  const unread = oneLine(compressHostlist(lastSeenHot), 100);
  const doubt = lastSeenHot.length > 0 ? `; without a reading, and too hot when last read: ${unread}` : "";
  return `${hot.length} of ${watched} nodes are too hot (quorum ${needed})${example}${doubt}`;
}

export function decideHeat(heat: Heat, situation: HeatSituation): HeatDecision {
  const { settings, wall } = situation;
  if (isEmergency(heat) && settings?.mode !== "act") {
    return { heat: NO_HEAT, events: event("over", "warning", "the emergency is ended, as heat.mode is no longer act") };
  }
  if (heat.calledOff) {
    if (wall < heat.calledOff.until) return { heat };
    return { heat: NO_HEAT, events: event("watching", "info", "heat is watched again") };
  }
  if (!settings || settings.mode === "off") {
    if (heat.stage === "normal") return { heat };
    return { heat: NO_HEAT, events: event("over", "info", "heat is no longer watched") };
  }
  if (heat.stage === "shut-down") return { heat };
  const watching = { ...situation, settings };
  return watchSight(heat, watching) ?? STAGES[heat.stage](heat, watching);
}

const STAGES = { normal: watchNormal, hot: watchHot, stopped: watchStopped };

function watchNormal(heat: Heat, situation: Watching): HeatDecision {
  if (!isTooHot(situation.census)) return { heat };
  return { heat: enter("hot", situation), events: event("hot", "warning", describeCensus(situation.census)) };
}

function watchHot(heat: Heat, situation: Watching): HeatDecision {
  const { census, settings, paused } = situation;
  if (!isTooHot(census)) {
    const events = event("over", heat.toldHeldBack ? "warning" : "info", describeSight(census, settings));
    return { heat: enter("normal", situation), events };
  }
  if (!isConfirmedAfter(heat.enteredAt + settings.for, census)) return { heat };
  const obstacle = settings.mode === "observe" ? "heat.mode is observe" : paused;
  if (obstacle !== undefined) return holdBack(heat, "stop scheduling, and then shut down", obstacle, census);
  const outlook = `the shutdown begins in ${formatDuration(settings.shutdown_after)} unless it cools`;
  const message = `${describeCensus(census)}. No job starts, and ${outlook}; \`drover power call-off\` prevents it`;
  return { heat: enter("stopped", situation), events: event("stopped", "critical", message) };
}

function watchStopped(heat: Heat, situation: Watching): HeatDecision {
  const { census, settings, paused, now } = situation;
  if (hasCooled(census)) {
    if (heat.coolAt === undefined) return { heat: { ...heat, coolAt: now } };
    if (now - heat.coolAt < settings.for) return { heat };
    const message = `it has cooled, and the nodes are resumed: ${describeCensus(census)}`;
    return { heat: enter("normal", situation), events: event("over", "warning", message) };
  }
  if (heat.coolAt !== undefined) return { heat: { ...heat, coolAt: undefined } };
  if (!isConfirmedAfter(heat.enteredAt + settings.shutdown_after, census)) return { heat };
  if (paused !== undefined) return holdBack(heat, "shut down", paused, census);
  const message = `${describeCensus(census)}. The nodes are shut down, and stay off until \`drover power on\``;
  return { heat: enter("shut-down", situation), events: event("shutdown", "critical", message) };
}

/** A misspelt sensor must not pass for a cool room. */
function watchSight(heat: Heat, { census, settings, now }: Watching): HeatDecision | undefined {
  const { measured, needed, watched } = census;
  if (measured.length >= needed || watched === 0) {
    if (heat.blindAt === undefined) return undefined;
    const events = heat.toldBlind ? event("watching", "info", "enough nodes have a reading again") : [];
    return { heat: { ...heat, blindAt: undefined, toldBlind: false }, events };
  }
  if (heat.blindAt === undefined) return { heat: { ...heat, blindAt: now } };
  if (heat.toldBlind || now - heat.blindAt < settings.fresh) return undefined;
  return { heat: { ...heat, toldBlind: true }, events: event("blind", "warning", describeBlindness(census, settings)) };
}

export function describeSight(census: Census, settings: HeatSettings): string {
  return census.measured.length < census.needed ? describeBlindness(census, settings) : describeCensus(census);
}

function describeBlindness({ measured, watched, needed }: Census, { sensors }: HeatSettings): string {
  const names = sensors.map(({ name }) => `"${name}"`).join(" or ");
  const sight = `${measured.length} of ${watched} nodes have a fresh, plausible reading of ${names}`;
  return `heat cannot be noticed: ${sight}, and the quorum is ${needed}`;
}

/** Only readings from after the wait show that the heat has lasted: one old round must not stand for all of it. */
function isConfirmedAfter(time: number, { hot, needed }: Census): boolean {
  return hot.filter(({ at }) => at >= time).length >= needed;
}

function holdBack(heat: Heat, deed: string, obstacle: string, census: Census): HeatDecision {
  if (heat.toldHeldBack) return { heat };
  const message = `${describeCensus(census)}. Drover would ${deed}, but does nothing: ${obstacle}`;
  return { heat: { ...heat, toldHeldBack: true }, events: event("held-back", "critical", message) };
}

function enter(stage: Heat["stage"], { now, wall }: HeatSituation): Heat {
  return { stage, since: wall, enteredAt: now };
}

function event(type: string, severity: Severity, message: string): NewEvent[] {
  return [{ type: `heat.${type}`, severity, message }];
}

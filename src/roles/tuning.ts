// Puts the `plugins` key's tuning into force on one coordinator, an agent's or the head's.

import type { Clock } from "../base/clock.ts";
import { FASTER_RULES, type FasterRule, fasterRules } from "../checks/faster-rules.ts";
import type { Tuning } from "../contracts/plugins.ts";
import type { Coordinator } from "../plugins/coordinator.ts";
import { impactSensor } from "../plugins/impact-sensor.ts";

/** Adds the sensor `impact`, and gives the function that applies a tuning. */
export function tuner(
  coordinator: Coordinator,
  sender: string,
  clock: Clock,
): (tuning: Readonly<Record<string, Tuning>>) => void {
  let inForce: FasterRule[] = [];
  const hasten = (plugin: string, everyMs: number, forMs: number): void => {
    // The configuration may name a plugin that does not run here, or not yet.
    if (coordinator.canSample(plugin)) coordinator.hasten(plugin, FASTER_RULES, everyMs, forMs);
  };
  coordinator.add(impactSensor(coordinator, clock));
  return (tuning) => {
    coordinator.setTuning(tuning);
    const rules = Object.entries(tuning).flatMap(([plugin, { faster }]) => (faster ? [{ plugin, ...faster }] : []));
    if (JSON.stringify(rules) === JSON.stringify(inForce)) return;
    for (const { plugin, everyMs } of inForce) hasten(plugin, everyMs, 0);
    inForce = rules;
    coordinator.remove(FASTER_RULES);
    if (rules.length > 0) coordinator.add(fasterRules(rules, sender, clock, hasten));
  };
}

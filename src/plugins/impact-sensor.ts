// The sensor `impact`: the share of a core that each plugin has used since its last sample.

import { readFileSync } from "node:fs";
import type { Clock } from "../base/clock.ts";
import { subtype } from "../contracts/envelope.ts";
import { CHILDREN, IMPACT, REST } from "../contracts/impact.ts";
import { METRIC } from "../contracts/readings.ts";
import type { Coordinator } from "./coordinator.ts";
import { processCpuMicros } from "./cpu-meter.ts";
import type { Sensor } from "./plugin.ts";

const ROUNDS = 30;
const TICK_MS = 10;
const DIGITS = 1e4;

export function impactSensor(coordinator: Coordinator, clock: Clock): Sensor {
  const type = subtype(METRIC, IMPACT);
  // By the plugin and not its name, since one that is replaced counts from zero.
  const earlier = new WeakMap<object, { inProcessMs: number; ownMs: number }>();
  let last: { at: number; processMs: number; childrenMs: number } | undefined;
  return {
    kind: "sensor",
    name: IMPACT,
    produces: [type],
    get everyMs() {
      return ROUNDS * coordinator.roundMs;
    },
    sample(context, maxAgeMs) {
      const before = last;
      const now = { at: clock.monotonic(), processMs: processCpuMicros() / 1000, childrenMs: endedChildrenMs() };
      // Unless it is asked for, a short span is left to grow: one round's figures would stand for a long time.
      const leastMs = maxAgeMs === undefined ? (ROUNDS * coordinator.roundMs) / 2 : 0;
      if (before !== undefined && now.at - before.at <= leastMs) return;
      last = now;
      const used = new Map<string, number>();
      let attributedMs = 0;
      for (const { plugin, inProcessMs } of coordinator.accounts()) {
        const was = earlier.get(plugin) ?? { inProcessMs: 0, ownMs: 0 };
        const ownMs = plugin.cpuMs?.() ?? 0;
        earlier.set(plugin, { inProcessMs, ownMs });
        const hereMs = Math.max(inProcessMs - was.inProcessMs, 0);
        attributedMs += hereMs;
        if (hereMs > 0 || plugin.cpuMs) used.set(plugin.name, hereMs + Math.max(ownMs - was.ownMs, 0));
      }
      if (before === undefined) return;
      used.set(REST, Math.max(now.processMs - before.processMs - attributedMs, 0));
      used.set(CHILDREN, Math.max(now.childrenMs - before.childrenMs, 0));
      const spanMs = now.at - before.at;
      const instances: Record<string, Record<string, number>> = {};
      for (const [name, ms] of used)
        instances[name] = { cpu_percent: Math.round((100 * DIGITS * ms) / spanMs) / DIGITS };
      context.publish(type, { values: { span_seconds: Math.round(spanMs) / 1000 }, instances });
    },
  };
}

function endedChildrenMs(): number {
  try {
    const stat = readFileSync("/proc/self/stat", "latin1");
    const [user, system] = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ", 15)
      .slice(13);
    return (Number(user) + Number(system)) * TICK_MS || 0;
  } catch {
    return 0;
  }
}

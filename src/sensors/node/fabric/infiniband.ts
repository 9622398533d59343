// State, rate, traffic and errors of each InfiniBand or RoCE port.

import type { Machine } from "../machine.ts";
import { type NodeSensor, put, type Values } from "../node-sensor.ts";
import { growth } from "../rates.ts";
import { ERROR_COUNTERS, isActive, isSaturated, type Port } from "./infiniband-ports.ts";
import { INFINIBAND_PACE_MS, InfinibandReader } from "./infiniband-reader.ts";
import { slowSensor } from "./slow-reading.ts";

// The data counters count words of four bytes.
const WORD_BYTES = 4;

export function infinibandSensor(machine: Machine): NodeSensor {
  let earlier: { readonly at: number; readonly ports: readonly Port[] } | undefined;
  return slowSensor("infiniband", INFINIBAND_PACE_MS, (maxAgeMs) => {
    const reader = machine.shared(InfinibandReader);
    const source = reader.devices().length > 0 ? reader.usual : reader.byTools;
    // The tools alone are asked only once a check has found ports with them.
    if (source === reader.byTools && source.latest?.kind !== "ports") return undefined;
    return source.get(maxAgeMs).then((reading) => {
      if (reading.kind === "not-asked") return undefined;
      if (reading.kind !== "ports") throw new Error(reading.cause);
      const seconds = (reading.at - (earlier?.at ?? reading.at)) / 1000;
      const instances: Record<string, Values> = {};
      for (const port of reading.ports) {
        const before = earlier?.ports.find(({ name }) => name === port.name);
        instances[port.name] = valuesOf(port, before, seconds);
      }
      earlier = reading;
      return { instances };
    });
  });
}

function valuesOf(port: Port, before: Port | undefined, seconds: number): Values {
  const { counters } = port;
  const values: Values = { active: Number(isActive(port)) };
  if (isActive(port)) put(values, "rate_bits_per_second", port.gigabits * 1e9);
  const watched = [...ERROR_COUNTERS, "link_downed"].filter((name) => name in counters);
  if (watched.length > 0) values.saturated_counters = watched.filter((name) => isSaturated(counters, name)).length;
  if (before === undefined) return values;
  // A counter that is stuck at its greatest value would pass for one that is quiet.
  const rate = (name: string): number =>
    isSaturated(before.counters, name)
      ? Number.NaN
      : growth(counters[name] ?? Number.NaN, before.counters[name] ?? Number.NaN) / seconds;
  const errorRates = ERROR_COUNTERS.filter((name) => name in counters).map(rate);
  const errors = errorRates.reduce((sum, one) => sum + one, 0);
  if (errorRates.length > 0) put(values, "errors_per_second", errors);
  put(values, "flaps_per_second", rate("link_downed"));
  put(values, "discards_per_second", rate("port_xmit_discards"));
  put(values, "receive_bytes_per_second", Math.round(WORD_BYTES * rate("port_rcv_data")));
  put(values, "transmit_bytes_per_second", Math.round(WORD_BYTES * rate("port_xmit_data")));
  return values;
}

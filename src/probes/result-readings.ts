// Results as the head's readings: `probe.status{alpha/simple}`, `probe.latency_seconds{alpha/simple/OPENMPI}`.

import type { Round } from "../archive/round.ts";
import { oneLine } from "../base/text.ts";
import { HEAD } from "../contracts/envelope.ts";
import { PROBE_STATUSES, type ProbeResult } from "../contracts/probes.ts";
import { LONGEST_PACE_MS, type Readings } from "../contracts/readings.ts";
import { isUnreachable } from "./schedule/outcomes.ts";

export const READINGS_GROUP = "probe";

const LONGEST_INSTANCE = 256;

type Instance = readonly [name: string, values: Record<string, number>];

export function readingsOf(results: readonly ProbeResult[]): Readings {
  return { instances: Object.fromEntries(results.filter((result) => !isUnreachable(result)).flatMap(instancesOf)) };
}

/** What one result adds to the history. The other services' figures are not measured again by it. */
export function roundOf(result: ProbeResult, everyMs: number): Round {
  const series = instancesOf(result).flatMap(([instance, values]) =>
    Object.entries(values).map(([key, value]) => ({ name: `${READINGS_GROUP}.${key}{${instance}}`, value })),
  );
  return {
    node: HEAD,
    group: READINGS_GROUP,
    time: Date.parse(result.endedAt),
    names: series.map(({ name }) => name),
    values: series.map(({ value }) => value),
    replayed: false,
    everyMs: Math.min(everyMs, LONGEST_PACE_MS),
    partial: true,
  };
}

function instancesOf({ site, host, probe, status, flavours }: ProbeResult): Instance[] {
  const nameOf = (...last: string[]): string =>
    oneLine([site, host, probe, ...last].filter((part) => part !== "").join("/"), LONGEST_INSTANCE);
  const measured = flavours.filter(({ validUntil }) => validUntil === undefined);
  const figures = measured.map(({ flavour, latencyUs, bandwidthBytesPerSecond }): Instance => {
    const values = {
      ...(latencyUs !== undefined && { latency_seconds: latencyUs / 1e6 }),
      ...(bandwidthBytesPerSecond !== undefined && { bandwidth_bytes_per_second: bandwidthBytesPerSecond }),
    };
    return [nameOf(flavour), values];
  });
  return [[nameOf(), { status: PROBE_STATUSES.indexOf(status) }], ...figures];
}

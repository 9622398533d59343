// What an agent sends in a round: a message from each sensor, and the health report, in one frame.

import { encodeFrames } from "../../src/bus/frame.ts";
import type { Envelope } from "../../src/contracts/envelope.ts";
import { type CheckState, HEALTH_REPORT } from "../../src/contracts/health.ts";
import { METRIC, type Readings } from "../../src/contracts/readings.ts";
import { SERIES } from "./series.ts";
import { nodeName, type Report } from "./workload.ts";

/** The default checks, with what they say of a sound node. */
const CHECKS = {
  "root-space": "/ is 23% full",
  "tmp-space": "/tmp is 4% full",
  "memory-available": "",
  overheating: "",
  "disk-health": "4 disks pass their SMART test",
  infiniband: "2 ports are active",
  nfs: "2 NFS mounts answer",
  lustre: "Lustre: not present",
  gpu: "GPU: not present",
  "kernel-log": "no fault in the kernel log",
};

/** Those that tell a value which keeps changing. */
const TOLD: Readonly<Record<string, { position: number; wording(value: number): string }>> = {
  "memory-available": { position: 74, wording: (bytes) => `${Math.round(bytes / 2 ** 20)} MiB of memory is available` },
  overheating: { position: 99, wording: (celsius) => `the hottest of 15 sensors has ${celsius} C` },
};

export class AgentFrames {
  /** What the head has configured the agents with. All get the same. */
  settingsVersion = "";
  private readonly sequences: number[] = [];
  /** Filled anew for each frame. */
  private readonly payloads = new Map<string, Readings>();
  private readonly places = SERIES.map(({ group, key, instance }) => ({ key, in: this.valuesOf(group, instance) }));
  private readonly checks = Object.entries(CHECKS).map(
    ([id, message]): CheckState => ({ id, status: "ok", latest: "ok", message, since: Date.now(), settled: true }),
  );
  private readonly telling = this.checks.flatMap((check) => {
    const told = TOLD[check.id];
    return told ? [{ check, ...told }] : [];
  });

  frameOf({ node, time, values }: Report): Buffer {
    for (const [position, place] of this.places.entries()) place.in[place.key] = values[position] as number;
    for (const { check, position, wording } of this.telling) check.message = wording(values[position] as number);
    return this.encode(node, time, [...this.payloads]);
  }

  /** An agent's first words, which the head answers with its settings. */
  greetingOf(node: number): Buffer {
    return this.encode(node, Date.now(), []);
  }

  private encode(node: number, time: number, readings: readonly (readonly [string, unknown])[]): Buffer {
    const sender = nodeName(node);
    const { settingsVersion, checks } = this;
    const health = { settingsVersion, clockMs: Math.round(performance.now()), host: sender, checks };
    const incarnation = node.toString(16).padStart(16, "d");
    const envelopes = [...readings, [HEALTH_REPORT.name, health] as const].map(([type, payload]): Envelope => {
      const sequence = (this.sequences[node] ?? 0) + 1;
      this.sequences[node] = sequence;
      const creator = payload === health ? "analyzer" : "sensor";
      return { type, time, sender, creator, incarnation, sequence, payload, replayed: false };
    });
    return encodeFrames(envelopes, () => {})[0] as Buffer;
  }

  private valuesOf(group: string, instance: string | undefined): Record<string, number> {
    const type = `${METRIC.name}.${group}`;
    const payload = this.payloads.get(type) ?? {};
    this.payloads.set(type, payload);
    if (instance === undefined) {
      payload.values ??= {};
      return payload.values;
    }
    payload.instances ??= {};
    payload.instances[instance] ??= {};
    return payload.instances[instance];
  }
}

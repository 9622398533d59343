// The drover.yaml of the simulated site. It names no batch system, BMC or receiver.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compressHostlist } from "../base/hostlist.ts";
import { type Config, loadConfig } from "../roles/config.ts";
import type { Cluster } from "./cluster.ts";
import { INLET_SENSOR } from "./senses.ts";
import { STREAM } from "./test-programs.ts";

export const SITE = "simulated";

export interface Policy {
  readonly roundMs: number;
  /** Of a step on the node, and of one that takes a boot. */
  readonly stepDeadline: string;
  readonly bootDeadline: string;
  readonly hungAfter: string;
  readonly repair: object;
  /** Further keys. */
  readonly more?: object;
}

/** Seconds stand for a real site's minutes. */
export function demoPolicy(roundMs: number, nodes: number): Policy {
  return {
    roundMs,
    stepDeadline: `${6 * roundMs}ms`,
    bootDeadline: "90s",
    hungAfter: "20s",
    repair: { max_drained: nodes < 32 ? "50%" : "25%", max_reboots: "50%/10m", max_power_cycles: "3/10m" },
    more: {
      heat: heatWatch(8 * roundMs, 20_000),
      power: { boot_batch: Math.ceil(nodes / 4), boot_every: "4s" },
      incidents: { within: "1m", recovery: "20s" },
    },
  };
}

export function heatWatch(forMs: number, shutdownAfterMs: number): object {
  const sensors = [{ name: INLET_SENSOR, max_celsius: 35 }];
  return { mode: "act", sensors, fresh: `${forMs}ms`, for: `${forMs}ms`, shutdown_after: `${shutdownAfterMs}ms` };
}

export function writeConfig(home: string, cluster: Cluster, policy: Policy): Config {
  const path = join(home, "drover.yaml");
  const settings = {
    site: SITE,
    batch: "local",
    interval: `${policy.roundMs}ms`,
    default_checks: false,
    checks: checksOf(cluster, policy),
    topology: { racks: nodesBy(cluster, "rack"), switches: nodesBy(cluster, "switch") },
    verify: {
      jobs: [
        { id: STREAM, run: [STREAM], values: [{ name: "triad", pattern: "Triad: (\\S+)", unit: "GB/s", min: 250 }] },
      ],
    },
    repair: {
      mode: "act",
      hung: { after: policy.hungAfter, steps: [{ step: "power-cycle", deadline: policy.bootDeadline }] },
      ...policy.repair,
    },
    ...policy.more,
  };
  writeFileSync(path, JSON.stringify(settings, null, 2));
  return loadConfig(home, path);
}

function nodesBy({ machines }: Cluster, place: "rack" | "switch" | "partition"): Record<string, string> {
  const groups: Record<string, string[]> = {};
  for (const machine of machines) groups[machine[place]] = [...(groups[machine[place]] ?? []), machine.name];
  return Object.fromEntries(Object.entries(groups).map(([name, nodes]) => [name, compressHostlist(nodes)]));
}

function checksOf(cluster: Cluster, { stepDeadline, bootDeadline }: Policy): object[] {
  const local = (step: string): object => ({ step, deadline: stepDeadline, tries: 1 });
  const [reboot, cycle] = ["reboot", "power-cycle"].map((step) => ({ step, deadline: bootDeadline, tries: 1 }));
  const gpuNodes = nodesBy(cluster, "partition").gpu;
  return [
    { id: "sshd", check: "process", name: "sshd", repair: [local("restart-service"), reboot] },
    { id: "tmp", check: "filesystem", mount: "/tmp", max_used: "90%", repair: [local("clean-up")] },
    { id: "runaway", check: "runaway", max_cpu: "99%", repair: [local("kill-process")] },
    { id: "home", check: "filesystem", mount: "/home", repair: [local("remount"), reboot] },
    { id: "gpu", check: "gpu", nodes: gpuNodes, count: 4, repair: [local("reset-gpu"), reboot, cycle] },
    { id: "ib", check: "infiniband", rate: 200, repair: [reboot, cycle] },
    { id: "dimms", check: "ecc", repair: ["hold"] },
    { id: "fans", check: "fan", count: 6 },
  ];
}

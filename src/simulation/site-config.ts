// The drover.yaml of the simulated site. It names no batch system, BMC or receiver.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compressHostlist } from "../base/hostlist.ts";
import { type Config, loadConfig } from "../roles/config.ts";
import type { Cluster } from "./cluster.ts";

export const SITE = "simulated";

export interface Policy {
  readonly roundMs: number;
  /** Of a step on the node, and of one that takes a boot. */
  readonly stepDeadline: string;
  readonly bootDeadline: string;
  readonly repair: object;
}

export function demoPolicy(roundMs: number): Policy {
  return { roundMs, stepDeadline: `${8 * roundMs}ms`, bootDeadline: "90s", repair: { max_drained: "25%" } };
}

export function writeConfig(home: string, cluster: Cluster, policy: Policy): Config {
  const path = join(home, "drover.yaml");
  const settings = {
    site: SITE,
    batch: "local",
    interval: `${policy.roundMs}ms`,
    default_checks: false,
    checks: checksOf(cluster, policy),
    repair: { mode: "act", ...policy.repair },
  };
  writeFileSync(path, JSON.stringify(settings, null, 2));
  return loadConfig(home, path);
}

function checksOf({ machines }: Cluster, { stepDeadline, bootDeadline }: Policy): object[] {
  const local = (step: string): object => ({ step, deadline: stepDeadline, tries: 1 });
  const [reboot, cycle] = ["reboot", "power-cycle"].map((step) => ({ step, deadline: bootDeadline, tries: 1 }));
  const gpuNodes = compressHostlist(machines.filter(({ partition }) => partition === "gpu").map(({ name }) => name));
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

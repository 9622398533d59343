// What the programs of a verification print on a simulated machine.

import type { SelftestReport } from "../contracts/selftest.ts";
import type { Cluster, Machine } from "./cluster.ts";

/** The site's own job, which follows the built-in one. */
export const STREAM = "stream";
export const PROGRAM_SECONDS = 3;
const SLOW_SHARE = 0.55;

export function runTestProgram(cluster: Cluster, machine: Machine, argv: readonly string[]): string {
  const slow = machine.faults.some(({ kind }) => kind === "slow");
  const about = (usual: number): number => Math.round(usual * (97 + 6 * cluster.random.next())) / 100;
  const bandwidth = about(slow ? 310 * SLOW_SHARE : 310);
  if (argv[0] === STREAM) {
    if (!slow) cluster.tell({ kind: "job-verified", node: machine.name });
    return `Triad: ${bandwidth} GB/s\n`;
  }
  const report: SelftestReport = {
    machine: `simulated ${machine.partition} node`,
    tests: [
      { name: "cpu", setup: "", figures: [{ name: "speed", value: about(2400), unit: "Gflop/s" }] },
      { name: "memory", setup: "", figures: [{ name: "bandwidth", value: bandwidth, unit: "GB/s" }] },
      { name: "disk", setup: "", figures: [{ name: "write", value: about(1900), unit: "MB/s" }] },
    ],
  };
  return `${JSON.stringify(report)}\n`;
}

// What it costs to start `drover` at all.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Benchmark } from "./support/benchmark.ts";
import { cpuOfRuns, drover } from "./support/processes.ts";

export const start: Benchmark = {
  name: "start",
  rounds: 31,
  describe: (rounds) => `CPU of a run, median of ${rounds}`,
  needs: () => [],
  async measure({ dir, rounds }) {
    const empty = join(dir, "empty.cjs");
    writeFileSync(empty, "");
    const [own, node] = cpuOfRuns([drover(dir, "--version"), { argv: [process.execPath, empty] }], rounds);
    return [
      { label: "drover --version", value: own, unit: "ms", atMost: 100 },
      { label: "Node with an empty script", value: node, unit: "ms" },
    ];
  },
};

// Runs checks once, with no agent and no debouncing, sampling only what they need.

import type { CheckResult } from "../contracts/health.ts";
import { CheckRunner } from "./check-runner.ts";
import type { CheckDefinition } from "./definitions.ts";
import { type CheckOptions, SensedNode } from "./sensed-node.ts";

/** Results are in the order of the definitions. A child that is stuck does not keep the process from exiting. */
export async function runChecksOnce(
  definitions: readonly CheckDefinition[],
  options: CheckOptions,
): Promise<CheckResult[]> {
  const node = new SensedNode(options);
  const runners = definitions.map((definition) => new CheckRunner(definition, node));
  try {
    node.watchFor(definitions);
    const cold = node.sensorsFor(definitions.filter(({ logic }) => logic.warmUp));
    await Promise.allSettled(cold.map(async (sensor) => sensor.warmUp?.()));
    await node.sampleFor(definitions);
    return await Promise.all(runners.map((runner) => runner.run()));
  } finally {
    for (const runner of runners) runner.close();
    node.machine.close();
  }
}

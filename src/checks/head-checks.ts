// `head_checks`: the checks of a node, run on the head's own machine. Their expressions also see the readings of the
// site's equipment. The results are findings about the site, so they are remembered across restarts and drain nothing.

import { carries, HEAD } from "../contracts/envelope.ts";
import { FINDINGS } from "../contracts/findings.ts";
import type { CheckResult } from "../contracts/health.ts";
import { METRIC } from "../contracts/readings.ts";
import type { Analyzer, Plugin, PluginContext } from "../plugins/plugin.ts";
import { CheckRunner } from "./check-runner.ts";
import type { CheckDefinition } from "./definitions.ts";
import { type CheckOptions, SensedNode } from "./sensed-node.ts";
import type { RunningChecks } from "./step-site.ts";

const VALID_FOR_RUNS = 3;
// A slow check may run for this long.
const VALID_AT_LEAST_MS = 120_000;

export interface HeadChecks extends RunningChecks {
  readonly plugins: readonly Plugin[];
}

export function headChecks(
  definitions: readonly CheckDefinition[],
  intervalMs: number,
  options: CheckOptions,
): HeadChecks {
  const node = new SensedNode(options);
  node.watchFor(definitions);
  let context: PluginContext | undefined;

  const run = (runner: CheckRunner): void => {
    const { debounce, everyMs = intervalMs } = runner.definition;
    const validMs = Math.max(VALID_FOR_RUNS * everyMs, VALID_AT_LEAST_MS);
    const publish = (result: CheckResult): void =>
      context?.publish(FINDINGS, { results: [result], validMs, ...debounce });
    if (!runner.busy) void Promise.resolve(runner.run()).then(publish);
  };
  const checks = definitions.map((definition) => {
    const runner: CheckRunner = new CheckRunner(definition, node, () => queueMicrotask(() => run(runner)));
    return { runner, dueAt: 0, hurriedUntil: 0 };
  });

  const analyzer: Analyzer = {
    kind: "analyzer",
    name: "head-checks",
    consumes: [METRIC.name],
    produces: [FINDINGS],
    start(given) {
      context = given;
    },
    consume(envelope) {
      const aboutTheSite = envelope.sender === HEAD && carries(envelope, METRIC) && envelope.payload.node === undefined;
      if (aboutTheSite) node.readings.record(envelope.type, envelope.payload);
    },
    conclude() {
      const now = options.clock.monotonic();
      for (const check of checks.filter(({ dueAt, hurriedUntil }) => dueAt <= now || now < hurriedUntil)) {
        check.dueAt = now + (check.runner.definition.everyMs ?? 0) - intervalMs / 2;
        run(check.runner);
      }
    },
    close() {
      for (const { runner } of checks) runner.close();
      node.machine.close();
    },
  };
  const sensors = node.sensorsFor(definitions).map((sensor) => ({ ...sensor, name: `head-${sensor.name}` }));
  return {
    plugins: [...sensors, analyzer],
    node,
    runners: () => checks.map(({ runner }) => runner),
    hurry(runner, forMs) {
      const check = checks.find((one) => one.runner === runner);
      if (check) check.hurriedUntil = options.clock.monotonic() + forMs;
      void node.sampleFor([runner.definition]).then(() => run(runner));
    },
  };
}

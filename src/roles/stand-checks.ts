// The checks of a plugin on the test stand: those of an agent or of the head, without the machine's own sensors.

import type { Clock } from "../base/clock.ts";
import { type DebounceState, debounce, USUAL_RULE } from "../checks/debounce.ts";
import { checkList } from "../checks/definitions.ts";
import { HeadVerdicts } from "../checks/head-verdicts.ts";
import { NodeChecks } from "../checks/node-checks.ts";
import { carries, HEAD } from "../contracts/envelope.ts";
import { FINDINGS } from "../contracts/findings.ts";
import { type CheckState, HEALTH_REPORT } from "../contracts/health.ts";
import type { ChecksFor, StandChecks } from "../plugins/stand/stand.ts";

export const standChecks: ChecksFor = ({ clock, ids, head, intervalMs }) =>
  head ? onHead(clock, intervalMs) : onNode(clock, ids);

function onNode(clock: Clock, ids: readonly string[]): StandChecks {
  const checks = new NodeChecks({ root: "/", clock, commands: { kind: "refuse" } });
  checks.configure(checkList.parse(ids.map((id) => ({ id, check: "plugin" }))), "");
  let states: readonly CheckState[] = [];
  return {
    plugins: checks.plugins.filter(({ kind }) => kind === "analyzer"),
    setSources: (sources) => checks.node.setPluginSources(sources),
    hear(envelope) {
      if (carries(envelope, HEALTH_REPORT)) states = envelope.payload.checks;
    },
    stateOf(id) {
      checks.reportNow();
      return states.find((state) => state.id === id);
    },
  };
}

function onHead(clock: Clock, intervalMs: number): StandChecks {
  const verdicts = new HeadVerdicts(
    clock,
    () => intervalMs,
    () => true,
  );
  const states = new Map<string, DebounceState>();
  return {
    plugins: [verdicts.analyzer],
    setSources: (sources) => verdicts.setSources(sources),
    hear(envelope) {
      if (!carries(envelope, FINDINGS)) return;
      const { node = HEAD, results } = envelope.payload;
      const now = { monotonic: clock.monotonic(), wall: clock.now() };
      for (const result of results) {
        const key = `${node} ${result.id}`;
        states.set(key, debounce(states.get(key), result, USUAL_RULE, now));
      }
    },
    stateOf: (id, node = HEAD) => states.get(`${node} ${id}`)?.check,
  };
}

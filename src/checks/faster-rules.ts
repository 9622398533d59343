// `faster`: an analyzer that has plugins sampled faster while an expression over the latest readings is true.

import type { Clock } from "../base/clock.ts";
import { adFromObject, compileRule, truthOf } from "../classad/index.ts";
import { carries } from "../contracts/envelope.ts";
import type { Tuning } from "../contracts/plugins.ts";
import { METRIC } from "../contracts/readings.ts";
import type { Analyzer } from "../plugins/plugin.ts";
import { groupOf, treeOf } from "./kinds/expression.ts";
import { LatestReadings } from "./latest-readings.ts";

export type FasterRule = NonNullable<Tuning["faster"]> & { readonly plugin: string };

// No site's plugin can have this name.
export const FASTER_RULES = "faster_rules";

/** It sees only what `sender` measures of itself. A rule is judged when a reading that it names arrives, and each round. */
export function fasterRules(
  given: readonly FasterRule[],
  sender: string,
  clock: Clock,
  hasten: (plugin: string, everyMs: number, forMs: number) => void,
): Analyzer {
  const readings = new LatestReadings(clock);
  const rules = given.map((rule) => {
    const expression = compileRule(rule.when);
    return { ...rule, expression, groups: expression.references.map(groupOf) };
  });
  const judge = ({ plugin, everyMs, forMs, expression, groups }: (typeof rules)[number]): void => {
    const value = expression.evaluate(adFromObject(treeOf(readings, groups)), undefined, clock);
    if (truthOf(value) === true) hasten(plugin, everyMs, forMs);
  };
  return {
    kind: "analyzer",
    name: FASTER_RULES,
    produces: [],
    consumes: rules.flatMap(({ groups }) => groups.map((group) => `${METRIC.name}.${group}`)),
    consume(envelope) {
      if (envelope.sender !== sender || !carries(envelope, METRIC) || envelope.payload.node !== undefined) return;
      readings.record(envelope.type, envelope.payload);
      const [, group = ""] = envelope.type.split(".");
      for (const rule of rules) if (rule.groups.includes(group)) judge(rule);
    },
    conclude() {
      for (const rule of rules) judge(rule);
    },
  };
}

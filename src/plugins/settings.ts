// The `groups` and `plugins` keys: how each plugin, built-in or not, is paced and configured on which nodes.

import * as z from "zod";
import { choice, duration, flag, hostlist, parsedValue, text, whenGiven } from "../base/config-values.ts";
import { compileRule } from "../classad/index.ts";

const DAY_MS = 86_400_000;

function layerKeys() {
  const pace = duration.refine((ms) => ms >= 100 && ms <= DAY_MS, "expected from 100ms to 24h");
  const condition = parsedValue("an expression", (typed) => compileRule(typed).source);
  return {
    enabled: flag.optional(),
    every: pace.optional(),
    deadline: pace.optional(),
    report: choice(["always", "on-change"]).optional(),
    faster: z.strictObject({ when: condition, every: pace, for: pace.prefault("5m") }).optional(),
    urgent: flag.optional(),
    /** Read only once the plugin has said what it takes. */
    parameters: z.record(z.string(), z.unknown()).optional(),
  };
}
export type Layer = z.output<z.ZodObject<ReturnType<typeof layerKeys>>>;

function plugins() {
  const override = z
    .strictObject({
      group: text.transform((name) => name.toLowerCase()).optional(),
      nodes: hostlist.optional(),
      ...layerKeys(),
    })
    .refine(({ group, nodes }) => (group === undefined) !== (nodes === undefined), "expected either group or nodes");
  return z.record(z.string(), z.strictObject({ ...layerKeys(), overrides: z.array(override).max(1000).optional() }));
}

export const PLUGIN_KEYS = {
  groups: whenGiven(() => z.record(z.string(), hostlist)),
  plugins: whenGiven(plugins),
};
export type PluginSettings = z.output<z.ZodObject<typeof PLUGIN_KEYS>>;

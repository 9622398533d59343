// The `decay` key of the configuration.

import * as z from "zod";
import { count, duration, flag, hostlist, parsedValue, whenGiven } from "../../base/config-values.ts";

const groupName = parsedValue("a name of up to 40 letters, digits and _ . -", (typed) =>
  /^[\w.-]{1,40}$/.test(typed) ? typed : undefined,
);

export function decaySchema() {
  return z.strictObject({
    enabled: flag.prefault(true),
    window: duration.refine((ms) => ms >= 1000, "expected at least 1s").prefault("1h"),
    min_peers: count.refine((peers) => peers >= 3, "expected 3 or more").prefault(5),
    groups: z.array(z.strictObject({ name: groupName, nodes: hostlist })).prefault([]),
  });
}
export type DecaySettings = z.infer<ReturnType<typeof decaySchema>>;

export const DECAY_KEYS = { decay: whenGiven(decaySchema) };

// Numbers from sensors. `metric.memory` with the value `used_bytes` is the series `memory.used_bytes`;
// `metric.filesystem` with the instance `/tmp` gives series such as `filesystem.used_bytes{/tmp}`.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";

export const LONGEST_PACE_MS = 86_400_000;

const values = z.record(z.string().max(64), z.number());

const readings = z.object({
  values: values.optional(),
  instances: z.record(z.string().max(256), values).optional(),
  /** The node that was measured, when the head measured it from outside. Ignored from an agent. */
  node: z.string().max(128).optional(),
  /** Added by the coordinator for a slow sensor, so that its readings stand until the next are due. */
  everyMs: z.number().max(LONGEST_PACE_MS).optional(),
});
export type Readings = z.infer<typeof readings>;

export const METRIC: MessageType<Readings> = { name: "metric", schema: readings, family: true };

const facts = z.record(z.string().max(64), z.string().max(500));
export type Facts = z.infer<typeof facts>;

/** Text about a node, sent when it changes: `fact.system` holds `boot_id` and `kernel`. */
export const FACT: MessageType<Facts> = { name: "fact", schema: facts, family: true };

// Numbers from sensors. `metric.memory` with the value `used_bytes` is the series `memory.used_bytes`;
// `metric.filesystem` with the instance `/tmp` gives series such as `filesystem.used_bytes{/tmp}`.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";

export const LONGEST_PACE_MS = 86_400_000;

const LONGEST_KEY = 64;
const LONGEST_INSTANCE = 256;

const values = z.record(z.string().max(LONGEST_KEY), z.number());

const readings = z.object({
  values: values.optional(),
  instances: z.record(z.string().max(LONGEST_INSTANCE), values).optional(),
  /** The node that was measured, when the head measured it from outside. Ignored from an agent. */
  node: z.string().max(128).optional(),
  /** Added by the coordinator for a slow sensor, so that its readings stand until the next are due. */
  everyMs: z.number().max(LONGEST_PACE_MS).optional(),
});
export type Readings = z.infer<typeof readings>;

export const METRIC: MessageType<Readings> = { name: "metric", schema: readings, surelyFits, family: true };

/** The schema takes twice as long as parsing does. It is left what is rare, such as `everyMs`, and what is wrong. */
function surelyFits(json: unknown): boolean {
  if (!isObject(json)) return false;
  for (const key in json) {
    const fits = key === "values" ? areValues(json[key]) : key === "instances" && areInstances(json[key]);
    if (!fits) return false;
  }
  return true;
}

function areInstances(json: unknown): boolean {
  if (!isObject(json)) return false;
  for (const key in json) if (!isKey(key, LONGEST_INSTANCE) || !areValues(json[key])) return false;
  return true;
}

function areValues(json: unknown): boolean {
  if (!isObject(json)) return false;
  for (const key in json) if (!isKey(key, LONGEST_KEY) || !Number.isFinite(json[key])) return false;
  return true;
}

function isKey(key: string, longest: number): boolean {
  return key.length <= longest && key !== "__proto__";
}

function isObject(json: unknown): json is Record<string, unknown> {
  return typeof json === "object" && json !== null && !Array.isArray(json);
}

const facts = z.record(z.string().max(64), z.string().max(500));
export type Facts = z.infer<typeof facts>;

/** Text about a node, sent when it changes: `fact.system` holds `boot_id` and `kernel`. */
export const FACT: MessageType<Facts> = { name: "fact", schema: facts, family: true };

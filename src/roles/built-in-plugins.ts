// Which of Drover's own plugins the `plugins` key can tune, and how far. One that is not listed cannot be.

import { systemClock } from "../base/clock.ts";
import { IMPACT } from "../contracts/impact.ts";
import { nodeSensors } from "../sensors/node/index.ts";
import { Machine } from "../sensors/node/machine.ts";

export interface BuiltInPlugin {
  readonly name: string;
  readonly kind: "sensor" | "analyzer";
  readonly place: "node" | "head" | "both";
  /** Its own pace. Undefined: each round, or as its own settings say. */
  readonly everyMs?: number;
  readonly deadlineMs?: number;
  /** What rests on it. Such a one can be made faster, but not slower, quieter or off. */
  readonly neededBy?: string;
}

// A reboot is known by its boot id, and the kernel's log is read as it is written.
const FIXED = ["system-facts", "kernel-log"];
const NEEDED_BY: Readonly<Record<string, string>> = { temperature: "the watch on heat", job: "the phases of jobs" };

export function builtInPlugins(): BuiltInPlugin[] {
  const sensors = nodeSensors(new Machine("/", systemClock)).filter(({ name }) => !FIXED.includes(name));
  return [
    ...sensors.map(
      ({ name, kind, everyMs, deadlineMs }): BuiltInPlugin => ({
        name,
        kind,
        place: "node",
        everyMs,
        deadlineMs,
        neededBy: NEEDED_BY[name],
      }),
    ),
    { name: IMPACT, kind: "sensor", place: "both" },
    { name: "drift", kind: "analyzer", place: "head" },
    { name: "failing-jobs", kind: "analyzer", place: "head" },
  ];
}

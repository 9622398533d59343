// Publishes temperatures and fans. The BMC is asked only where hwmon has no temperature, or when a check asks it.

import { subtype } from "../../../contracts/envelope.ts";
import { METRIC } from "../../../contracts/readings.ts";
import { type Gauge, gaugeSeries } from "../../ipmi/gauge.ts";
import type { Machine } from "../machine.ts";
import type { MakeSensor } from "../node-sensor.ts";
import { Hwmon } from "./hwmon.ts";
import { LocalBmc } from "./local-bmc.ts";

const EVERY_MS = 60_000;
// For what takes a child process. A little longer than the default check's pace, whose readings then serve.
const CHILD_EVERY_MS = 310_000;

export function gaugeSensor(subject: "temperature" | "fan"): MakeSensor {
  return (machine) => {
    const type = subtype(METRIC, subject);
    return {
      kind: "sensor",
      name: subject,
      produces: [type],
      everyMs: EVERY_MS,
      deadlineMs: 2 * EVERY_MS,
      sample(context, maxAgeMs = CHILD_EVERY_MS) {
        const hwmon = machine.shared(Hwmon);
        const sources = [hwmon.has(subject) ? hwmon.survey(maxAgeMs) : undefined, fromBmc(machine, maxAgeMs)];
        if (sources.every((source) => source === undefined)) return;
        return Promise.all(sources).then((lists) => {
          const instances = gaugeSeries(lists.flatMap((list) => list ?? []).filter((one) => one.subject === subject));
          if (Object.keys(instances).length > 0) context.publish(type, { instances });
        });
      },
    };
  };
}

function fromBmc(machine: Machine, maxAgeMs: number): Promise<Gauge[]> | undefined {
  const bmc = machine.shared(LocalBmc);
  // A BMC that fails must not take hwmon's readings with it. The check that asked it says what is wrong.
  if (machine.shared(Hwmon).has("temperature")) return bmc.poll.recent(CHILD_EVERY_MS)?.catch(() => []);
  return bmc.poll.recent(maxAgeMs) ?? (bmc.whyUnusable() === undefined ? bmc.poll.reader(0)() : undefined);
}

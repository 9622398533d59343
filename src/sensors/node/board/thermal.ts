// Publishes temperatures and fans. The BMC is asked only where hwmon has no temperature, or when a check asks it.

import { subtype } from "../../../contracts/envelope.ts";
import { METRIC } from "../../../contracts/readings.ts";
import { type Gauge, gaugeSeries } from "../../ipmi/gauge.ts";
import type { Machine } from "../machine.ts";
import type { MakeSensor } from "../node-sensor.ts";
import { Hwmon } from "./hwmon.ts";
import { LocalBmc } from "./local-bmc.ts";

const EVERY_MS = 60_000;
const BMC_EVERY_MS = 300_000;

export function gaugeSensor(subject: "temperature" | "fan"): MakeSensor {
  return (machine) => {
    const type = subtype(METRIC, subject);
    let readHwmon: (() => Promise<Gauge[]>) | undefined;
    return {
      kind: "sensor",
      name: subject,
      produces: [type],
      everyMs: EVERY_MS,
      deadlineMs: 2 * EVERY_MS,
      sample(context) {
        const hwmon = machine.shared(Hwmon);
        readHwmon ??= hwmon.poll.reader(EVERY_MS);
        const sources = [hwmon.has(subject) ? readHwmon() : undefined, fromBmc(machine)];
        if (sources.every((source) => source === undefined)) return;
        return Promise.all(sources).then((lists) => {
          const instances = gaugeSeries(lists.flatMap((list) => list ?? []).filter((one) => one.subject === subject));
          if (Object.keys(instances).length > 0) context.publish(type, { instances });
        });
      },
    };
  };
}

function fromBmc(machine: Machine): Promise<Gauge[]> | undefined {
  const bmc = machine.shared(LocalBmc);
  const recent = bmc.poll.recent(BMC_EVERY_MS);
  // A BMC that fails must not take hwmon's readings with it. The check that asked it says what is wrong.
  if (machine.shared(Hwmon).has("temperature")) return recent?.catch(() => []);
  return recent ?? (bmc.whyUnusable() === undefined ? bmc.poll.reader(0)() : undefined);
}

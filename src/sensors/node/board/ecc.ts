// Memory errors, as the kernel's EDAC drivers have counted them since they were loaded.

import { join } from "node:path";
import { oneLine } from "../../../base/text.ts";
import type { Machine } from "../machine.ts";
import type { NodeSensor, Values } from "../node-sensor.ts";
import { growth, rateSensor } from "../rates.ts";
import { integerOf, namesIn, seldom, textAt } from "./sysfs.ts";

const EDAC = "sys/devices/system/edac/mc";

export interface EccCounts {
  readonly corrected: number;
  readonly uncorrected: number;
}

export class Edac {
  private readonly controllers: () => string[];

  constructor(private readonly machine: Machine) {
    this.controllers = seldom(machine, () => namesIn(join(machine.root, EDAC), /^mc\d+$/));
  }

  /** Undefined without a memory controller. Throws for a counter that is not a number. */
  read(): EccCounts | undefined {
    if (this.controllers().length === 0) return undefined;
    return { corrected: this.sum("ce_count"), uncorrected: this.sum("ue_count") };
  }

  /** For how long the counters have run; 0 if nothing says. */
  countedMs(): number {
    const { root } = this.machine;
    const since = textAt(root, EDAC, this.controllers()[0] ?? "", "seconds_since_reset") ?? textAt(root, "proc/uptime");
    return 1000 * (Number.parseFloat(since ?? "") || 0);
  }

  /** The label of the module with the most errors of this kind, where the driver knows modules. */
  worstModule(kind: "ce" | "ue"): string | undefined {
    const modules = this.controllers().flatMap((controller) => {
      const folder = join(this.machine.root, EDAC, controller);
      return namesIn(folder, /^(dimm|rank)\d+$/).map((name) => ({
        label: textAt(folder, name, "dimm_label") || `${controller}/${name}`,
        errors: integerOf(textAt(folder, name, `dimm_${kind}_count`)),
      }));
    });
    return modules.filter(({ errors }) => errors > 0).sort((a, b) => b.errors - a.errors)[0]?.label;
  }

  private sum(file: string): number {
    let total = 0;
    for (const controller of this.controllers()) {
      const path = `${EDAC}/${controller}/${file}`;
      const text = this.machine.files.read(path);
      if (text === undefined) throw new Error(`/${path} is absent`);
      if (!(integerOf(text) >= 0)) throw new Error(`/${path} holds "${oneLine(text, 40)}", which is not a count`);
      total += Number(text);
    }
    return total;
  }
}

export function eccSensor(machine: Machine): NodeSensor {
  const read = (): EccCounts | undefined => machine.shared(Edac).read();
  const sensor = rateSensor("ecc", machine.clock, read, (now, before, seconds) => {
    const values: Values = { corrected_errors: now.corrected, uncorrected_errors: now.uncorrected };
    const rate = growth(now.corrected, before?.corrected ?? Number.NaN) / seconds;
    // One error in a long round would vanish at two decimals.
    if (Number.isFinite(rate)) values.corrected_per_second = Number(rate.toPrecision(3));
    return { values };
  });
  return { ...sensor, everyMs: 60_000 };
}

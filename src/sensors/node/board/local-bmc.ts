// The sensors of this node's own BMC, through ipmitool and /dev/ipmi0.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Gauge } from "../../ipmi/gauge.ts";
import { parseSensorTable, withLimits } from "../../ipmi/sensor-table.ts";
import type { Machine } from "../machine.ts";
import { Poll } from "./poll.ts";
import { mayRead, seldom } from "./sysfs.ts";
import { Tool } from "./tool.ts";

const DEVICES = ["dev/ipmi0", "dev/ipmi/0", "dev/ipmidev/0"];

export class LocalBmc {
  readonly poll: Poll<Gauge[]>;
  /** Why it cannot be read, if it cannot. */
  readonly whyUnusable: () => string | undefined;

  constructor(machine: Machine) {
    const ipmitool = new Tool("ipmitool", 50_000);
    this.whyUnusable = seldom(machine, () => {
      const device = DEVICES.find((path) => existsSync(join(machine.root, path)));
      if (device === undefined) return "there is no /dev/ipmi0";
      return mayRead(join(machine.root, device)) ? ipmitool.whyUnusable() : `this user may not read /${device}`;
    });
    this.poll = new Poll(machine.clock, async () => {
      const gauges = parseSensorTable(await ipmitool.run(["sdr", "elist"]));
      return withLimits(gauges, () => ipmitool.run(["sensor"]));
    });
  }
}

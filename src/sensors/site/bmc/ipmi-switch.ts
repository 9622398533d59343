// A node's power over IPMI. Only the commands that switch it ask for more than the privilege to read.

import { messageOf } from "../../../base/errors.ts";
import type { PowerCommand } from "../../../contracts/power-control.ts";
import type { BmcSwitch, BmcTarget } from "./bmc-client.ts";
import { ipmitool, parsePowerStatus } from "./ipmi-client.ts";

const WORDS: Record<PowerCommand, string> = { on: "on", "shut-down": "soft", off: "off", cycle: "cycle" };

export class IpmiSwitch implements BmcSwitch {
  constructor(private readonly target: BmcTarget) {}

  async isOn(): Promise<boolean> {
    const on = parsePowerStatus(await ipmitool(this.target, ["chassis", "power", "status"]));
    if (on === undefined) throw new Error(`${this.target.host}: ipmitool does not say whether the power is on`);
    return on;
  }

  async send(command: PowerCommand): Promise<void> {
    const { target } = this;
    const privilege = target.privilege === "administrator" ? target.privilege : "operator";
    try {
      await ipmitool({ ...target, privilege }, ["chassis", "power", WORDS[command]]);
    } catch (cause) {
      const refused = /privilege|Unable to establish/i.test(messageOf(cause));
      if (!refused) throw cause;
      throw new Error(`${messageOf(cause)}; to switch the power, ${target.user} needs the privilege operator`);
    }
  }
}

// Switches nodes through their BMCs, by the settings in force at each call.

import { DroverError } from "../../../base/errors.ts";
import type { PowerCommand, PowerControl } from "../../../contracts/power-control.ts";
import { type BmcSwitch, type BmcTarget, targetOf } from "./bmc-client.ts";
import type { BmcGroup } from "./settings.ts";

export class BmcPower implements PowerControl {
  constructor(
    private readonly groups: () => readonly BmcGroup[],
    private readonly connect: (target: BmcTarget) => BmcSwitch,
  ) {}

  covers(node: string): boolean {
    return this.groupOf(node) !== undefined;
  }

  async isOn(node: string): Promise<boolean> {
    return this.switchOf(node).isOn();
  }

  async send(node: string, command: PowerCommand): Promise<void> {
    const bmc = this.switchOf(node);
    // BMCs refuse a command that would change nothing, and some take a soft stop as a press of the button.
    const on = await bmc.isOn();
    const wantedOn = command === "on" || command === "cycle";
    if (!on && wantedOn) await bmc.send("on");
    else if (on && command !== "on") await bmc.send(command);
  }

  private groupOf(node: string): BmcGroup | undefined {
    return this.groups().find((group) => group.nodes.has(node));
  }

  private switchOf(node: string): BmcSwitch {
    const group = this.groupOf(node);
    if (group === undefined) throw new DroverError(`${node} has no entry in "bmc"`);
    return this.connect(targetOf(group, node));
  }
}

// A node's power over Redfish: the system's PowerState, and its action ComputerSystem.Reset.

import type { PowerCommand } from "../../../contracts/power-control.ts";
import type { BmcSwitch } from "./bmc-client.ts";
import { at, listAt, type RedfishService, textAt } from "./redfish-service.ts";

/** The best first. A forced restart also revives a frozen node, and more BMCs know it. */
const RESET_TYPES: Record<PowerCommand, readonly string[]> = {
  on: ["On", "ForceOn"],
  "shut-down": ["GracefulShutdown", "PushPowerButton"],
  off: ["ForceOff"],
  cycle: ["PowerCycle", "ForceRestart"],
};

/** Good for one command: it reads the system once. */
export class RedfishSwitch implements BmcSwitch {
  private system: unknown;

  constructor(
    private readonly service: RedfishService,
    private readonly host: string,
  ) {}

  async isOn(): Promise<boolean> {
    const state = textAt(await this.readSystem(), "PowerState");
    if (state === undefined) throw new Error(`${this.host}: the system has no PowerState`);
    return state !== "Off";
  }

  async send(command: PowerCommand): Promise<void> {
    const action = at(await this.readSystem(), "Actions", "#ComputerSystem.Reset");
    const target = textAt(action, "target");
    if (target === undefined) throw new Error(`${this.host}: the system has no action ComputerSystem.Reset`);
    const allowed = await this.allowedTypes(action);
    const wanted = RESET_TYPES[command];
    const type = wanted.find((each) => allowed.length === 0 || allowed.includes(each));
    if (type === undefined) throw new Error(`${this.host}: the system does not allow ${wanted.join(" or ")}`);
    await this.service.post(target, { ResetType: type });
  }

  private async readSystem(): Promise<unknown> {
    this.system ??= (await this.service.findSystem()).system;
    return this.system;
  }

  /** Empty where the service does not say. */
  private async allowedTypes(action: unknown): Promise<unknown[]> {
    const inline = listAt(action, "ResetType@Redfish.AllowableValues");
    if (inline.length > 0) return inline;
    const parameters = listAt(await this.service.get(textAt(action, "@Redfish.ActionInfo")), "Parameters");
    const resetType = parameters.find((parameter) => at(parameter, "Name") === "ResetType");
    return listAt(resetType, "AllowableValues");
  }
}

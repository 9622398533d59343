// Switching nodes on and off from outside, whatever the protocol of their BMCs.

/** `shut-down` asks the operating system to stop, as the power button does; `off` cuts the power. */
export type PowerCommand = "on" | "shut-down" | "off" | "cycle";

/** Each call has a deadline, and rejects with a cause that a person can act on. */
export interface PowerControl {
  /** A BMC is configured for the node. */
  covers(node: string): boolean;
  isOn(node: string): Promise<boolean>;
  /** `cycle` switches on a node that is off. */
  send(node: string, command: PowerCommand): Promise<void>;
}

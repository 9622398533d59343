// Checks of the networks and of the file systems that are reached through them.

import type { CheckFamily } from "../../check-kind.ts";
import { ethernetCheck } from "./ethernet.ts";
import { infinibandCheck } from "./infiniband.ts";

export const FABRIC_CHECKS: CheckFamily = {
  kinds: [infinibandCheck, ethernetCheck],
  defaults: [{ id: "infiniband", check: "infiniband", optional: true }],
};

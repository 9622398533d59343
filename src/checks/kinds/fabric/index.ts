// Checks of the networks and of the file systems that are reached through them.

import type { CheckFamily } from "../../check-kind.ts";
import { ethernetCheck } from "./ethernet.ts";
import { infinibandCheck } from "./infiniband.ts";
import { lustreCheck } from "./lustre.ts";
import { nfsCheck } from "./nfs.ts";

export const FABRIC_CHECKS: CheckFamily = {
  kinds: [infinibandCheck, ethernetCheck, nfsCheck, lustreCheck],
  defaults: [
    { id: "infiniband", check: "infiniband", optional: true },
    // A server that is away is missed by every node at once, and draining them mends nothing.
    { id: "nfs", check: "nfs", optional: true, severity: "warning" },
    { id: "lustre", check: "lustre", optional: true, severity: "warning" },
  ],
};

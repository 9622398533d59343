import type { CheckFamily } from "../../check-kind.ts";
import { dmiCheck } from "./dmi.ts";
import { fileCheck } from "./file.ts";
import { kswapdCheck } from "./kswapd.ts";
import { pingCheck } from "./ping.ts";
import { socketCheck } from "./socket.ts";

export const SYSTEM_CHECKS: CheckFamily = {
  kinds: [fileCheck, dmiCheck, socketCheck, pingCheck, kswapdCheck],
  defaults: [],
};

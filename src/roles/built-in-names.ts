// What Drover's own plugins are called, and the message types that they declare.

import { systemClock } from "../base/clock.ts";
import { FASTER_RULES } from "../checks/faster-rules.ts";
import { NodeChecks } from "../checks/node-checks.ts";
import { IMPACT, SAMPLE } from "../contracts/impact.ts";
import { CLEAR_FAULTS, CONFIGURE, RUN_CHECKS } from "../contracts/requests.ts";
import { CLEAR_JOBS, PERFORM_STEP, STOP_MACHINE } from "../contracts/steps.ts";
import { END_JOB, LOCATE_DROVER, RUN_JOB } from "../contracts/verification-requests.ts";
import type { Declaration } from "../fleet/plugins/message-types.ts";
import type { Plugin } from "../plugins/plugin.ts";
import { InventorySensor } from "../sensors/node/inventory/sensor.ts";

const REQUESTS = [
  CONFIGURE,
  RUN_CHECKS,
  CLEAR_FAULTS,
  SAMPLE,
  PERFORM_STEP,
  CLEAR_JOBS,
  STOP_MACHINE,
  LOCATE_DROVER,
  RUN_JOB,
  END_JOB,
];
/** The head hosts these only once they are configured, and must then find their names free. */
const ON_DEMAND = [
  "bmc",
  "syslog",
  "snmp",
  "dcache",
  "mailbox",
  "links",
  "sources",
  "head-checks",
  "drift",
  "failing-jobs",
  "batch-switches",
  "batch-reservations",
  "nhc-comparison",
  "plugin-checks",
  FASTER_RULES,
];

/** `onHead` are those that the head hosts now. */
export function builtInDeclarations(onHead: readonly Plugin[]): Declaration[] {
  const onNodes = new NodeChecks({ root: "/", clock: systemClock, commands: { kind: "refuse" } }).plugins;
  const inventory = new InventorySensor(systemClock, async () => {});
  const hosted = [...onNodes, inventory, inventory.onRequest, ...onHead].map((plugin) => ({
    name: plugin.name,
    produces: plugin.produces.map(({ name }) => name),
    consumes: plugin.kind === "analyzer" ? plugin.consumes : [],
  }));
  const names = [
    IMPACT,
    ...REQUESTS.map(({ name }) => name),
    ...ON_DEMAND,
    ...onNodes.map(({ name }) => `head-${name}`),
  ];
  const others = names.map((name) => ({ name, produces: [], consumes: [] }));
  return [...hosted, ...others].map((declared) => ({ ...declared, origin: "built-in" }));
}

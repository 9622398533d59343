// The sensor through which a node's kernel-log checks publish their lines. It does nothing in a round.

import type { Occurrence } from "../../contracts/events.ts";
import type { Machine } from "../node/machine.ts";
import type { NodeSensor } from "../node/node-sensor.ts";
import { LOG_EVENT, LogEvents } from "./log-events.ts";

const REMEMBERED_LINES = 1000;

export class KernelEvents {
  /** Undefined in a single run of the checks. */
  events: LogEvents | undefined;
  private readonly reported = new Set<string>();

  /** Two checks that match one line make one event. False if the line was only counted. */
  report(sequence: number, reason: string, occurrence: Occurrence): boolean {
    const key = `${sequence} ${reason}`;
    if (this.reported.has(key)) return true;
    if (!this.events?.report(reason, occurrence)) return false;
    if (this.reported.size >= REMEMBERED_LINES) this.reported.clear();
    this.reported.add(key);
    return true;
  }
}

export function kernelLogSensor(machine: Machine): NodeSensor {
  return {
    kind: "sensor",
    name: "kernel-log",
    produces: [LOG_EVENT],
    start(context) {
      machine.shared(KernelEvents).events = new LogEvents(machine.clock, context);
    },
    close: () => machine.shared(KernelEvents).events?.close(),
  };
}

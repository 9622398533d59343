// Traffic of each network interface that has ever carried any, from /proc/net/dev.

import type { Machine } from "./machine.ts";
import { type NodeSensor, put, type Values } from "./node-sensor.ts";
import { growth, perInstance, rateSensor } from "./rates.ts";

// Bytes and errors are the 1st and 3rd of eight counters each way. Containers' veth ends come and go by the hundred.
const ROW = /^ *(?!lo:|veth)([^\s:]{1,64}): *(\S+) +\S+ +(\S+)(?: +\S+){5} +(\S+) +\S+ +(\S+)/gm;

interface Traffic {
  readonly received: number;
  readonly sent: number;
  readonly receiveErrors: number;
  readonly sendErrors: number;
}

export function networkSensor({ files, clock }: Machine): NodeSensor {
  const read = (): Map<string, Traffic> | undefined => {
    const text = files.readTable("proc/net/dev");
    if (text === undefined) return undefined;
    const interfaces = new Map<string, Traffic>();
    for (let row = ROW.exec(text); row; row = ROW.exec(text)) {
      if (row[2] === "0" && row[3] === "0" && row[4] === "0" && row[5] === "0") continue;
      interfaces.set(row[1] ?? "", {
        received: Number(row[2]),
        receiveErrors: Number(row[3]),
        sent: Number(row[4]),
        sendErrors: Number(row[5]),
      });
    }
    return interfaces;
  };
  return rateSensor("network", clock, read, (interfaces, earlier, seconds) =>
    perInstance(interfaces, earlier, (now, before) => {
      const errors = growth(now.receiveErrors, before.receiveErrors) + growth(now.sendErrors, before.sendErrors);
      const values: Values = {};
      put(values, "receive_bytes_per_second", Math.round(growth(now.received, before.received) / seconds));
      put(values, "transmit_bytes_per_second", Math.round(growth(now.sent, before.sent) / seconds));
      put(values, "errors_per_second", errors / seconds);
      return values;
    }),
  );
}

// Traffic of each whole disk that has ever been used, from /proc/diskstats.

import type { Machine } from "./machine.ts";
import { type NodeSensor, put, type Values } from "./node-sensor.ts";
import { growth, perInstance, rateSensor } from "./rates.ts";

const SECTOR_BYTES = 512;
const NOT_A_DISK = /(?:z?ram|loop|fd|sr|(?:[hsv]|xv)d[a-z]+|\S+\dp)\d+ /.source;
// The name, then the 3rd, 7th and 10th counters: sectors read, sectors written, milliseconds busy.
const ROW = new RegExp(
  `^ *\\d+ +\\d+ (?!${NOT_A_DISK})(\\S{1,64}) \\S+ \\S+ (\\S+) \\S+ \\S+ \\S+ (\\S+) \\S+ \\S+ (\\S+)`,
  "gm",
);

interface Traffic {
  readonly read: number;
  readonly written: number;
  readonly busyMs: number;
}

export function diskSensor({ files, clock }: Machine): NodeSensor {
  const read = (): Map<string, Traffic> | undefined => {
    const text = files.readTable("proc/diskstats");
    if (text === undefined) return undefined;
    const disks = new Map<string, Traffic>();
    for (let row = ROW.exec(text); row; row = ROW.exec(text)) {
      if (row[2] === "0" && row[3] === "0") continue;
      disks.set(row[1] ?? "", { read: Number(row[2]), written: Number(row[3]), busyMs: Number(row[4]) });
    }
    return disks;
  };
  return rateSensor("disk", clock, read, (disks, earlier, seconds) =>
    perInstance(disks, earlier, (now, before) => {
      const values: Values = {};
      put(values, "read_bytes_per_second", Math.round((growth(now.read, before.read) * SECTOR_BYTES) / seconds));
      put(values, "write_bytes_per_second", Math.round((growth(now.written, before.written) * SECTOR_BYTES) / seconds));
      put(values, "busy_percent", Math.min(growth(now.busyMs, before.busyMs) / seconds / 10, 100));
      return values;
    }),
  );
}

// Uptime, and what identifies this boot: its id, kernel and operating system.

import { join } from "node:path";
import { readFileIfPresent } from "../../base/files.ts";
import { oneLine } from "../../base/text.ts";
import type { Facts } from "../../contracts/readings.ts";
import type { Machine } from "./machine.ts";
import { factSensor, metricSensor, type NodeSensor } from "./node-sensor.ts";

export function uptimeSensor({ files }: Machine): NodeSensor {
  return metricSensor("system", () => {
    const seconds = Number.parseInt(files.read("proc/uptime") ?? "", 10);
    return Number.isFinite(seconds) ? { values: { uptime_seconds: seconds } } : undefined;
  });
}

export function systemFactsSensor({ root, files, clock }: Machine): NodeSensor {
  let bootId: string | undefined;
  let facts: Facts | undefined;
  return factSensor("system", clock, () => {
    const current = files.read("proc/sys/kernel/random/boot_id");
    if (facts === undefined || current !== bootId) facts = describe(root, current);
    bootId = current;
    return facts;
  });
}

function describe(root: string, bootId: string | undefined): Facts {
  const read = (path: string): string | undefined => readFileIfPresent(join(root, path));
  const release = read("etc/os-release") ?? read("usr/lib/os-release") ?? "";
  const found = {
    boot_id: bootId,
    kernel: read("proc/sys/kernel/osrelease"),
    os: /^PRETTY_NAME=["']?(.*?)["']?$/m.exec(release)?.[1],
  };
  const facts: Facts = {};
  for (const [name, text] of Object.entries(found)) {
    if (text !== undefined) facts[name] = oneLine(text);
  }
  return facts;
}

// The built-in verification job, on this machine. It finds wrong results; whether a figure is too low, the head decides.

import { totalmem } from "node:os";
import { messageOf } from "../../../base/errors.ts";
import { oneLine, plural } from "../../../base/text.ts";
import { formatDuration, formatSize } from "../../../base/units.ts";
import type { Measurement, SelftestReport } from "../../../contracts/selftest.ts";
import type { SelftestName, SelftestOptions } from "../settings.ts";
import { Crew } from "./crew.ts";
import { testDisk } from "./disk.ts";
import { allowedCpus, cpuModel, isVirtual, sizeBeyondCaches, usableMemory } from "./hardware.ts";
import { testCpus, testMemory } from "./processor.ts";

// Raise it with any change that moves the figures, so that every node's past starts anew.
const METHOD = 1;

export async function selftest(options: SelftestOptions): Promise<SelftestReport> {
  const cpus = allowedCpus("/");
  const processor = cpuModel();
  // Another release of Node compiles the loops differently.
  const method = `${formatDuration(options.duration)}, method ${METHOD}, Node ${Number.parseInt(process.versions.node, 10)}`;
  const tests: Measurement[] = [];
  for (const name of new Set(options.tests)) {
    try {
      const { setup, ...findings } = await runTest(name, cpus, options);
      tests.push({ name, setup: [setup, processor, method].filter(Boolean).join(", "), ...findings });
    } catch (error) {
      tests.push({ name, setup: "", figures: [], problem: oneLine(messageOf(error)) });
    }
  }
  // The amounts are no part of a setup: a node that has lost CPUs or memory must answer to its past.
  return {
    machine: `${plural(cpus.length, "CPU")}, ${processor}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
    virtual: isVirtual("/"),
    tests,
  };
}

async function runTest(
  name: SelftestName,
  cpus: readonly number[],
  options: SelftestOptions,
): Promise<Omit<Measurement, "name">> {
  const durationMs = options.duration;
  if (name === "disk") return testDisk({ folder: options.disk_dir, bytes: options.disk_size, durationMs });
  const crew = await Crew.start(cpus);
  try {
    if (name === "cpu") return await testCpus(crew, durationMs);
    return await testMemory(crew, durationMs, memoryToUse(options.memory_size ?? sizeBeyondCaches("/", cpus)));
  } finally {
    await crew.close();
  }
}

/** At most half of what is free. Halving keeps the size, and so the setup, the same from one run to the next. */
function memoryToUse(wanted: number): number {
  const usable = usableMemory("/");
  let bytes = wanted;
  while (bytes > usable / 2) bytes /= 2;
  if (bytes < 1 << 20) throw new Error(`only ${formatSize(usable)} of memory is free`);
  return bytes;
}

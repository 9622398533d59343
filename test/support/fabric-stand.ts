// One check and the node's sensors on a tree of files, with a clock that the test moves.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { CheckRunner } from "../../src/checks/check-runner.ts";
import { checkList } from "../../src/checks/definitions.ts";
import { SensedNode } from "../../src/checks/sensed-node.ts";
import { ManualClock } from "./manual-clock.ts";
import { scratchDir } from "./scratch.ts";

export function stand(check: object, root: string, stateDir?: string) {
  const clock = new ManualClock();
  const node = new SensedNode({ root, clock, commands: { kind: "refuse" }, stateDir });
  const definitions = checkList.parse([{ id: "x", ...check }]);
  const [runner] = definitions.map((definition) => new CheckRunner(definition, node));
  node.watchFor(definitions);
  onTestFinished(() => node.machine.close());
  return {
    clock,
    machine: node.machine,
    clear: () => runner?.clear(),
    async verdict(laterMs = 30_000) {
      await clock.advance(laterMs);
      await node.sampleFor(definitions);
      const result = await runner?.run();
      return `${result?.status}: ${result?.message}`;
    },
    /** What the sensor publishes now. */
    async sample(name: string) {
      let published: unknown;
      const publish = (_: unknown, payload: unknown) => {
        published = payload;
      };
      await node.sensors.find((sensor) => sensor.name === name)?.sample?.({ publish });
      return published;
    },
  };
}

/** Puts shell scripts first on the PATH for the running test. They find `files` in their working folder. */
export function standInPrograms(scripts: Record<string, string>, files: Record<string, string> = {}): string {
  const programs = Object.entries(scripts).map(([name, body]) => [name, `#!/bin/sh\ncd "\${0%/*}"\n${body}\n`]);
  const folder = scratchDir({ ...files, ...Object.fromEntries(programs) });
  for (const name of Object.keys(scripts)) chmodSync(join(folder, name), 0o755);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return folder;
}

export function pciCard(address: string, vendor: string, kind: string): Record<string, string> {
  const folder = `sys/bus/pci/devices/${address}`;
  return {
    [`${folder}/vendor`]: `0x${vendor}\n`,
    [`${folder}/device`]: "0x101b\n",
    [`${folder}/class`]: `0x${kind}\n`,
  };
}

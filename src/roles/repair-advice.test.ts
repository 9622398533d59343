import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { loadConfig } from "./config.ts";
import { repairAdvice } from "./repair-advice.ts";

function load(repair: string) {
  const home = scratchDir();
  const checks = "checks: [{ id: Scratch, check: filesystem, mount: /tmp, max_used: 90% }]";
  writeFileSync(join(home, "drover.yaml"), `${checks}\nrepair: ${repair}\n`);
  return loadConfig(home, undefined);
}

test.each([
  ["{ checks: { SCRATCH: { mode: act }, hung: { mode: act }, bmc-Fan1: { mode: act } }, partitions: { gpu: {} } }", []],
  ["{ checks: { scrach: { mode: observe } } }", [/^repair.checks.scrach names no check.*did you mean scratch\?/]],
  ["{ partitions: { gpus: { mode: observe } } }", [/^repair.partitions.gpus names no partition.*did you mean gpu\?/]],
  ["{ hung: { steps: [power-cycle] } }", [/`bmc` is not set/]],
])("advice on %s", (repair, advice) => {
  expect(repairAdvice(load(repair), ["GPU"])).toEqual(advice.map((pattern) => expect.stringMatching(pattern)));
});

test.each([
  ["{ max_reboots: 5 }", /:2:\d+: .*such as 5\/1h/],
  ["{ max_power_cycles: 1/60d }", /up to 30d/],
  ["{ hold_after: { reboots: 0 } }", /expected 1 or more/],
  ["{ hung: { steps: [reboot] } }", /only be given power-cycle or hold/],
  ["{ checks: { scratch: { steps: [rebot] } } }", /reboot/],
  ["{ partitions: { gpu: { mod: act } } }", /did you mean "?mode/],
])("%s is refused", (repair, message) => {
  expect(() => load(repair)).toThrow(message);
});

test.each([
  ["5/1h", { kind: "count", nodes: 5, withinMs: 3_600_000 }],
  ["5 / h", { kind: "count", nodes: 5, withinMs: 3_600_000 }],
  ["10%/30M", { kind: "share", percent: 10, withinMs: 1_800_000 }],
])("the rate %s is read", (typed, limit) => {
  expect(load(`{ max_reboots: ${typed} }`).repair.max_reboots).toEqual(limit);
});

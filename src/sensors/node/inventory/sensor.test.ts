import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import type { CommandResult } from "../../../base/command.ts";
import { silentLog } from "../../../base/log.ts";
import type { InventoryReading } from "../../../contracts/inventory-reading.ts";
import { TypeRegistry } from "../../../contracts/registry.ts";
import { Coordinator } from "../../../plugins/coordinator.ts";
import { InventorySensor } from "./sensor.ts";

const MINUTE = 60_000;
const READING = { values: { "bios.version": "1" }, unread: {}, packages: [], settling: false };
const output = (reading: object) => ({ stdout: JSON.stringify(reading), stderr: "", truncated: false });

/** An agent that starts at 00:20. Its reader gives `results`, and after them the usual reading. */
function agent(...results: CommandResult[]) {
  const clock = new ManualClock(Date.UTC(2030, 0, 1, 0, 20));
  const runs: string[] = [];
  const sent: InventoryReading[] = [];
  const coordinator = new Coordinator({
    sender: "n1",
    clock,
    log: silentLog,
    types: new TypeRegistry(),
    send: (envelopes) => sent.push(...envelopes.map(({ payload }) => payload as InventoryReading)),
  });
  const sensor = new InventorySensor(
    clock,
    () => void coordinator.sampleNow("inventory"),
    async (argv) => {
      runs.push([new Date(clock.now()).toISOString().slice(11, 16), ...argv.slice(5)].join(" "));
      return results.shift() ?? { kind: "exited", status: 0, ...output(READING) };
    },
  );
  coordinator.add(sensor);
  coordinator.run(MINUTE);
  onTestFinished(() => coordinator.close());
  return { clock, sensor, runs, sent };
}

test("it reads once it has its settings, on the hour, and when they change", async () => {
  const { clock, sensor, runs } = agent();
  await clock.advance(MINUTE);
  sensor.configure(undefined);
  await clock.advance(50 * MINUTE);
  sensor.configure(undefined);
  await clock.advance(MINUTE);
  sensor.configure({ packages: ["glibc"], mpi: [] });
  await clock.advance(50 * MINUTE);
  expect(runs).toEqual(["00:21", "01:00", "01:12 --package=glibc", "02:00 --package=glibc"]);
});

test("after a boot it reads again", async () => {
  const { clock, sensor, runs } = agent({ kind: "exited", status: 0, ...output({ ...READING, settling: true }) });
  sensor.configure(undefined);
  await clock.advance(30 * MINUTE);
  expect(runs).toEqual(["00:20", "00:25"]);
});

test("a reader that cannot exit is heard, and no other is started beside it", async () => {
  let end = (): void => {};
  const gone = new Promise<void>((resolve) => {
    end = resolve;
  });
  const { clock, sensor, runs, sent } = agent({ kind: "timed-out", afterMs: 1, gone, ...output(READING) });
  sensor.configure(undefined);
  await clock.advance(41 * MINUTE);
  expect(sent).toEqual([READING, { ...READING, values: {}, unread: { "*": "an earlier reading still hangs" } }]);
  end();
  await clock.advance(10 * MINUTE);
  expect(runs).toEqual(["00:20", "01:05"]);
});

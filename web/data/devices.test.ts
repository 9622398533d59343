import { expect, test } from "vitest";
import { describeDevices, faults, field, state } from "./devices.ts";
import { formatReading } from "./format.ts";
import { phasesOn } from "./jobs.ts";

const columns = [
  { ...state("Link", "e.up", "down", "up"), minor: true },
  field("Heat", "e.t_celsius"),
  faults("Lost", "e.lost"),
];
const table = (readings: Record<string, number>) =>
  describeDevices({ title: "", table: { instance: "", columns } }, { readings })?.rows.map(({ name, values }) =>
    [name, ...values.map((value) => `${value?.text}${value?.alarm ? "!" : ""}`)].join(" "),
  );

test("a table has only the columns that have values, and its rows in natural order", () => {
  expect(table({ "e.lost{p10}": 2, "e.lost{p2}": 0, "other.lost{p3}": 1 })).toEqual(["p2 0", "p10 2!"]);
});

test("what every machine has makes no table, unless it is wrong", () => {
  expect(table({})).toBeUndefined();
  expect(table({ "e.up{eth0}": 1 })).toBeUndefined();
  expect(table({ "e.up{eth0}": 0 })).toEqual(["eth0 down!"]);
});

test.each([
  ["clock.offset_seconds", -2.5, "-2.5s"],
  ["clock.offset_seconds", 0.000_004, "0.004ms"],
  ["ecc.corrected_per_second", 0.000_278, "0.00028/s"],
  ["ethernet.speed_bits_per_second{eth0}", 1e8, "100 Mb/s"],
])("%s of %d keeps its sign and size", (series, value, text) => {
  expect(formatReading(series, value)).toBe(text);
});

test("a node shows its own phases of a job, else those of the node that runs the script", () => {
  const at = (seconds: number): string => new Date(1000 * seconds).toISOString();
  const phases = [
    { name: "staging", node: "a", time: at(0) },
    { name: "saving", node: "b", time: at(1) },
    { name: "running", node: "a", time: at(2) },
  ];
  expect(phasesOn("b", { phases, endedAt: null }, 9000)).toEqual([{ name: "saving", since: 1000, ms: 8000 }]);
  expect(phasesOn("c", { phases, endedAt: at(5) }, 9000)).toEqual([
    { name: "staging", since: 0, ms: 2000 },
    { name: "running", since: 2000, ms: 3000 },
  ]);
});

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { parsePowerReading } from "../site/bmc/ipmi-client.ts";
import { parseEventList } from "./event-list.ts";
import { describeGauge, isAlarm, namePatterns } from "./gauge.ts";
import { parseSensorTable } from "./sensor-table.ts";

test.each([
  ["T | 95.000 | degrees C | cr | na | na | na | 80.000 | 90.000 | 100.000", "critical", "T is 95 C (limit 90 C)"],
  ["F | 2000.000 | RPM | nc | 500.0 | 1000.0 | 2000.0 | na | na | na\r", "warning", "F is 2000 RPM (minimum 2000 RPM)"],
  ["T | 01h | unr | 3.1 | 255 degrees C", "faulty", "sensor fault: T reads an impossible 255 C"],
  ["T | 01h | ns | 3.1 | Disabled", "absent", "T gives no reading"],
  ["PS | 63h | ok | 10.2 | Presence detected, Failure detected", "critical", "PS: Presence detected, Failure detected"],
  ["PS | 63h | ok | 10.2 | Predictive Failure Deasserted", "ok", "PS: ok"],
  ["DIMM | 64h | ok | 32.1 | Correctable ECC", "warning", "DIMM: Correctable ECC"],
  ["DIMM | 64h | ok | 32.1 | Uncorrectable ECC", "critical", "DIMM: Uncorrectable ECC"],
])("%s", (row, state, message) => {
  expect(parseSensorTable(row).map((gauge) => [gauge.state, describeGauge(gauge)])).toEqual([[state, message]]);
});

test("what is no table or list is refused", () => {
  expect(() => parseSensorTable("a | b | c")).toThrow('ipmitool listed no sensors: "a | b | c"');
  expect(() => parseEventList("<html>")).toThrow("cannot be read");
  expect(parseEventList("")).toEqual([]);
});

test("an entry keeps its key when ipmitool or the sensor's name changes, and not when its number is reused", () => {
  const [older, newer, reused, panic] = parseEventList(
    [
      " 1a | 03/04/2025 | 10:00:00 | Memory #0x02 | Uncorrectable ECC | Asserted",
      " 1a | 03/04/25 | 10:00:00 UTC | Memory DIMM | Uncorrectable ECC | Asserted",
      " 1a | 03/05/25 | 10:00:00 UTC | Memory DIMM | Uncorrectable ECC | Asserted",
      " 1b | Linux kernel panic: Fatal excep",
    ].join("\n"),
  );
  expect(newer?.key).toBe(older?.key);
  expect(reused?.key).not.toBe(older?.key);
  expect([older?.severity, panic?.severity]).toEqual(["critical", "critical"]);
});

test("in a pattern only * is special", () => {
  const [pattern] = namePatterns().parse("cpu* (1.2v)");
  expect(["CPU1 (1.2V)", "CPU1 (1x2V)", "a CPU (1.2V)"].map((name) => pattern?.matches(name))).toEqual([
    true,
    false,
    false,
  ]);
});

describeWith([needs.samples()], "real BMCs' output", () => {
  const sample = (name: string) => readFileSync(`${SAMPLES}/ipmi/ipmitool-${name}.txt`, "utf8");

  test.each([
    ["sensor", "Temp 2", 20],
    ["sdr", "Planar 12V", 12.04],
    ["sdr-elist", "Power Supply 1", 110],
  ])("%s: every row is read, and none is an alarm", (file, name, value) => {
    const gauges = parseSensorTable(sample(file));
    expect(new Set(gauges.map((gauge) => gauge.name)).size).toBe(sample(file).trim().split("\n").length);
    expect(gauges.find((gauge) => gauge.name === name)?.value).toBe(value);
    expect(gauges.filter(isAlarm)).toEqual([]);
  });

  test("the event log and the power reading", () => {
    expect(parseEventList(sample("sel-list")).map(({ severity, message }) => `${severity} ${message}`)).toEqual([
      "warning Voltage #0x4d: Upper Non-critical going high, asserted (logged 12/24/2022 13:58:36)",
      "info Critical Interrupt #0x90: Bus Fatal Error, deasserted (logged 01/18/2023 14:49:30)",
    ]);
    expect(parsePowerReading(sample("dcmi-power"))).toBe(167);
  });
});

import { expect, test } from "vitest";
import { HostNames } from "./host-names.ts";
import { parseLogLine } from "./log-line.ts";

const exact = (time: string) => ({ kind: "exact", ms: Date.parse(time) });
const yearless = { kind: "yearless", month: 2, day: 5, time: "06:07:08" };

test.each([
  ["<3>Mar  5 06:07:08 n1 kernel: [  12.500000] a: b", yearless, "n1"],
  ["\ufeffMAR 05 06:07:08 n1.example.org kernel: a: b\r", yearless, "n1.example.org"],
  ["Mar  5 06:07:08 kernel: a: b", yearless, undefined],
  ["Mar  5 06:07:08 fd00::1 kernel: a: b", yearless, "fd00::1"],
  ["Mar  5 06:07:08 n1 kernel: message repeated 4 times: [ [1.5][  T12] a: b]", yearless, "n1"],
  ["Mar  5 2024 06:07:08 n1 kernel[0]: a: b", exact("2024-03-05T06:07:08"), "n1"],
  ["2024-03-05T06:07:08.250000+01:00 n1 kernel: a: b", exact("2024-03-05T05:07:08.250Z"), "n1"],
  ["2024-03-05T06:07:08+0100 n1 kernel: a: b", exact("2024-03-05T05:07:08Z"), "n1"],
  ['<3>1 2024-03-05T06:07:08Z n1 kernel - - [x@1 k="\\] v"][y] \ufeffa: b', exact("2024-03-05T06:07:08Z"), "n1"],
  ["<3>1 - - kernel - - - a: b", { kind: "none" }, undefined],
  ["kern  :err   : 2024-03-05T06:07:08,250000+00:00 a: b", exact("2024-03-05T06:07:08.250Z"), undefined],
  ["[Tue Mar  5 06:07:08 2024] a: b", exact("2024-03-05T06:07:08"), undefined],
  ["<3>[   12.500000] a: b", { kind: "since-boot", ms: 12_500 }, undefined],
  ["3,41,12500000,-,caller=T1;a: b", { kind: "since-boot", ms: 12_500 }, undefined],
])("reads %s", (line, stamp, host) => {
  expect(parseLogLine(line)).toEqual({ stamp, host, program: "kernel", text: "a: b" });
});

test.each(["hello", "Foo  5 06:07:08 n1 kernel: a", "[Tue Feb 30 06:07:08 2024] a", "2024-13-05T06:07:08Z n1 k: a"])(
  "refuses %s",
  (line) => expect(parseLogLine(line)).toBeUndefined(),
);

test("a host is found with or without its domain, unless that is ambiguous", () => {
  const names = new HostNames(["n1", "GPU1.a.org", "x.a.org", "x.b.org", "10"]);
  const hosts = ["N1.example.org", "gpu1", "x.b.org", "x", "10.0.0.1", "n2"];
  expect(hosts.map((host) => names.nodeOf(host))).toEqual(["n1", "GPU1.a.org", "x.b.org", ...Array(3).fill(undefined)]);
});

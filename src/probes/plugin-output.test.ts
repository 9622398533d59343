import { expect, test } from "vitest";
import type { ProbeResult } from "../contracts/probes.ts";
import { exitStatusOf, pluginLines, reportOf } from "./plugin-output.ts";

const RESULT: ProbeResult = {
  probe: "simple",
  site: "alpha",
  host: "ce.example.org",
  status: "CRITICAL",
  summary: "mpich: compilation fails",
  findings: [{ code: "compile", status: "CRITICAL", message: "mpich: compilation fails" }],
  flavours: [
    { flavour: "openmpi", status: "OK", output: "fine", latencyUs: 12.34567, bandwidthBytesPerSecond: 1.25e10 },
    { flavour: "mpich", status: "CRITICAL", stage: "compile", output: "p.c:1: no mpi.h\n\n  1 | #include <mpi.h>\n" },
  ],
  startedAt: "2031-05-17T08:00:00.000Z",
  endedAt: "2031-05-17T08:00:04.500Z",
};

test("a result is a status line with performance data, its findings, and what a failed stage printed", () => {
  expect(pluginLines(reportOf(RESULT))).toEqual([
    "CRITICAL: mpich: compilation fails | openmpi_latency=12.346us openmpi_bandwidth=12500000000B time=4.5s",
    "CRITICAL: mpich: compilation fails",
    "Output of mpich, stage compile:",
    "> p.c:1: no mpi.h",
    ">   1 / #include <mpi.h>",
  ]);
});

test("others' text adds no line, no performance data and no control character", () => {
  const text = "a|b=1\nOK: fine\x1b[2J";
  const figures = [
    { label: "a b='|", value: 1e21 },
    { label: "nan", value: Number.NaN },
  ];
  expect(pluginLines({ status: "WARNING", summary: text, details: [text], figures })).toEqual([
    "WARNING: a/b=1 OK: fine [2J | a_b___=1000000000000000000000",
    "a/b=1 OK: fine [2J",
  ]);
});

test("the exit statuses are Nagios's", () => {
  expect((["OK", "WARNING", "CRITICAL", "UNKNOWN"] as const).map(exitStatusOf)).toEqual([0, 1, 2, 3]);
});

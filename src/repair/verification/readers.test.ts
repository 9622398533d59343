// The outputs are made up, in the layouts that the tools' sources print.

import { expect, test } from "vitest";
import { judge } from "./judge.ts";
import { observeSiteJob } from "./observe.ts";
import { verifySchema } from "./settings.ts";

/** The fault, or else the figures. */
function verdict(rules: object, stdout: string, ending: object = {}) {
  const [job] = verifySchema().parse({ jobs: [{ id: "job", run: ["tool"], ...rules }] }).jobs;
  const result = { kind: "exited", status: 0, stdout, stderr: "", truncated: false, ...ending };
  const { message, figures } = judge(observeSiteJob(job, result, ""), [], []);
  return message ?? figures.map(({ value }) => value);
}

const dcgm = (...rows: [string, string][]) =>
  [
    "Successfully ran diagnostic for group.",
    `+${"-".repeat(27)}+${"-".repeat(48)}+`,
    ...[["Diagnostic", "Result"], ...rows].map(([name, result]) => `| ${name.padEnd(26)}| ${result.padEnd(47)}|`),
  ].join("\n");

test.each([
  [dcgm(["Denylist", "Pass"], ["PCIe", "Pass - All"], ["EUD Test", "Skip - All"]), []],
  [dcgm(["software", "Pass"], ["", "GPU0: Pass"], ["Info", "Failures: none"]), []],
  [dcgm(["GPU Memory", "Pass - GPUs: 0, 1"], ["", "Fail - GPU: 2"]), "it printed: | | Fail - GPU: 2 |"],
  [dcgm(["software", "Pass"], ["memory", "Fail"], ["", "GPU0: Fail"]), "it printed: | memory | Fail |"],
  [dcgm(["pcie", "Pass"], ["", "GPU3: Fail"]), "it printed: | | GPU3: Fail |"],
  [dcgm(["PCIe", "Skip - All"]), "it printed no line that matches \\| Pass\\b"],
])("dcgm %#", (output, expected) => expect(verdict({ reader: "dcgm" }, output)).toEqual(expected));

const nccl = (wrong: string, bandwidth: string, tag = "") =>
  `${tag}  1073741824     268435456     float     sum      -1   5210.4  206.08  360.64      0\n` +
  `${tag}# Out of bounds values : ${wrong}\n${tag}# Avg bus bandwidth    : ${bandwidth}\n#\n`;

test.each([
  [nccl("0 OK", "360.5 "), [360.5]],
  [nccl("0 OK", "1.2e+03 OK", "[1,0]<stdout>:"), [1200]],
  [nccl("0 OK", "85.25 "), "bus_bandwidth is 85.25 GB/s (limit 300)"],
  [nccl("10 FAILED", "360.5 "), "it printed: # Out of bounds values : 10 FAILED"],
  [nccl("0 OK", "-nan "), 'its output cannot be judged: bus_bandwidth is "-nan", which is no number'],
])("nccl %#", (output, expected) => expect(verdict({ reader: "nccl", min: 300 }, output)).toEqual(expected));

const perftest = (average: string, unit = "Gb/sec") =>
  " local address: LID 0x11 QPN 0x0047 PSN 0x1c2d3e\n" +
  ` #bytes     #iterations    BW peak[${unit}]    BW average[${unit}]   MsgRate[Mpps]\n` +
  ` 65536      5000             198.20             ${average} \t\t   0.376001\n`;

test.each([
  [perftest("197.15"), [197.15]],
  [perftest("197.15") + perftest("98.50"), "bandwidth is 98.5 Gb/s (limit 180)"],
  [perftest("6000.00", "MiB/sec"), "it printed no line that matches BW average\\[Gb/sec\\]"],
])("perftest %#", (output, expected) => expect(verdict({ reader: "perftest", min: 180 }, output)).toEqual(expected));

test("a site's own rules", () => {
  const values = [{ name: "latency", pattern: "^took (\\S+)", unit: "us", max: 5 }];
  expect(verdict({ values }, "took 2\r\n")).toEqual([2]);
  expect(verdict({ values }, "took 2\ntook 4\n")).toEqual([4]);
  expect(verdict({ values }, "took 2\ntook 7\n")).toBe("latency is 7 us (limit 5)");
  expect(verdict({ values }, "")).toMatch(/latency is missing/);
  expect(verdict({ values }, "took 2\n", { truncated: true })).toMatch(/printed more than can be read/);
  expect(verdict({}, "", { status: 3, stderr: "no device\n" })).toBe(
    "tool exited with status 3 (expected 0): no device",
  );
  expect(verdict({ expect_status: [0, 3] }, "", { status: 3 })).toEqual([]);
  expect(verdict({}, "", { kind: "timed-out", afterMs: 60_000 })).toMatch(/^tool .* 1m/);
});

test("a pattern cannot hang the head, and the readers get through the most that a job can print", () => {
  expect(verdict({ require: ["^(a+)+$"] }, `${"a".repeat(200)}b`)).toMatch(/cannot be judged|no line that matches/);
  const chatter = "node1:4242:4242 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM\n".repeat(14_000);
  expect(verdict({ reader: "nccl", min: 1 }, chatter + nccl("0 OK", "2 "))).toEqual([2]);
});

test.each([
  [{ reader: "nccl" }, "reader", "give min (in GB/s), tolerance or both"],
  [{ reader: "dcgm", min: 1 }, "min", "needs the reader nccl or perftest"],
  [{ require: ["("] }, "require.0", "not a valid regular expression"],
  [{ values: [{ name: "x", pattern: "\\d+" }] }, "values.0.pattern", "in parentheses"],
  [{ run: "dcgmi diag" }, "run", "as a list"],
  [{ run: ["dcgmi diag"] }, "run", "commas between its arguments"],
  [{ id: "cpu" }, "id", "the built-in job has this name"],
])("the job %j is refused", (rules, path, message) => {
  const { error } = verifySchema().safeParse({ jobs: [{ id: "job", run: ["tool"], ...rules }] });
  expect(error?.issues.map((issue) => [issue.path.join("."), issue.message])).toEqual([
    [`jobs.0.${path}`, expect.stringContaining(message)],
  ]);
});

test.each([
  [{ tolerance: 0.25 }, "tolerance", "expected a percentage"],
  [{ duration: "5m", timeout: "10m" }, "timeout", "sound nodes would run out of time"],
])("the self-test %j is refused", (selftest, key, message) => {
  const { error } = verifySchema().safeParse({ selftest });
  expect(error?.issues).toMatchObject([{ path: ["selftest", key], message: expect.stringContaining(message) }]);
});

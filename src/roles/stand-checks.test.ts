// The test stand with its real checks, on small Python plugins.

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { runTest } from "../plugins/stand/run-test.ts";
import { openSuite } from "../plugins/stand/suite.ts";
import { standChecks } from "./stand-checks.ts";

const python = (kind: string, body: string) =>
  `import os, signal, time\nfrom drover import *\nclass P(${kind}):${body}\nP.run()\n`;

/** Each list of steps is a test. */
async function run(plugin: string, top: string, tests: string[][], files: Record<string, string> = {}) {
  const listed = tests.map((steps) => `  - name: t\n    steps:\n${steps.map((step) => `      - ${step}\n`).join("")}`);
  const all = { "plugin.py": plugin, "test.yaml": `${top}\ntests:\n${listed.join("")}`, ...files };
  const root = scratchDir(Object.fromEntries(Object.entries(all).map(([name, text]) => [`p/${name}`, text])));
  const results = [];
  for (const plan of (await openSuite(join(root, "p"), {})).plans) results.push(await runTest(plan, standChecks));
  return results;
}

const ECHO = python(
  "Analyzer",
  `
    consumes = ["metric.t", "custom.in"]
    produces = ["custom.out", "check.hot"]
    parameters = {"limit": 80}
    c = None
    def consume(self, m):
        self.custom("out", m.payload, sender=m.sender, time=m.time)
        self.c = m.values.get("c")
    def conclude(self):
        if self.c: self.check("hot", self.c < self.config["limit"], "at %d" % self.c, node="n1")`,
);
const echoed = ({ published }) => published.filter(({ type }) => type === "custom.out").map(({ payload }) => payload);

describe("generators", () => {
  test("give their shapes, in one message for a group, until they are silenced", async () => {
    const [result] = await run(ECHO, "interval: 1m", [
      [
        "generate: { metric: t.ramp, ramp: { from: 0, to: 30, over: 3m } }",
        "generate: { metric: t.step, step: { from: 1, to: 2, after: 2m } }",
        "generate: { metric: t.sine, sine: { mean: 10, amplitude: 5, period: 4m } }",
        "generate: { metric: t.flat, instance: /Data, constant: 7 }",
        "rounds: 3",
        "silence: { metric: t.step }",
        "rounds: 1",
      ],
    ]);
    const near = (value: number) => expect.closeTo(value, 9);
    expect(echoed(result).map(({ values }) => values)).toEqual([
      { ramp: 10, step: 1, sine: near(15) },
      { ramp: 20, step: 2, sine: near(10) },
      { ramp: 30, step: 2, sine: near(5) },
      { ramp: 30, sine: near(10) },
    ]);
    expect(echoed(result)[0].instances).toEqual({ "/Data": { flat: 7 } });
  });

  test("have noise of the given deviation, which only the seed changes", async () => {
    const noisy = (seed: number) => [
      `generate: { metric: t.x, nodes: "n[1-500]", constant: 50, noise: 2, seed: ${seed} }`,
      "rounds: 2",
    ];
    const results = await run(ECHO, "head: true", [noisy(1), noisy(1), noisy(2)]);
    const [first, again, other] = results.map((result) => echoed(result).map(({ values }) => values.x));
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
    expect(new Set(first).size).toBe(1000);
    expect(Math.sqrt(first.reduce((sum, x) => sum + (x - 50) ** 2, 0) / 1000)).toBeCloseTo(2, 0.5);
  });
});

test.each(["head: false", "head: true"])("a check is debounced, with %s", async (top) => {
  const is = (status: string) => `expect: { check: hot, status: ${status}${top.endsWith("true") ? ", node: n1" : ""} }`;
  const hot = "generate: { metric: t.c, constant: 90 }";
  const failing = [hot, "sample", is("ok"), "sample", is("critical")];
  const [whole, early, mute] = await run(ECHO, top, [
    [...failing, "configure: { limit: 95 }", "rounds: 2", is("critical"), "sample", is("ok")],
    [hot, "sample", is("critical")],
    ["sample", is("ok")],
  ]);
  expect(whole.faults).toEqual([]);
  expect(early.faults).toMatchObject([{ came: ["ok: at 90", expect.stringContaining("debouncing wants more")] }]);
  expect(mute.passed).toBe(false);
});

test("every kind of expectation can fail, and looks only at what is new", async () => {
  const send = 'send: { type: custom.in, payload: { Level: 1.50, node: n10, message: "too warm" } }';
  const holding = [
    'expect: { published: custom, with: { Level: "1..2", message: warm }, times: "< 2" }',
    "expect: { not_published: custom.out, with: { node: n1 } }",
    "expect: { file: A.txt, text: '007' }",
    "expect: { no_file: a.txt }",
  ];
  const failing = [
    'expect: { published: custom.out, with: { Level: "> 1.5" } }',
    "expect: { published: custom.out, times: 2 }",
    "expect: { not_published: custom.out }",
    "expect: { failure: anything }",
    "expect: { file: A.txt, text: '8' }",
    "expect: { file: b.txt }",
    "expect: { no_file: A.txt }",
  ];
  const [good, bad] = await run(ECHO, "files: { A.txt: 007 }", [
    [send, ...holding, "sample", "expect: { not_published: custom.out }"],
    [send, ...failing],
  ]);
  expect(good.faults).toEqual([]);
  expect(echoed(good)[0].Level).toBe(1.5);
  expect(bad.faults).toHaveLength(failing.length);
});

test("a replay keeps the order and the gaps of its times", async () => {
  const line = (time: string, x: number) =>
    JSON.stringify({ time, sender: "c1", type: "metric.t", payload: { values: { x } } });
  const recording = `\ufeff${line("2026-01-01 13:00:00+0100", 2)}\r\n\r\n${line("2026-01-01T11:00:00Z", 1)}\r\n`;
  const [result] = await run(ECHO, "", [["replay: r.jsonl"]], { "r.jsonl": recording });
  const [first, second] = echoed(result);
  expect([first.values.x, second.values.x, second.time - first.time]).toEqual([1, 2, 3600]);
});

test("an event-driven sensor hears a signal and a line, and finds stand-ins first", async () => {
  const plugin = python(
    "Sensor",
    `
    produces = ["event.heard"]
    parameters = {"log": ""}
    def start(self):
        self.on_signal(signal.SIGUSR1, lambda: self.event("heard", self.command(["uname"]).stdout))
        self.on_line(self.config["log"], lambda line: self.event("heard", line))`,
  );
  const top = 'parameters: { log: "{scratch}/log" }\nfiles: { log: "old\\n", bin/uname: "#!/bin/sh\\necho Plan9" }';
  const heard = (text: string) => `expect: { published: event.heard, with: { message: ${text} }, times: 1 }`;
  const [result] = await run(plugin, top, [
    ["signal: SIGUSR1", heard("Plan9"), 'append: { file: log, text: "new\\n" }', heard("new")],
  ]);
  expect(result.faults).toEqual([]);
  expect(result.published).toHaveLength(2);
});

describe("a plugin that misbehaves", () => {
  const sensor = (sample: string) =>
    python("Sensor", `\n    produces = ["check.c"]\n    every = "1m"\n    def sample(self): ${sample}`);

  test.each([
    ["1 / 0", "ZeroDivisionError", ""],
    ["os._exit(3)", "exited with status 3", ""],
    ["time.sleep(600)", "within 200ms", "deadline: 200ms"],
  ])("with %s fails the test at once", async (sample, cause, top) => {
    const [result] = await run(sensor(sample), top, [["wait: 1h"]]);
    expect(result).toMatchObject({ passed: false, simulatedMs: 10_000 });
    expect(result.faults[0].came[0]).toContain(cause);
  });

  test("is restarted and disabled as on a node, if the test expects its failure", async () => {
    const expectations = ["failure: status 3", "published: event.plugin.disabled", "check: c, status: unknown"];
    const [result] = await run(sensor("os._exit(3)"), "", [
      ["wait: 5m", ...expectations.map((one) => `expect: { ${one} }`)],
    ]);
    expect(result.faults).toEqual([]);
  });
});

test.each([
  ["expect: { not_published: custom.uot }", ':5:34: the plugin does not produce custom.uot; did you mean "custom.out"'],
  ["expect: { check: cold, status: ok }", ":5:26: the plugin gives no check cold"],
  ["expect: { check: hot }", ":5:17: expect: a check needs its status"],
  ["expect: { not_published: custom.out, times: 2 }", ":5:53: times: this cannot go with not_published"],
  ["{ rounds: 2, wait: 1m }", ":5:28: wait: this cannot go with rounds"],
  ["send: { type: metric.u }", ":5:23: the plugin would not get metric.u"],
  ["send: { type: metric.t, payload: { values: 3 } }", ":5:15: this is no payload of metric.t"],
  ["generate: { metric: t.c, nodes: n2, constant: 1 }", ":5:41: a node knows only itself"],
  ["configure: { limt: 1 }", ':5:28: limt: the plugin has no such parameter; did you mean "limit"?'],
  ["write: { file: a/../../b }", ":5:24: file: expected a name inside the scratch folder"],
  ["remove: .", ":5:17: remove: expected a name inside the scratch folder"],
  ["perform", ":5:9: only an effector performs"],
  ["wait: 30d", ":5:9: 30d is more than the limit of 100000 rounds"],
  ["replay: cut.jsonl", "cut.jsonl:2:8: expected a JSON list, or one JSON object a line"],
])("%s is refused", async (step, cause) => {
  await expect(run(ECHO, "", [[step]], { "cut.jsonl": '\n{"time"}' })).rejects.toThrow(cause);
});

// Tuning, samples on request and plugins' CPU time, through a real `drover up`.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

test("an operator samples a sensor, sees what plugins cost, and tunes them without a restart", async () => {
  const home = scratchDir();
  const configure = (plugins: string) =>
    writeFileSync(
      join(home, "drover.yaml"),
      `interval: 200ms\nbatch: local\ndefault_checks: false\nplugins: ${plugins}
checks: [{ id: memory, check: expression, fail_when: "memory.total_bytes < 1000" }]\n`,
    );
  configure("{}");
  const env = { DROVER_HOME: home };
  const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(() => up.stop());
  const [, node] = await up.waitFor(/is watching (\S+)\. /);
  const plugin = (...words: string[]) => drover(["plugin", ...words], { env });
  const untilCheck = (expected: object) =>
    eventually(async () =>
      expect((await droverJson(["node", "show", node], { env }))[0].checks).toMatchObject([expected]),
    );
  await untilCheck({ status: "ok" });

  expect(await plugin("sample", "impact", "--nodes", node)).toMatchObject({ status: 0, stdout: `${node}: sampled\n` });
  expect(await plugin("sample", "impact", "--head")).toMatchObject({ status: 0, stdout: "head: sampled\n" });
  await eventually(async () => {
    const usage = await droverJson(["plugin", "usage"], { env });
    expect(usage).toMatchObject({ measured: 1, missing: "" });
    expect(usage.plugins.find(({ name }) => name === "memory").meanPercent).toBeGreaterThan(0);
    expect(usage.head.map(({ name }) => name)).toContain("batch-nodes");
    expect((await plugin("usage", "--nodes", node)).stdout).toMatch(/^health +1 +\d+\.\d{4}% /m);
  });

  const faster = await plugin("sample", "fan", "--nodes", node, "--every", "2s", "--for", "1m");
  expect(faster.stdout).toBe(`${node}: sampled every 2s for 1m\n`);
  expect(await droverJson(["events", "--type", "operator.sample"], { env })).toHaveLength(1);
  for (const [words, cause] of [
    [["health", "--nodes", node], "cannot be sampled on request"],
    [["fan", "--nodes", node, "--every", "10ms"], "every 1s"],
    [["fan", "--nodes", "nowhere"], "no such node: nowhere"],
  ]) {
    const { status, stdout, stderr } = await plugin("sample", ...words);
    expect([status === 0, stdout + stderr]).toEqual([false, expect.stringContaining(cause)]);
  }

  configure("{ memory: { enabled: false } }");
  up.signal("SIGHUP");
  await untilCheck({ status: "unknown", message: expect.stringContaining("switched off") });
  configure("{ temperature: { enabled: false } }");
  up.signal("SIGHUP");
  await up.waitFor(/drover.yaml:4.*temperature is needed for the watch on heat/);
  configure("{ memory: { every: 400ms, report: on-change } }");
  up.signal("SIGHUP");
  await untilCheck({ status: "ok" });
});

test("a plugin on the head has a node's plugin sampled faster, and that one's process is accounted for", async () => {
  // A head that is not root cannot change its user, and would refuse.
  const account = process.getuid?.() === 0 ? "unprivileged" : "own-account";
  const settings = `interval: 500ms\nbatch: local\ndefault_checks: false\nhead_plugins: ${account}\n`;
  const home = scratchDir({ "drover.yaml": settings });
  const folders = scratchDir({
    "seldom/plugin.py": `import time
from drover import Sensor
class Seldom(Sensor):
    produces = ["metric.seldom"]
    every = "24h"
    samples = 0
    def sample(self):
        until = time.process_time() + 0.05
        while time.process_time() < until: pass
        self.samples += 1
        self.metric("seldom", samples=self.samples)
Seldom.run()
`,
    "curious/plugin.py": `from drover import Analyzer
class Curious(Analyzer):
    consumes = ["metric.load"]
    produces = ["control.sample"]
    def consume(self, message):
        self.request_sample("seldom", every="1s", lasting="1m", node=message.node)
Curious.run()
`,
  });
  const env = { DROVER_HOME: home };
  const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(() => up.stop());
  const [, node] = await up.waitFor(/is watching (\S+)\. /);
  const shown = async () => (await droverJson(["node", "show", node], { env }))[0];
  await eventually(async () => expect((await shown()).health).toBe("healthy"));
  await droverJson(["plugin", "add", join(folders, "seldom"), "--canary", "0"], { env });
  await droverJson(["plugin", "add", join(folders, "curious"), "--head", "--soak", "0"], { env });
  await eventually(async () => expect((await shown()).readings["seldom.samples"]).toBeGreaterThanOrEqual(4));

  // A span may be too short to hold a sample.
  await eventually(async () => {
    await droverJson(["plugin", "sample", "impact", "--nodes", node], { env });
    const { plugins } = await droverJson(["plugin", "usage"], { env });
    expect(plugins.find(({ name }) => name === "seldom").meanPercent).toBeGreaterThan(0);
  });
});

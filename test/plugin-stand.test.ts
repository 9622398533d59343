// `drover plugin new`, `test` and `record`, as a plugin's author uses them.

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

async function made(kind: string, name: string, ...flags: string[]): Promise<string> {
  const dir = join(scratchDir(), name);
  expect(await drover(["plugin", "new", kind, dir, ...flags])).toMatchObject({ status: 0 });
  return dir;
}

function change(path: string, from: string, to: string) {
  const text = readFileSync(path, "utf8");
  expect(text).toContain(from);
  writeFileSync(path, text.replace(from, to));
}

describe("a new plugin", () => {
  const templates = ["python", "typescript", "shell"].flatMap((language) =>
    ["sensor", "analyzer", "effector"].map((kind) => [kind, language]),
  );
  test.each([...templates, ["nagios", "shell"]])("%s in %s passes its own test", async (kind, language) => {
    const dir = await made(kind, "first-try", "--language", language);
    const { status, stdout, stderr } = await drover(["plugin", "test", dir]);
    expect(stdout).toContain("2 of 2 tests passed");
    expect(status).toBe(0);
    expect(stderr.includes("really acts")).toBe(kind === "effector");
  });

  test("works under a name whose messages are Drover's own", async () => {
    const { tests } = await droverJson(["plugin", "test", await made("sensor", "power"), "--only", "COUNTS"]);
    expect(tests).toMatchObject([{ published: [{ type: "metric.site_power" }, { type: "check.site-power" }] }]);
  });

  test("never overwrites, and refuses a name that no plugin can have", async () => {
    const dir = scratchDir({ "mine/plugin.py": "mine" });
    const again = await drover(["plugin", "new", "sensor", join(dir, "mine")]);
    expect(again).toMatchObject({ status: 2, stderr: expect.stringContaining("exists already") });
    expect(await drover(["plugin", "new", "sensor", join(dir, "My_Plugin")])).toMatchObject({ status: 2 });
    const builtIn = await drover(["plugin", "new", "sensor", join(dir, "load")]);
    expect(builtIn).toMatchObject({ status: 2, stderr: expect.stringContaining("such as site-load") });
    expect(readdirSync(dir, { recursive: true })).toEqual(["mine", "mine/plugin.py"]);
    expect(readFileSync(join(dir, "mine/plugin.py"), "utf8")).toBe("mine");
  });
});

describe("plugin test", () => {
  test("fails a broken plugin, and says where, what was wanted and what came", async () => {
    const dir = await made("sensor", "files");
    change(join(dir, "plugin.py"), "count=count", "count=count + 1");
    const { status, stdout } = await drover(["plugin", "test", dir]);
    expect(stdout).toContain(`${dir}/test.yaml:8:9: wanted metric.files with {"count":2}`);
    expect(stdout).toContain('came: after 10s: metric.files {"values":{"count":3}}');
    expect(stdout).toContain("1 of 2 tests passed");
    expect(status).toBe(1);
  });

  test("exits with 2 for a wrong test file, before an effector acts", async () => {
    const dir = await made("effector", "unlock");
    const lock = join(scratchDir({ lock: "" }), "lock");
    change(join(dir, "test.yaml"), "{scratch}/service.lock", lock);
    change(join(dir, "test.yaml"), "- perform\n", "- preform\n");
    const { status, stderr } = await drover(["plugin", "test", dir]);
    expect(stderr).toBe(`${dir}/test.yaml:14:9: unknown key "preform"; did you mean "perform"?\n`);
    expect(status).toBe(2);
    expect(existsSync(lock)).toBe(true);
  });

  test("without a test file, samples a sensor once, and leaves no scratch folder", async () => {
    const plugin = `from drover import Sensor
class One(Sensor):
    produces = ["metric.one"]
    def sample(self): self.metric("one", value=1)
One.run()`;
    const [root, TMPDIR] = [scratchDir({ "one/plugin.py": plugin }), scratchDir()];
    const { status, stdout } = await drover(["plugin", "test", join(root, "one")], { env: { TMPDIR } });
    expect(stdout.match(/metric\.one.*/g)).toEqual(['metric.one {"values":{"value":1}}']);
    expect(status).toBe(0);
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});

test("what a real head records, and its events, can be replayed", async () => {
  const env = { DROVER_HOME: scratchDir({ "drover.yaml": "interval: 200ms\nbatch: local\n" }), DROVER_NODE: "c7" };
  const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(async () => void (await up.stop()));
  await up.waitFor(/ready/);
  const record = (...flags: string[]) => startDaemon(["plugin", "record", ...flags], { env });
  const [loads, others, cut] = [record("--type", "metric.load", "--node", "c[1-9]"), record("--node", "d1"), record()];
  await Promise.all([others.waitFor(/Recording/), cut.waitFor(/health\.report/)]);
  const heard = loads.output().split("\n").length;
  await eventually(() => expect(loads.output().split("\n").length).toBeGreaterThan(heard + 3));
  expect(await Promise.all([loads.stop(), others.stop()])).toEqual([0, 0]);
  expect(others.output()).toContain("Recorded 0 messages");
  expect(await drover(["plugin", "record", "--for", "100ms"], { env })).toMatchObject({ status: 0 });
  const checks = await drover(["plugin", "record", "--type", "check.files", "--for", "100ms"], { env });
  expect(checks.stderr).toContain("stay on that node");
  expect(await drover(["plugin", "record", "--type", "metrics"], { env })).toMatchObject({ status: 2 });

  await drover(["token", "create", "someone", "--role", "viewer"], { env });
  const lines = loads.output().match(/^\{.*/gm);
  const root = scratchDir({
    "echo/loads.jsonl": lines.join("\n"),
    "echo/events.json": (await drover(["events", "--json"], { env })).stdout,
    "echo/plugin.py": `from drover import Analyzer
class Echo(Analyzer):
    consumes = ["metric", "event"]
    produces = ["custom.echo"]
    def consume(self, m): self.custom("echo", m.payload, type=m.type, sender=m.sender)
Echo.run()`,
    "echo/test.yaml": `head: true
tests:
  - name: both
    steps:
      - replay: loads.jsonl
      - expect: { published: custom.echo, times: ${lines.length} }
      - expect: { published: custom.echo, with: { type: metric.load, sender: c7, one: ">= 0" }, times: ${lines.length} }
      - replay: events.json
      - expect: { published: custom.echo, with: { type: event.operator.token, message: someone }, times: 1 }`,
  });
  expect(await droverJson(["plugin", "test", join(root, "echo")])).toMatchObject({ passed: true });

  await up.stop();
  expect(await cut.exited).toBe(1);
  expect(cut.output()).toContain("the recording is cut short");
});

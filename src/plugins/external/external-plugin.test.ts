import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { getPriority } from "node:os";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { PluginHost, soon, written } from "../../../test/support/plugin-host.ts";
import { HEAD, subtype } from "../../contracts/envelope.ts";
import { METRIC } from "../../contracts/readings.ts";

const STEP = { check: "sshd", message: "is down", options: "gently", deadline: 60 };
const LOAD = subtype(METRIC, "load");

describeWith([needs.program("python3"), needs.program("prlimit")], "an external plugin", () => {
  test("is given its address and configuration, and samples in a round", async () => {
    const host = new PluginHost();
    const init = 'publish("fact.probe", **line["address"])';
    const sample = 'publish("metric.probe", values=config); ok()';
    const plugin = host.raw({ init, sample }, {}, { config: { limit: 7 } });
    expect(host.verdict()).toEqual({ status: "unknown", message: "the plugin probe is starting" });
    await plugin.settled();
    expect(plugin.status).toEqual({ state: "running", faults: 0, proven: false });
    host.coordinator.round();
    await soon(() => expect(plugin.status.proven).toBe(true));
    expect(host.payloads("fact.probe")).toEqual([{ site: "alpha", node: "n1", plugin: "probe" }]);
    expect(host.payloads("metric.probe")).toEqual([{ values: { limit: 7 } }]);
    expect(host.verdict()).toEqual({ status: "ok", message: "fine" });
    expect(host.events()).toEqual([]);
  });

  test("is configured live, in the same process", async () => {
    const host = new PluginHost();
    const sample = 'publish("metric.probe", values=dict(config, pid=os.getpid()))';
    const plugin = host.raw({ sample }, { every: 60 }, { config: { limit: 1 } });
    await plugin.refresh();
    expect(plugin.validMs).toBe(210_000);
    await plugin.configure({ limit: 2 }, { everyMs: 20_000, deadlineMs: 5000 });
    await plugin.refresh();
    const [before, after] = host.payloads("metric.probe") as { values: object }[];
    expect(after?.values).toEqual({ ...before?.values, limit: 2 });
    expect(plugin.validMs).toBe(65_000);
  });

  test("does not go on with old parameters if it refuses new ones", async () => {
    const host = new PluginHost();
    const plugin = host.raw({ configure: 'raise ValueError("too low")', sample: "ok()" });
    await plugin.refresh();
    await plugin.configure({ limit: 2 });
    expect(host.verdict().message).toBe("the plugin probe is failing: it refused its new configuration: too low");
  });

  test("keeps the verdict that an event-driven one gives as it starts", async () => {
    const host = new PluginHost();
    const plugin = host.raw({ init: "ok()" }, { periodic: false });
    await soon(() => expect(plugin.status.proven).toBe(true));
    expect([host.verdict().status, plugin.validMs]).toEqual(["ok", undefined]);
  });

  test("has unknown checks while its samples fail, even if it says that they pass", async () => {
    const host = new PluginHost();
    const plugin = host.raw({
      sample: 'ok()\nif os.path.exists(state + "/bad"): raise ValueError("no licence server")',
    });
    writeFileSync(plugin.inState("bad"), "");
    for (let call = 0; call < 7; call++) await expect(plugin.refresh()).rejects.toThrow("no licence server");
    expect(host.verdict()).toEqual({ status: "unknown", message: "the plugin probe is failing: no licence server" });
    expect(plugin.status).toMatchObject({ state: "failing", faults: 7, proven: false });
    rmSync(plugin.inState("bad"));
    await host.clock.advance(5000);
    await plugin.refresh();
    expect(host.verdict().status).toBe("ok");
    for (let round = 0; round < 6; round++) await host.clock.advance(10_000).then(() => plugin.refresh());
    expect(host.events()).toEqual([
      "event.plugin.failed: plugin probe failed: no licence server",
      "event.plugin.recovered: plugin probe works again",
    ]);
  });

  test.each(["sensor", "analyzer", "effector"] as const)("consumes messages as a %s, but not its own", async (kind) => {
    const host = new PluginHost();
    const message = 'publish("metric.probe", values={line["type"]: line["time"]})';
    const plugin = host.raw({ message }, { kind, consumes: ["metric"] });
    host.coordinator.publish("sensor", LOAD, { values: { one: 1 } });
    await plugin.settled();
    await plugin.settled();
    expect(host.payloads("metric.probe")).toEqual([{ values: { "metric.load": host.clock.now() / 1000 } }]);
  });

  test("is stopped when it and another feed each other", async () => {
    const host = new PluginHost();
    const echo = (name: string, other: string) =>
      host.raw(
        { message: `publish("custom.${name}")`, conclude: `publish("custom.${name}")` },
        { kind: "analyzer", produces: [`custom.${name}`], consumes: [`custom.${other}`] },
        { address: { site: "alpha", node: "n1", plugin: name }, limits: { messages: { burst: 20, perSecond: 1 } } },
      );
    const first = echo("ping", "pong");
    await echo("pong", "ping").settled();
    await first.refresh().catch(() => {});
    await soon(() => expect(first.status.message).toContain("published too many messages"));
    expect(host.payloads("custom")).toHaveLength(40);
  });

  test.each([
    ["n1", { severity: "info", message: "hi" }],
    [HEAD, { severity: "info", message: "hi", node: "n2" }],
  ])("on %s names no operator, and another node only from the head", async (node, kept) => {
    const host = new PluginHost(node);
    await host
      .raw({ sample: 'publish("event.probe", severity="info", message="hi", node="n2", actor="root")' })
      .refresh();
    expect(host.payloads("event.probe")).toEqual([kept]);
  });

  test("runs at low priority, first in line for the OOM killer, and without Drover's environment", async () => {
    vi.stubEnv("DROVER_TOKEN", "secret");
    onTestFinished(() => void vi.unstubAllEnvs());
    const host = new PluginHost();
    const sample = `publish("fact.probe", nice=str(os.nice(0)), token=os.environ.get("DROVER_TOKEN", "none"),
      oom=open("/proc/self/oom_score_adj").read().strip())`;
    await host.raw({ sample }).refresh();
    const nice = String(Math.min(getPriority() + 10, 19));
    expect(host.payloads("fact.probe")).toEqual([{ nice, token: "none", oom: "1000" }]);
  });

  test("is charged its children's CPU time, and keeps it over a restart", async () => {
    const host = new PluginHost();
    const burn = "import time\\nwhile time.process_time() < 0.2: pass";
    const plugin = host.raw({ sample: `subprocess.call([sys.executable, "-c", "${burn}"])`, configure: "sys.exit(1)" });
    await plugin.refresh();
    await plugin.configure({ crash: true });
    expect(plugin.status.state).toBe("failing");
    const spent = plugin.cpuMs();
    expect(spent).toBeGreaterThanOrEqual(180);
    await host.clock.advance(1000);
    await soon(() => expect(plugin.status.proven).toBe(true));
    expect(plugin.cpuMs()).toBeGreaterThanOrEqual(spent + 180);
  });

  test("may finish when it is removed", async () => {
    const host = new PluginHost();
    const plugin = host.raw({ init: 'import atexit; atexit.register(lambda: open(state + "/bye", "w").write("bye"))' });
    await plugin.settled();
    host.coordinator.remove("probe");
    await plugin.close();
    expect(readFileSync(plugin.inState("bye"), "utf8")).toBe("bye");
    expect([plugin.status.state, plugin.status.faults, host.events()]).toEqual(["off", 0, []]);
  });

  describe("that is an effector", () => {
    test("is reached only as a step, whose failure does not stop it", async () => {
      const host = new PluginHost();
      const perform = 'if not line["request"]["options"]: raise ValueError("how?")\nresult = line["request"]["check"]';
      const plugin = host.raw({ perform }, { kind: "effector", urgent: true });
      await expect(host.coordinator.perform("probe", STEP)).rejects.toThrow("there is no effector called probe");
      await expect(host.coordinator.perform("probe", { ...STEP, options: null }, "step")).rejects.toThrow("how?");
      expect(await host.coordinator.perform("probe", STEP, "step")).toBe("sshd");
      await soon(() => expect(plugin.status).toMatchObject({ state: "running", faults: 1, proven: true }));
    });

    test("does one step at a time, and is killed at the step's deadline", async () => {
      const host = new PluginHost();
      const perform = 'open(state + "/began", "w"); time.sleep(600)';
      const plugin = host.raw({ perform }, { kind: "effector", urgent: true });
      const first = host.coordinator.perform("probe", STEP, "step").catch((error: Error) => error.message);
      await written(plugin.inState("began"));
      await expect(host.coordinator.perform("probe", STEP, "step")).rejects.toThrow("still busy with an earlier step");
      await host.clock.advance(60_000);
      expect(await first).toBe('the plugin gave no answer to "perform" within 1m');
    });

    test("does not begin a step whose deadline passed while it was starting", async () => {
      const host = new PluginHost();
      const init = 'while not os.path.exists(state + "/go"): time.sleep(0.01)';
      const plugin = host.raw({ init, perform: "ok()" }, { kind: "effector", urgent: true });
      const step = host.coordinator.perform("probe", { ...STEP, deadline: 5 }, "step");
      await host.clock.advance(6000);
      writeFileSync(plugin.inState("go"), "");
      await expect(step).rejects.toThrow("was not ready within the step's deadline");
      expect(host.payloads("check")).toEqual([]);
    });
  });

  describeWith([needs.root()], "under another account", () => {
    test("has that account alone, and can write its state but not its own files", async () => {
      const host = new PluginHost();
      const sample = `publish("metric.probe", values=dict(uid=os.getuid(), gid=os.getgid(), groups=len(os.getgroups()),
        state=int(os.access(state, os.W_OK)), files=int(os.access(".", os.W_OK))))`;
      await host.raw({ sample }, {}, { account: { name: "nobody", uid: 65_534, gid: 65_534, home: "/" } }).refresh();
      expect(host.payloads("metric.probe")).toEqual([
        { values: { uid: 65_534, gid: 65_534, groups: 0, state: 1, files: 0 } },
      ]);
    });
  });
});

import { spawn } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeWith, needs, REPOSITORY } from "../../../test/support/peers.ts";
import { isAlive, PluginHost, pluginFolder, rawPlugin, soon, written } from "../../../test/support/plugin-host.ts";
import { subtype } from "../../contracts/envelope.ts";
import { CUSTOM } from "../../contracts/plugins.ts";
import type { ExternalPlugin } from "./external-plugin.ts";

/** A child, and a grandchild that has left its session, its parent and its environment. */
const LEAK = `
plain = subprocess.Popen(["sleep", "600"]).pid
hidden = int(subprocess.check_output("env -i setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True))
open(state + "/draft", "w").write("%d %d %d" % (os.getpid(), plain, hidden))
os.rename(state + "/draft", state + "/pids")
`;

async function leaked(path: string): Promise<string[]> {
  await written(path);
  const pids = readFileSync(path, "utf8").split(" ");
  expect(pids.filter(isAlive)).toHaveLength(3);
  return pids;
}

function brokeDown(plugin: ExternalPlugin, faults = 1): Promise<void> {
  return soon(() => expect(plugin.status.faults).toBe(faults));
}

describeWith([needs.program("python3"), needs.program("prlimit")], "containment", () => {
  test.each([
    ["crashes", "1 / 0", /exited with status 1: ZeroDivisionError: division by zero \(<string>:\d+\)/],
    ["exits quietly", "sys.exit(0)", /exited with status 0$/],
    ["is killed", "os.kill(os.getpid(), 11)", /was ended by SIGSEGV/],
    ["prints text", 'print("\\x1b[2Jhello")', /printed "\[2Jhello", which is not JSON/],
    ["prints bytes", 'os.write(1, b"\\xff\\xfe\\x00\\n")', /which is not JSON/],
    ["prints other JSON", 'say(op="done")', /does not fit the protocol \(id: expected number/],
    ["answers what was not asked", 'say(op="done", id=99)', /answered the call 99/],
    [
      "prints one endless line",
      'while True: os.write(1, b"x" * 9999)',
      /a line of more than 256 KiB on its standard out/,
    ],
    ["floods with empty lines", 'while True: os.write(1, b" " * 999 + b"\\n")', /flooded its standard output/],
    [
      "floods with messages",
      'while True: publish("metric.probe")',
      /too many messages: the limit is 1000 at once, then 6000/,
    ],
    ["floods with events", 'while True: publish("event.probe", severity="info", message="")', /too many events/],
    [
      "floods with series",
      'for n in range(999): publish("metric.probe", values={n: 1})',
      /more than 500 different series/,
    ],
    ["floods with types", 'for n in range(999): publish("metric.probe.%d" % n)', /more than 100 different types/],
    ["floods with facts", 'publish("fact.probe", **{str(n): "" for n in range(51)})', /more than 50 facts/],
    ["floods its standard error", 'while True: os.write(2, b"oh " * 99 + b"\\n")', /flooded its standard error/],
    ["publishes another type", 'publish("metric.other")', /published metric.other, which is not among the types/],
    ["publishes another check", 'publish("check.probe.x", status="ok", message="")', /check.probe.x, which is not/],
    [
      "publishes a bad payload",
      'publish("metric.probe", values={"a": "1"})',
      /wrong payload: values.a: expected number/,
    ],
    ["publishes a deep payload", 'publish("fact.probe", a=json.loads("[" * 99 + "]" * 99))', /nested deeper than 32/],
    ["reserves all memory", "bytearray(3 << 30)", /exited with status 1: MemoryError/],
  ])("a plugin that %s is ended, and its check is unknown", async (_, misdeed, cause) => {
    const host = new PluginHost();
    const sample = `ok()\nif "again" in globals():\n  ${misdeed}\nagain = True`;
    const plugin = host.raw({ sample });
    await plugin.refresh();
    expect(host.verdict().status).toBe("ok");
    await expect(plugin.refresh()).rejects.toThrow(cause);
    expect(plugin.status).toMatchObject({ state: "failing", faults: 1, proven: false });
    expect(host.verdict()).toEqual({ status: "unknown", message: expect.stringMatching(cause) });
    expect(host.events().at(-1)).toMatch(cause);
    expect(host.logged.length).toBeLessThanOrEqual(50);
  });

  test.each(["health.report", "event.repair.resumed", "metric.memory", "fact.system", "event.plugin.recovered"])(
    "%s is refused even from a plugin whose description was never checked",
    async (type) => {
      const host = new PluginHost();
      const plugin = host.raw({ sample: `publish("${type}")` }, { produces: [type, type.replace(/\..*/, "")] });
      await expect(plugin.refresh()).rejects.toThrow(`published ${type}, which is not among`);
      expect(host.payloads(type)).toEqual([]);
    },
  );

  describe("restarts", () => {
    const sample = 'ok()\nif not os.path.exists(state + "/cured"): sys.exit("no such device")';

    test("wait longer each time, and end with the plugin disabled until its parameters change", async () => {
      const host = new PluginHost();
      const plugin = host.raw({ sample });
      await expect(plugin.refresh()).rejects.toThrow();
      for (const [index, waitMs] of [1000, 3000, 9000, 27_000].entries()) {
        await host.clock.advance(waitMs - 1);
        await expect(plugin.settled()).rejects.toThrow("the plugin probe is failing");
        expect(plugin.status.faults).toBe(index + 1);
        await host.clock.advance(1);
        await brokeDown(plugin, index + 2);
      }
      const why = "is disabled: it broke down 5 times; the last time it exited with status 1: no such device";
      expect(host.events()).toEqual([
        "event.plugin.failed: plugin probe failed: it exited with status 1: no such device",
        `event.plugin.disabled: plugin probe ${why}`,
      ]);
      expect(host.payloads("check")).toHaveLength(1);
      writeFileSync(plugin.inState("cured"), "");
      await host.clock.advance(3_600_000);
      await plugin.configure({});
      await expect(plugin.refresh()).rejects.toThrow(why);
      expect(host.verdict()).toEqual({ status: "unknown", message: `the plugin probe ${why}` });
      await plugin.configure({ device: "other" });
      await soon(() => expect(host.verdict().status).toBe("ok"));
    });

    test("never disable a plugin that works for ten minutes in between", async () => {
      const host = new PluginHost();
      const plugin = host.raw({ sample }, { deadline: 3600 });
      for (let crash = 1; crash <= 6; crash++) {
        rmSync(plugin.inState("cured"), { force: true });
        await expect(plugin.refresh()).rejects.toThrow("no such device");
        writeFileSync(plugin.inState("cured"), "");
        await host.clock.advance(1000);
        await soon(() => expect(host.verdict().status).toBe("ok"));
        await host.clock.advance(600_000);
        await plugin.refresh();
      }
      expect(plugin.status).toMatchObject({ state: "running", faults: 6 });
    });

    test("are tried for a program that is missing", async () => {
      const host = new PluginHost();
      const plugin = host.raw({}, {}, { launch: { kind: "program", argv: ["./absent"] } });
      await host.clock.advance(40_000);
      expect(plugin.fault).toMatch(/^is disabled: .*could not be started: .\/absent is not installed/);
    });
  });

  describe("a hang", () => {
    test.each([
      ["init", 30_000, "30s"],
      ["sample", 5000, "5s"],
    ])("in %s ends at the deadline, with all its children", async (op, deadlineMs, shown) => {
      const host = new PluginHost();
      const deaf = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)";
      const plugin = host.raw({ [op]: `${deaf}${LEAK}time.sleep(600)` }, { deadline: 5 });
      host.coordinator.round();
      const pids = await leaked(plugin.inState("pids"));
      await host.clock.advance(deadlineMs - 1);
      expect(plugin.status.faults).toBe(0);
      await host.clock.advance(1);
      await brokeDown(plugin);
      expect(plugin.status.message).toBe(`it gave no answer to "${op}" within ${shown}`);
      await soon(() => expect(pids.filter(isAlive)).toEqual([]));
    });

    test("of an event-driven plugin is found by a ping", async () => {
      const host = new PluginHost();
      const plugin = host.raw({ init: `ok()${LEAK}` }, { periodic: false });
      await soon(() => expect(plugin.status.proven).toBe(true));
      const [pid] = await leaked(plugin.inState("pids"));
      process.kill(Number(pid), "SIGSTOP");
      await host.clock.advance(60_000);
      await brokeDown(plugin);
      expect(host.verdict().message).toBe('the plugin probe is failing: it gave no answer to "ping" within 30s');
    });

    test("that leaves its input unread does not fill Drover's memory", async () => {
      const host = new PluginHost();
      const plugin = host.raw({ message: "time.sleep(600)" }, { kind: "analyzer", consumes: ["custom"] });
      await plugin.settled();
      const payload = { text: "x".repeat(100_000) };
      for (let count = 0; count < 50; count++) host.coordinator.publish("sensor", subtype(CUSTOM, "big"), payload);
      expect(plugin.status.message).toBe("it does not keep up with its input: more than 2 MiB waits unread");
    });
  });

  test.each([
    ["memory", 'kept = b"x" * (80 << 20)', { memoryBytes: 64 << 20 }, /uses \S+ MiB of memory: the limit is 64 MiB/],
    ["CPU", "while time.process_time() < 0.2: pass", { cpuShare: 0.005 }, /of a core for 30s: the limit is 0.5%/],
    ["processes", LEAK, { processes: 2 }, /has 3 processes running: the limit is 2/],
  ])("the use of too much %s is found at the next inspection", async (_, sample, limits, cause) => {
    const host = new PluginHost();
    const [modest, greedy] = [
      host.raw({}, {}, { limits, address: { site: "alpha", node: "n1", plugin: "modest" } }),
      host.raw({ sample }, {}, { limits }),
    ];
    await Promise.all([modest.refresh(), greedy.refresh()]);
    await host.clock.advance(30_000);
    expect(greedy.status.message).toMatch(cause);
    expect(modest.status.faults).toBe(0);
  });

  describe("leaked children", () => {
    test("end with a plugin that crashes, and another plugin's do not", async () => {
      const host = new PluginHost();
      const other = host.raw({ init: LEAK }, {}, { address: { site: "alpha", node: "n1", plugin: "other" } });
      const plugin = host.raw({ init: LEAK, sample: "os._exit(3)" });
      const [pids, others] = [await leaked(plugin.inState("pids")), await leaked(other.inState("pids"))];
      await expect(plugin.refresh()).rejects.toThrow("exited with status 3");
      await soon(() => expect(pids.filter(isAlive)).toEqual([]));
      expect(others.filter(isAlive)).toEqual(others);
      await other.close();
      await soon(() => expect(others.filter(isAlive)).toEqual([]));
    });

    test("end, with a plugin that hangs, when Drover is killed", async () => {
      const dir = pluginFolder({ "plugin.py": rawPlugin({ kind: "sensor" }, { init: `${LEAK}time.sleep(600)` }) });
      const contents = `
        import { systemClock as clock } from "./src/base/clock.ts";
        import { silentLog as log } from "./src/base/log.ts";
        import { ExternalPlugin } from "./src/plugins/external/external-plugin.ts";
        const [dir, description] = [process.argv[2], { kind: "sensor", produces: [], consumes: [] }];
        const launch = { kind: "python", file: "plugin.py" };
        const options = { dir, stateDir: dir, launch, description, clock, log, intervalMs: () => 10000 };
        new ExternalPlugin({ ...options, address: { plugin: "probe" }, config: {} }).plugin.start({ publish() {} });`;
      const outfile = join(dir, "../agent.mjs");
      buildSync({
        stdin: { contents, resolveDir: REPOSITORY },
        bundle: true,
        format: "esm",
        platform: "node",
        outfile,
      });
      const agent = spawn(process.execPath, [outfile, dir], { stdio: "inherit" });
      onTestFinished(() => void agent.kill("SIGKILL"));
      const pids = await leaked(join(dir, "pids"));
      agent.kill("SIGKILL");
      await soon(() => expect(pids.filter(isAlive)).toEqual([]));
    });
  });
});

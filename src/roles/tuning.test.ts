// Tuning, requests for samples and accounting, on a coordinator with the injected clock.

import { describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { scratchDir, writeTree } from "../../test/support/scratch.ts";
import { RecentReadings } from "../archive/recent-readings.ts";
import { silentLog } from "../base/log.ts";
import { checkList } from "../checks/definitions.ts";
import { NodeChecks } from "../checks/node-checks.ts";
import { subtype } from "../contracts/envelope.ts";
import { EVENT } from "../contracts/events.ts";
import { CONTROL_SAMPLE, CUSTOM } from "../contracts/plugins.ts";
import { METRIC } from "../contracts/readings.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { sampleRelay } from "../fleet/sample-relay.ts";
import { Coordinator } from "../plugins/coordinator.ts";
import { CpuMeter, processCpuMicros } from "../plugins/cpu-meter.ts";
import { filterList } from "../plugins/filters.ts";
import type { PluginContext } from "../plugins/plugin.ts";
import { slowSensor } from "../sensors/node/fabric/slow-reading.ts";
import { builtInPlugins, isTunable, unsafeTuning } from "./built-in-plugins.ts";
import { tuner } from "./tuning.ts";

const MINUTE = 60_000;

function stand(options = {}) {
  const clock = new ManualClock();
  const zero = clock.now();
  const batches = [];
  const send = (envelopes) => batches.push(envelopes);
  const types = new TypeRegistry();
  const coordinator = new Coordinator({ sender: "n1", clock, log: silentLog, types, send, ...options });
  onTestFinished(() => coordinator.close());
  const sent = (type: string) => batches.flat().filter((envelope) => envelope.type === type);
  const seconds = (type: string) => sent(type).map(({ time }) => (time - zero) / 1000);
  return { clock, coordinator, batches, sent, seconds, tune: tuner(coordinator, "n1", clock) };
}

function sensor(name: string, read = () => 1, more = {}) {
  const type = subtype(METRIC, name);
  const sample = (context) => context.publish(type, { values: { value: read() } });
  return { kind: "sensor", name, produces: [type], sample, ...more };
}

/** Adds a plugin, and gives the function by which it asks for samples. */
function asker(coordinator: Coordinator, name = "asker") {
  let context: PluginContext;
  coordinator.add({ kind: "sensor", name, produces: [CONTROL_SAMPLE], start: (given) => (context = given) });
  return (request) => context.publish(CONTROL_SAMPLE, request);
}

describe("every", () => {
  test.each([3000, 27_000, 41_500])("a slow sensor started at %i ms is on the minute", async (start) => {
    const { clock, coordinator, seconds } = stand();
    await clock.advance(start);
    coordinator.add(sensor("slow", undefined, { everyMs: MINUTE }));
    coordinator.run(10_000);
    await clock.advance(3 * MINUTE);
    expect(seconds("metric.slow")).toEqual([start / 1000, 60, 120, 180]);
  });

  test("a pace shorter than a round wakes only that plugin, and ends with its setting", async () => {
    const { clock, coordinator, seconds, batches, tune } = stand();
    for (const name of ["fast", "usual"]) coordinator.add(sensor(name));
    coordinator.run(10_000);
    await clock.advance(10_500);
    batches.length = 0;
    tune({ fast: { everyMs: 4000 } });
    await clock.advance(20_000);
    tune({});
    await clock.advance(20_000);
    expect(seconds("metric.fast")).toEqual([12, 16, 20, 24, 28, 40, 50]);
    expect(seconds("metric.usual")).toEqual([20, 30, 40, 50]);
    expect(batches).toHaveLength(8);
  });

  test("a sensor that shares old readings takes new ones when it is made faster", async () => {
    const { clock, coordinator, tune } = stand();
    const ages = [];
    coordinator.add(slowSensor("gpu", MINUTE, (maxAgeMs) => void ages.push(maxAgeMs)));
    coordinator.run(10_000);
    await clock.advance(4000);
    tune({ gpu: { everyMs: 2000 } });
    await clock.advance(2000);
    await coordinator.sampleNow("gpu");
    expect(ages).toEqual([48_000, 1000, 0]);
  });

  test("the head keeps a slow sensor's values between samples, however short the first gap", async () => {
    const { clock, coordinator, batches, tune } = stand();
    for (const name of ["slow", "usual"]) coordinator.add(sensor(name));
    tune({ slow: { everyMs: 60 * MINUTE } });
    await clock.advance(59 * MINUTE);
    coordinator.run(MINUTE);
    await clock.advance(50 * MINUTE);
    const readings = new RecentReadings();
    for (const envelope of batches.flat()) readings.take(envelope);
    expect(readings.latest("n1")).toMatchObject({ "slow.value": 1 });
  });

  test("a deadline can be tuned, and an analyzer paced", async () => {
    const { clock, coordinator, sent, tune } = stand();
    const concluded = [];
    coordinator.add(sensor("stuck", undefined, { sample: () => new Promise(() => {}) }));
    const conclude = () => void concluded.push(clock.monotonic());
    coordinator.add({ kind: "analyzer", name: "judge", produces: [], consumes: [], conclude });
    tune({ stuck: { deadlineMs: 5000 }, judge: { everyMs: 20_000 } });
    coordinator.run(10_000);
    await clock.advance(45_000);
    expect(sent("event.plugin.failed")).toMatchObject([{ payload: { message: expect.stringMatching(/within 5s/) } }]);
    expect(concluded).toEqual([0, 20_000, 40_000]);
  });
});

describe("on-change", () => {
  test("keeps repeats on the node, but for one in five minutes, after a reconnect, and on request", async () => {
    const { clock, coordinator, seconds, tune } = stand();
    let heard = 0;
    coordinator.add(sensor("quiet", () => Number(clock.monotonic() >= 30_000)));
    coordinator.add({
      kind: "analyzer",
      name: "local",
      produces: [],
      consumes: ["metric.quiet"],
      consume: () => heard++,
    });
    tune({ quiet: { report: "on-change" } });
    coordinator.run(10_000);
    await clock.advance(315_000);
    expect(heard).toBe(33);
    coordinator.forgetWhatWasSent();
    await clock.advance(30_000);
    await coordinator.requestSample({ sensor: "quiet" }, "operator");
    expect(seconds("metric.quiet")).toEqual([0, 30, 300, 320, 345]);
  });

  test("holds back no event, and filters reach a plugin's own types", async () => {
    const { coordinator, sent, tune } = stand();
    const [event, custom] = [subtype(EVENT, "door"), subtype(CUSTOM, "door")];
    let round = 0;
    const sample = (context) => {
      context.publish(event, { severity: "info", message: "open" });
      context.publish(custom, { angle: [5, 5, 0, 7][round++] });
    };
    coordinator.add({ kind: "sensor", name: "door", produces: [event, custom], sample });
    tune({ door: { report: "on-change" } });
    const filters = filterList.parse([{ type: "custom.door", drop_when: "payload.angle == 0" }]);
    coordinator.setFilters(filters.map(({ filter }) => filter));
    while (round < 4) coordinator.round();
    expect(sent("event.door")).toHaveLength(4);
    expect(sent("custom.door").map(({ payload }) => payload.angle)).toEqual([5, 7]);
  });
});

describe("faster", () => {
  const faster = { when: "heat.value > 80", everyMs: 5000, forMs: 12_000 };

  test("a hot node is sampled faster, until a while after it has cooled", async () => {
    const { clock, coordinator, seconds, tune } = stand();
    const celsius = () => (clock.monotonic() >= 50_000 && clock.monotonic() < 70_000 ? 90 : 40);
    coordinator.add(sensor("heat", celsius, { everyMs: MINUTE }));
    tune({ heat: { faster }, absent: { faster }, other: { faster: { ...faster, when: "no.such > 1" } } });
    coordinator.run(10_000);
    await clock.advance(2 * MINUTE);
    expect(seconds("metric.heat")).toEqual([0, 60, 65, 70, 75, 120]);
    expect(seconds("event.plugin.failed")).toEqual([]);
  });

  test("ends when the rule is removed", async () => {
    const { clock, coordinator, seconds, tune } = stand();
    coordinator.add(sensor("heat", () => 90, { everyMs: MINUTE }));
    tune({ heat: { faster } });
    coordinator.run(10_000);
    await clock.advance(11_000);
    tune({});
    await clock.advance(MINUTE);
    expect(seconds("metric.heat")).toEqual([0, 5, 10, 60]);
  });
});

describe("control.sample", () => {
  test("is held to once a second and to an hour, and one plugin does not cut another's short", async () => {
    const { clock, coordinator, seconds } = stand();
    coordinator.add(sensor("slow", undefined, { everyMs: 600 * MINUTE }));
    coordinator.run(10_000);
    asker(coordinator)({ sensor: "slow", every: 0.001, for: 1e9 });
    asker(coordinator, "other")({ sensor: "slow", every: 5, for: 5 });
    await clock.advance(70 * MINUTE);
    expect(seconds("metric.slow")).toEqual(Array.from({ length: 3600 }, (_, second) => second));
  });

  test("an analyzer that asks again at each reading makes one sample a second", async () => {
    const { clock, coordinator, seconds } = stand();
    coordinator.add(sensor("echo"));
    const consume = (_, context) => [1, 2, 3].map(() => context.publish(CONTROL_SAMPLE, { sensor: "echo" }));
    coordinator.add({ kind: "analyzer", name: "greedy", produces: [CONTROL_SAMPLE], consumes: ["metric"], consume });
    coordinator.round();
    await clock.advance(3500);
    expect(seconds("metric.echo")).toEqual([0, 0, 1, 2, 3]);
  });

  test.each([
    [{ sensor: "cpuu" }, 'no plugin called cpuu runs here; did you mean "cpu"?'],
    [{ sensor: "cpu", node: "n2" }, "only a plugin on the head can ask n2"],
    [{ sensor: "fixed" }, "fixed cannot be sampled on request: its pace is fixed"],
    [{ sensor: "off", every: 1 }, "off is switched off"],
    [{ sensor: "broken" }, "broken failed: Unexpected end of JSON input"],
  ])("%o is told of once", async (request, cause) => {
    const { clock, coordinator, sent, tune } = stand({ mayTune: ({ name }) => name !== "fixed" });
    for (const name of ["cpu", "fixed", "off"]) coordinator.add(sensor(name));
    coordinator.add(sensor("broken", () => JSON.parse("")));
    tune({ off: { enabled: false } });
    const ask = asker(coordinator);
    ask(request);
    ask(request);
    await clock.advance(2000);
    const messages = sent("event.plugin.request-refused").map(({ payload }) => payload.message);
    expect(messages).toEqual([expect.stringContaining(cause)]);
  });

  test("goes from the head to each node once a second", async () => {
    const asked = [];
    const relay = (...request) => carry(...request);
    const { clock, coordinator } = stand({ sender: "@head", sampleElsewhere: relay });
    const carry = sampleRelay(async (node, _, { sensor }) => asked.push(`${node} ${sensor}`), clock);
    const ask = asker(coordinator);
    for (const node of ["n1", "n1", "n2"]) ask({ sensor: "cpu", node });
    await clock.advance(1000);
    ask({ sensor: "cpu", node: "n1" });
    expect(asked).toEqual(["n1 cpu", "n2 cpu", "n1 cpu"]);
  });
});

describe("effectors", () => {
  async function withEffector(urgent: boolean | undefined) {
    const made = stand();
    const perform = ({ deadline }) => ({ at: made.clock.monotonic(), deadline });
    const parameters = z.object({ deadline: z.number() });
    made.coordinator.add({ kind: "effector", name: "mend", produces: [], stepOnly: true, urgent, parameters, perform });
    made.coordinator.run(10_000);
    await made.clock.advance(3000);
    return made;
  }

  test.each([
    [false, undefined, 60, { at: 10_000, deadline: 53 }],
    [false, undefined, 13, { at: 3000, deadline: 13 }],
    [false, true, 60, { at: 3000, deadline: 60 }],
    [true, false, 60, { at: 10_000, deadline: 53 }],
    [undefined, undefined, 60, { at: 3000, deadline: 60 }],
  ])("urgent %s, tuned to %s, with %i s: %o", async (own, urgent, deadline, expected) => {
    const { clock, coordinator, tune } = await withEffector(own);
    tune({ mend: { urgent } });
    const done = coordinator.perform("mend", { deadline }, "step");
    await clock.advance(10_000);
    expect(await done).toEqual(expected);
  });

  test.each([
    ["switched off", ({ tune }) => tune({ mend: { enabled: false } }), /switched off/],
    ["closed", ({ coordinator }) => coordinator.close(), /no effector plugin/],
  ])("one that is %s while it waits does not act", async (_, change, cause) => {
    const made = await withEffector(false);
    const refused = expect(made.coordinator.perform("mend", { deadline: 60 }, "step")).rejects.toThrow(cause);
    change(made);
    await made.clock.advance(10_000);
    await refused;
  });
});

describe("checks", () => {
  const load = (one: number) => ({ "proc/loadavg": `${one}.00 1.00 1.00 1/9 9\n` });

  function node(root: string, tuning, ...entries: object[]) {
    const made = stand({ mayTune: (plugin) => isTunable(plugin, checks.node.sensors) });
    const checks = new NodeChecks({ root, clock: made.clock, commands: { kind: "as-self" } });
    for (const plugin of checks.plugins) made.coordinator.add(plugin);
    checks.configure(checkList.parse(entries), "v1");
    const retune = (next) => {
      made.tune(next);
      checks.node.setTuning(next);
    };
    retune(tuning);
    made.coordinator.run(10_000);
    return { ...made, checks, retune, first: () => made.sent("health.report").at(-1).payload.checks[0] };
  }

  test("one bad reading of a slowed sensor is counted once, and the second fails the check", async () => {
    const root = scratchDir();
    writeTree(root, load(9));
    const { clock, first } = node(root, { load: { everyMs: 30 * MINUTE } }, { id: "busy", check: "load", max_one: 4 });
    await clock.advance(29 * MINUTE);
    expect(first()).toMatchObject({ status: "ok", latest: "critical" });
    await clock.advance(MINUTE);
    expect(first()).toMatchObject({ status: "critical" });
  });

  test("a check whose sensor is off is unknown, also when verified, and `health` cannot be switched off", async () => {
    const root = scratchDir();
    writeTree(root, load(1));
    const { clock, first, retune, checks } = node(root, {}, { id: "busy", check: "load", max_one: 4 });
    await clock.advance(MINUTE);
    retune({ load: { enabled: false }, health: { enabled: false } });
    await clock.advance(20_000);
    const message = "there is no reading load.one: the sensor load is switched off";
    expect(first()).toMatchObject({ status: "unknown", message });
    expect(await checks.runAll()).toMatchObject([{ status: "unknown" }]);
    retune({});
    await clock.advance(30_000);
    expect(first()).toMatchObject({ status: "ok" });
  });

  test.each([{ enabled: false }, { everyMs: 60 * MINUTE }])(
    "with filesystem at %o, mounts are still read",
    async (how) => {
      const root = scratchDir();
      const mounted = (mode: string) => ({ "proc/self/mountinfo": `20 1 8:1 / / ${mode} - ext4 /dev/sda1 ${mode}\n` });
      writeTree(root, mounted("rw"));
      const { clock, first } = node(
        root,
        { filesystem: how },
        { id: "root", check: "filesystem", mount: "/", writable: true },
      );
      await clock.advance(30_000);
      expect(first()).toMatchObject({ latest: "ok" });
      writeTree(root, mounted("ro"));
      await clock.advance(20_000);
      expect(first()).toMatchObject({ status: "critical" });
    },
  );

  test("what safety rests on can only be made faster", () => {
    const temperature = { every: 5000, overrides: [{ enabled: false }, { every: 2 * MINUTE, report: "on-change" }] };
    const faults = unsafeTuning({ plugins: { temperature, disk: { enabled: false } } }, 10_000);
    expect(faults.map(({ path }) => path.slice(3).join("."))).toEqual(["0.enabled", "1.every", "1.report"]);
    expect(builtInPlugins().map(({ name }) => name)).not.toContain("system-facts");
  });
});

describe("CPU time", () => {
  test("is charged to the outermost call, also one that throws", () => {
    let used = 0;
    const meter = new CpuMeter(() => used);
    const [outer, inner, next] = [0, 0, 0].map((cpuMicros) => ({ cpuMicros }));
    used += 1000;
    meter.beginRow();
    meter.charge(outer, () => meter.charge(inner, () => (used += 7)));
    const fail = () => {
      used += 2;
      throw new Error("broken");
    };
    expect(() => meter.charge(next, fail)).toThrow();
    meter.endRow();
    used += 1000;
    meter.charge(inner, () => (used += 3));
    expect([outer, inner, next].map(({ cpuMicros }) => cpuMicros)).toEqual([7, 3, 2]);
  });

  test("of frequent calls is estimated from a few of them", () => {
    let [used, readings] = [0, 0];
    const meter = new CpuMeter(() => ++readings && used);
    const account = { cpuMicros: 0, frequentCalls: 0 };
    for (let call = 0; call < 100_000; call++) {
      used += 50;
      meter.chargeFrequent(account, () => (used += call % 4));
    }
    expect(account.cpuMicros / 150_000).toBeCloseTo(1, 1);
    expect(readings).toBeLessThan(6000);
  });

  test("is published every 30 rounds, for what a plugin uses here and in a process of its own", async () => {
    const { clock, coordinator, sent, seconds } = stand();
    const burn = () => {
      const from = processCpuMicros();
      while (processCpuMicros() - from < 2000);
      return 1;
    };
    coordinator.add(sensor("burner", burn));
    coordinator.add(sensor("external", undefined, { sample: undefined, cpuMs: () => clock.monotonic() / 4 }));
    coordinator.run(10_000);
    await clock.advance(10 * MINUTE);
    expect(seconds("metric.impact")).toEqual([300, 600]);
    const { instances, values } = sent("metric.impact")[1].payload;
    expect(values).toEqual({ span_seconds: 300 });
    expect(instances.external.cpu_percent).toBe(25);
    expect(instances.burner.cpu_percent).toBeGreaterThanOrEqual(0.02);
  });
});

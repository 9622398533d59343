// The monitor with the head's real findings and store, on a stepped clock, with instruments that are played.

import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { onEachStore, sqliteStores } from "../../test/support/stores.ts";
import { silentLog } from "../base/log.ts";
import { findingMigrations, OutsideChecks } from "../checks/outside-checks.ts";
import { HEAD } from "../contracts/envelope.ts";
import { FINDINGS } from "../contracts/findings.ts";
import { judge } from "./judge.ts";
import { linkMigrations, type Past } from "./link-history.ts";
import { BusyError, SetupError } from "./measure/errors.ts";
import { NetworkMonitor } from "./monitor.ts";
import { peersOf } from "./peers.ts";
import { networkSchema } from "./settings.ts";
import { TestSlot } from "./test-slot.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const MIB = 2 ** 20;

async function stand(keys = {}, stores = sqliteStores) {
  const store = await stores.open({ ...linkMigrations, ...findingMigrations });
  const clock = new ManualClock();
  const settings = networkSchema().parse({ peers: { name: "beta", host: "b" }, bandwidth_every: "10m", ...keys });
  const gives = { rtt: { seconds: 0.02, address: "192.0.2.1" }, bandwidth: 100 * MIB, route: ["192.0.2.1"] };
  const seen = { events: [], readings: [], calls: [], atOnce: 0, mostAtOnce: 0 };
  const play = (name) => async () => {
    seen.calls.push(name);
    seen.mostAtOnce = Math.max(seen.mostAtOnce, ++seen.atOnce);
    await new Promise((resolve) => clock.after(100, resolve));
    seen.atOnce--;
    if (gives[name] instanceof Error) throw gives[name];
    return gives[name];
  };
  const events = {
    record: (event) => seen.events.push(event),
    commit: async (recorded, change) => {
      seen.events.push(...recorded);
      await change(store);
    },
  };
  const slot = new TestSlot();
  const head = { gives, seen, clock, monitor: undefined, link: () => head.monitor.links()[0] };
  let sample = () => {};
  head.start = async (peers = peersOf(settings, [], "alpha")) => {
    const common = { store, events, clock, log: silentLog };
    const outside = await OutsideChecks.load({ ...common, changed() {} });
    head.monitor = await NetworkMonitor.load({
      ...common,
      slot,
      instruments: { rtt: play("rtt"), bandwidth: play("bandwidth"), route: play("route") },
      settings: () => settings,
      standing: () => outside.of(HEAD),
      site: () => "alpha",
      intervalMs: () => 10_000,
    });
    const [sensor] = head.monitor.sensorFor(peers);
    const publish = (type, body) => (type === FINDINGS ? outside.take(body) : seen.readings.push(body.instances));
    sensor.start({ publish });
    sample = () => sensor.sample({ publish });
  };
  head.pass = async (ms) => {
    for (let passed = 0; passed < ms; passed += MINUTE) {
      sample();
      await clock.advance(MINUTE);
    }
  };
  head.types = () => seen.events.map(({ type }) => type);
  head.count = (name) => seen.calls.filter((call) => call === name).length;
  await head.start();
  return head;
}

test("each test runs at its pace, and never two at once, even when an operator asks", async () => {
  const head = await stand({ peers: ["b", "c", "d"].map((name) => ({ name, host: name })) });
  await head.pass(25 * MINUTE);
  expect(["rtt", "bandwidth", "route"].map(head.count)).toEqual([75, 9, 3]);
  expect(head.seen.readings.at(-1).c).toEqual({ rtt_seconds: 0.02, bytes_per_second: 100 * MIB });
  const asked = Promise.all(["b", "C"].map((peer) => head.monitor.measure(peer)));
  await head.pass(MINUTE);
  expect((await asked)[1]).toMatchObject({ link: { to: "c", state: "ok" }, problems: [] });
  expect(head.seen.mostAtOnce).toBe(1);
});

test("one lost probe is no alert; two are, with a gap in the readings; three good ones clear it", async () => {
  const head = await stand();
  const good = head.gives.rtt;
  const probes = async (result, count) => {
    head.gives.rtt = result;
    await head.pass(count * MINUTE);
    return head.link().state;
  };
  const lost = new Error("no answer");
  expect([await probes(good, 1), await probes(lost, 1), await probes(good, 1)]).toEqual(["ok", "ok", "ok"]);
  expect(await probes(lost, 2)).toBe("failed");
  await probes(lost, 20);
  expect(head.count("bandwidth")).toBe(1);
  expect(head.seen.readings.at(-1)).toEqual({ beta: {} });
  expect([await probes(good, 2), await probes(good, 1)]).toEqual(["failed", "ok"]);
  expect(head.seen.events).toMatchObject([
    { type: "check.failed", message: "link:beta: no answer" },
    { type: "check.cleared" },
  ]);
});

test("a degradation is looked at again soon, stands across a restart, and ends when a person accepts it", async () => {
  const head = await stand();
  await head.pass(30 * MINUTE);
  head.gives.bandwidth = 10 * MIB;
  await head.pass(7 * MINUTE);
  const degraded = { state: "degraded", message: "the bandwidth is 10 MiB/s (usually 100 MiB/s)" };
  expect(head.link()).toMatchObject(degraded);
  await head.start();
  await head.pass(HOUR);
  expect(head.link()).toMatchObject(degraded);
  await head.monitor.relearn("beta", "root");
  await head.pass(25 * MINUTE);
  expect(head.types()).toEqual(["check.warning", "operator.relearn", "check.cleared"]);
});

test("a busy peer is tried again, less and less often, and is no fault", async () => {
  const head = await stand({ bandwidth_every: "1h" });
  head.gives.bandwidth = new BusyError("busy");
  await head.pass(30 * MINUTE);
  expect(head.count("bandwidth")).toBeGreaterThanOrEqual(4);
  expect(head.count("bandwidth")).toBeLessThanOrEqual(7);
  expect(head.link()).toMatchObject({ state: "ok", bytesPerSecond: null });
  expect(head.types()).toEqual([]);
});

test("a wrong token is not a failed link, and its alert goes when the peer does", async () => {
  const head = await stand();
  head.gives.bandwidth = new SetupError("wrong token");
  await head.pass(MINUTE);
  expect(head.link()).toMatchObject({ state: "unknown", message: "wrong token", rttSeconds: { latest: 0.02 } });
  await head.start([]);
  await head.pass(MINUTE);
  expect(head.types()).toEqual(["check.unknown", "check.cleared"]);
});

test("another router is an event, and a silent one is not", async () => {
  const head = await stand({ route_every: "1m" });
  for (const middle of ["192.0.2.7", null, "192.0.2.7", "192.0.2.8"]) {
    head.gives.route = ["192.0.2.9", middle, "192.0.2.1"];
    await head.pass(MINUTE);
  }
  expect(head.seen.events.map(({ message }) => message)).toEqual([
    "the route to beta is now 192.0.2.9 192.0.2.8 192.0.2.1; it was 192.0.2.9 192.0.2.7 192.0.2.1",
  ]);
});

onEachStore((stores) => {
  test("a restart keeps the history and sends no data for it, unless the peer is now another host", async () => {
    const head = await stand({}, stores);
    const measured = head.monitor.measure("beta");
    let done = false;
    measured.finally(() => (done = true));
    while (!done) await head.clock.advance(100);
    const before = head.link();
    await head.start();
    expect(head.link()).toEqual(before);
    await head.pass(MINUTE);
    expect(head.count("bandwidth")).toBe(1);
    await head.start(peersOf(networkSchema().parse({ peers: { name: "beta", host: "moved" } }), [], "alpha"));
    expect(head.link()).toMatchObject({ state: "unknown", bytesPerSecond: null });
  });
});

function judged(quantity, values, everyMs, keys = {}) {
  const settings = networkSchema().parse(keys);
  let past: Past | undefined;
  return values.map((value, index) => {
    const judgement = judge(past, { quantity, value, time: index * everyMs }, settings, settings);
    past = judgement.past;
    return judgement;
  });
}

test("a degradation becomes usual only after a week, and says so; a floor never does", () => {
  const values = [100, 100, 100, ...Array(200).fill(10)];
  const free = judged("bandwidth", values, HOUR);
  expect(free.filter(({ verdict }) => verdict.status === "warning")).toHaveLength(7 * 24);
  expect(free.flatMap(({ relearned }) => relearned ?? [])).toEqual([
    "the bandwidth is 10 B/s, which is now taken as usual; it was 100 B/s",
  ]);
  expect(judged("bandwidth", values, HOUR, { min_bandwidth: "50B/s" }).at(-1).verdict).toEqual({
    status: "warning",
    message: "the bandwidth is 10 B/s (limit 50 B/s)",
  });
});

test("a round trip that creeps up over hours is noticed, and one that is short anyway is not", () => {
  const creeping = Array.from({ length: 600 }, (_, minute) => 0.02 * 1.002 ** minute);
  expect(judged("rtt", creeping, MINUTE).at(-1).verdict.status).toBe("warning");
  expect(judged("rtt", [0.0002, 0.0002, 0.0002, 0.005], MINUTE).at(-1).verdict.status).toBe("ok");
});

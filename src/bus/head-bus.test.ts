import { expect, test } from "vitest";
import { silentLog } from "../base/log.ts";
import { FACT, METRIC } from "../contracts/readings.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { encodeFrames } from "./frame.ts";
import { HeadBus } from "./head-bus.ts";
import { InProcessBus } from "./in-process.ts";

test("a backlog that is slow to handle leaves room for other work", async () => {
  let [now, handled] = [0, 0];
  const clock = { monotonic: () => now };
  const transport = new InProcessBus(clock);
  await new HeadBus(transport, new TypeRegistry([METRIC]), silentLog, clock).start(() => {
    now += 10;
    handled += 1;
  });
  const servedAfter = new Promise((resolve) => setImmediate(() => resolve(handled)));
  const envelope = { type: "metric.load", time: 0, creator: "sensor", incarnation: "a", payload: { values: {} } };
  const frames = Array.from({ length: 100 }, (_, sequence) => encodeFrames([{ ...envelope, sequence }], () => {})[0]);
  await Promise.all(frames.map((frame) => transport.nodeTransport("n1").send(frame, false)));
  expect(await servedAfter).toBe(6);
  expect(handled).toBe(100);
});

test("samples, even repeated ones, are acknowledged once stored, and hold up nothing behind them", async () => {
  const clock = { monotonic: () => 0 };
  const transport = new InProcessBus(clock);
  const [handled, acknowledged] = [[], []];
  let store = () => {};
  const stored = new Promise<void>((resolve) => {
    store = resolve;
  });
  const bus = new HeadBus(transport, new TypeRegistry([METRIC, FACT]), silentLog, clock);
  await bus.start(
    ({ type }) => void handled.push(type),
    () => stored,
  );
  const send = async (type: string, sequence: number) => {
    const envelope = { type, time: 0, creator: "sensor", incarnation: "a", sequence, payload: {} };
    await transport.nodeTransport("n1").send(encodeFrames([envelope], () => {})[0], false);
    acknowledged.push(type);
  };
  const samples = [send("metric.load", 1), send("metric.load", 1)];
  await send("fact.system", 2);
  expect([handled, acknowledged]).toEqual([["metric.load", "fact.system"], ["fact.system"]]);
  store();
  await Promise.all(samples);
  expect(acknowledged).toHaveLength(3);
});

import { expect, test } from "vitest";
import { silentLog } from "../base/log.ts";
import { METRIC } from "../contracts/readings.ts";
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

import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { ManualClock, settle } from "../../../test/support/manual-clock.ts";
import { Fault } from "./fault.ts";
import { Link, type LinkEnd, type LinkOptions } from "./link.ts";

const SILENCE_MS = 10_000;

/** The peer has a clock of its own: while that stands, it is silent. */
function linked(own: Partial<LinkOptions> = {}, peers: Partial<LinkOptions> = {}) {
  const [there, back] = [new PassThrough(), new PassThrough()];
  const side = (input: PassThrough, output: PassThrough, options: Partial<LinkOptions>) => {
    const clock = new ManualClock();
    const ends: LinkEnd[] = [];
    const onEnd = (end: LinkEnd) => ends.push(end);
    const link = new Link({ input, output, clock, silenceMs: SILENCE_MS, serves: {}, onEnd, ...options });
    return { link, clock, ends, input };
  };
  return [side(back, there, own), side(there, back, peers)];
}

test("a call gets its answer or its fault, whatever a login prints", async () => {
  const fault = new Fault("network", [1, 2], "no route");
  const [own] = linked(
    {},
    { serves: { ping: async () => ({ hasStartedRanks: true }), begin: () => Promise.reject(fault) } },
  );
  own.input.write("Welcome!\n");
  expect(await own.link.call("ping", {})).toEqual({ hasStartedRanks: true });
  await expect(own.link.call("begin", {})).rejects.toMatchObject({ told: fault.told });
  await expect(own.link.call("join", { index: 1 })).rejects.toThrow("join is not served here");
});

test("a goodbye brings the outcome, and ends what was asked", async () => {
  const [own, peer] = linked({}, { serves: { ping: () => new Promise(() => {}) } });
  const asked = own.link.call("ping", {});
  peer.link.goodbye({ exitCode: 3 });
  await expect(asked).rejects.toThrow("the connection has ended");
  await settle();
  expect([own.ends, peer.ends]).toEqual([[{ kind: "goodbye", outcome: { exitCode: 3 } }], []]);
});

test("beats keep it, and silence ends it", async () => {
  const [own, peer] = linked();
  for (let second = 0; second < 30; second++) for (const { clock } of [own, peer]) await clock.advance(1000);
  await own.clock.advance(SILENCE_MS);
  expect(own.ends).toEqual([]);
  await own.clock.advance(1000);
  expect(own.ends).toEqual([{ kind: "lost", how: "is silent for 10s" }]);
});

test("a suspended peer is waited for, until it is no longer there", async () => {
  let isThere = true;
  const [own] = linked({ isSuspended: async () => isThere });
  await own.clock.advance(10 * SILENCE_MS);
  expect(own.ends).toEqual([]);
  isThere = false;
  await own.clock.advance(SILENCE_MS + 1000);
  expect(own.ends).toMatchObject([{ kind: "lost" }]);
});

test.for([
  ["an unknown message", '{"kind":"new"}\n'],
  ["a line without end", "x".repeat(17 << 20)],
])("%s ends it", async ([, sent]) => {
  const [own] = linked();
  own.input.write(sent);
  await settle();
  expect(own.ends).toMatchObject([{ kind: "lost" }]);
});

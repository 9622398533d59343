import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { type Clock, onBoundaries, withoutSlack } from "./clock.ts";

const slackOf = (waitMs: number): number => Math.floor(waitMs / 1000);

/** A clock on a kernel that takes this share of the slack that it is allowed. */
function slackClock(taken: number): { manual: ManualClock; clock: Clock } {
  const manual = new ManualClock(0);
  const after: Clock["after"] = (ms, callback) => manual.after(ms + taken * slackOf(ms), callback);
  return { manual, clock: withoutSlack({ now: manual.now, monotonic: manual.monotonic, after }, slackOf) };
}

test.each([0, 0.5, 1])("rounds start on their boundaries when the kernel takes %d of its slack", async (taken) => {
  const { manual, clock } = slackClock(taken);
  const times: number[] = [];
  onBoundaries(clock, 10_000, () => times.push(clock.now()));
  await manual.advance(35_000);
  expect(times).toEqual([10_000, 20_000, 30_000]);
});

test.each([5000, 9995])("a timer of 10 s can be cancelled after %d ms", async (ms) => {
  const { manual, clock } = slackClock(0);
  let fired = false;
  const timer = clock.after(10_000, () => {
    fired = true;
  });
  await manual.advance(ms);
  timer.cancel();
  await manual.advance(10_000);
  expect(fired).toBe(false);
});

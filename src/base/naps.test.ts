import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { Naps } from "./naps.ts";

const HOUR = 3_600_000;

test("only time that passed unseen is a nap, and it is known before the next look", async () => {
  const clock = new ManualClock();
  const naps = new Naps(clock);
  const start = clock.now();
  await clock.advance(HOUR);
  expect(naps.sleptSince(start)).toBe(0);
  clock.stepWall(8 * HOUR);
  expect([naps.sleptSince(start), naps.sleptSince(start + 7 * HOUR)]).toEqual([8 * HOUR, 2 * HOUR]);
  await clock.advance(HOUR);
  clock.stepWall(-HOUR / 2);
  expect([naps.sleptSince(start), naps.sleptSince(clock.now())]).toEqual([8 * HOUR, 0]);
});

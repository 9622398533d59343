import { expect, test } from "vitest";
import { forTheMoment } from "./for-the-moment.ts";

test("a burst of questions costs one answer, and the next burst gets a new one", async () => {
  let computed = 0;
  const ask = forTheMoment(() => ({ number: ++computed }));
  expect([ask(), ask(), ask()].map(({ number }) => number)).toEqual([1, 1, 1]);
  await Promise.resolve();
  expect(ask().number).toBe(2);
});

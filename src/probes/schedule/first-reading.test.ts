import { expect, test } from "vitest";
import { readOnceFilled } from "./first-reading.ts";

/** Its waits pass at once. */
function readingOf(statuses: string[], headAgeMs = 0) {
  let now = headAgeMs;
  const clock = {
    monotonic: () => now,
    after(ms, then) {
      now += ms;
      queueMicrotask(then);
      return { cancel() {} };
    },
  };
  const read = async () => ({ status: statuses.length > 1 ? statuses.shift() : statuses[0], at: now });
  return readOnceFilled(read, { clock, startedAt: 0, signal: new AbortController().signal });
}

test("a directory that is still filling is read again", async () => {
  expect(await readingOf(["UNKNOWN", "CRITICAL", "OK"])).toEqual({ status: "OK", at: 2000 });
});

test("a fault that lasts is reported, and by an older head at once", async () => {
  expect(await readingOf(["CRITICAL"])).toEqual({ status: "CRITICAL", at: 30_000 });
  expect(await readingOf(["CRITICAL", "OK"], 60_000)).toEqual({ status: "CRITICAL", at: 60_000 });
});

import { expect, test } from "vitest";
import { Turns } from "./turns.ts";

test("work waits for what came before it, also if that fails", async () => {
  const turns = new Turns();
  const done: string[] = [];
  const first = turns.take(async () => {
    await new Promise(setImmediate);
    done.push("first");
    throw new Error("no");
  });
  const second = turns.take(async () => done.push("second"));
  await expect(first).rejects.toThrow("no");
  await second;
  expect(done).toEqual(["first", "second"]);
});

import { expect, test } from "vitest";
import { alignLines, mergePoints, type Point, ROUNDS } from "./history.ts";

const at = (...times: number[]) => times.map((time): Point => [time, time / 10]);

test("one missed round breaks the line, and a late one does not", () => {
  expect(alignLines([at(0, 10, 30, 44)], 10)).toEqual([
    [0, 10, 20, 30, 44],
    [0, 1, null, 3, 4.4],
  ]);
});

test("a series that misses a round has a gap where its neighbour has none", () => {
  expect(alignLines([at(0, 10, 20), at(0, 20)], 10).slice(1)).toEqual([
    [0, 1, 2],
    [0, null, 2],
  ]);
});

test("history that arrives after the stream has begun is merged in order, each round once", () => {
  expect(mergePoints(at(20, 30), at(0, 10, 20))).toEqual(at(0, 10, 20, 30));
});

test("only the latest rounds are kept", () => {
  const full = at(...Array(ROUNDS).keys());
  expect(mergePoints(full, at(ROUNDS))).toEqual([...full.slice(1), ...at(ROUNDS)]);
});

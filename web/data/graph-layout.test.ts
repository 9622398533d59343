import { expect, test } from "vitest";
import { layOut } from "./graph-layout.ts";

const boxes = (...rows: number[]) => rows.map((row) => ({ row, width: 100, height: 50 }));

test("links that would cross are untangled", () => {
  const { corners } = layOut(boxes(0, 0, 1, 1), [
    [0, 3],
    [1, 2],
  ]);
  expect([corners[3].x, corners[2].x]).toEqual([corners[0].x, corners[1].x]);
  expect(Math.abs(corners[0].x - corners[1].x)).toBeGreaterThan(100);
});

test("a link that skips a row passes beside its boxes", () => {
  const { corners, paths, width } = layOut(boxes(0, 1, 2), [
    [0, 1],
    [1, 2],
    [0, 2],
  ]);
  const lane = Number(new RegExp(`([\\d.]+) [\\d.]+V${corners[1].y}`).exec(paths[2])?.[1]);
  expect(lane).toBeGreaterThan(corners[1].x + 100);
  expect(lane).toBeLessThan(width);
  expect(paths[2].endsWith(`V${corners[2].y}`)).toBe(true);
});

import { expect, test } from "vitest";
import { layOut, MAP } from "./site-layout.ts";

const at = (latitude, longitude) => ({ latitude, longitude });

test("north is up, east is right, and sites in one town or in none stay apart and in view", () => {
  const positions = new Map(Object.entries({ a: at(40, 0), b: at(60, 20), twin: at(60, 20) }));
  const spots = Object.fromEntries(layOut(["a", "b", "twin", "nowhere"], positions));
  expect(spots.b.y).toBeLessThan(spots.a.y);
  expect(spots.b.x).toBeGreaterThan(spots.a.x);
  expect(Math.hypot(spots.b.x - spots.twin.x, spots.b.y - spots.twin.y)).toBeGreaterThan(30);
  expect(spots.nowhere.located).toBe(false);
  for (const { x, y } of Object.values(spots)) expect(x > 0 && x < MAP.width && y > 0 && y < MAP.height).toBe(true);
});

test("with one position, all stand on a circle", () => {
  const spots = [...layOut(["a", "b", "c"], new Map([["a", at(1, 2)]])).values()];
  const radii = spots.map(({ x, y }) => Math.round(Math.hypot(x - MAP.width / 2, y - MAP.height / 2)));
  expect(radii).toEqual([135, 135, 135]);
});

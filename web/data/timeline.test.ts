import { expect, test } from "vitest";
import type { EventRecord } from "../../src/contracts/api.ts";
import { gatherAlike } from "./timeline.ts";

/** Each is `NODE:MESSAGE`, or a message of the site. */
function gather(...lines: string[]): string[] {
  const events = lines.map((line, id): EventRecord => {
    const [message = "", node = null] = line.split(":").reverse();
    return { id, time: "", node, type: "repair.step", severity: "info", message, check: null, actor: null };
  });
  return gatherAlike(events).map(({ nodes, message }) => `${nodes.join()}:${message}`);
}

test("nodes to which the same happens share a row, though their events are interleaved", () => {
  expect(gather("a:drained", "a:waits", "b:drained", "b:waits")).toEqual(["a,b:drained", "a,b:waits"]);
});

test("no event moves past one of the site", () => {
  expect(gather("a:drained", "opened", "b:drained")).toEqual(["a:drained", ":opened", "b:drained"]);
});

test("a node's own events keep their order, and their repeats", () => {
  expect(gather("a:drained", "b:resumed", "b:drained", "b:drained")).toEqual([
    "a:drained",
    "b:resumed",
    "b:drained",
    "b:drained",
  ]);
});

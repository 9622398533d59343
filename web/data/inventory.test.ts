import { expect, test } from "vitest";
import { shareChanges } from "./inventory.ts";

test("alike changes share a row, unless they are hours apart or a node has had one twice", () => {
  const change = (clock: string, node: string, from = "1", to = "2") => {
    return { time: `2026-01-01T${clock}:00.000Z`, node, key: "bios.version", from, to };
  };
  const rows = shareChanges([
    change("12:30", "n1"),
    change("12:20", "n1", "2", "1"),
    change("12:15", "n2"),
    change("12:10", "n1"),
    change("09:00", "n3"),
  ]);
  expect(rows.map(({ time, nodes, to }) => `${time.slice(11, 16)} ${nodes} ${to}`)).toEqual([
    "12:30 n1,n2 2",
    "12:20 n1 1",
    "12:10 n1 2",
    "09:00 n3 2",
  ]);
});

import { expect, test } from "vitest";
import type { NodeSummary } from "../../src/contracts/api.ts";
import { groupTroubles, isSilent, searchNodes } from "./nodes.ts";

const TIME = "2030-01-01T00:00:00.000Z";

function node(name: string, changes: Partial<NodeSummary> = {}): NodeSummary {
  const batch = { batchState: "idle", reason: null, partitions: ["batch"] };
  const readings = { cpuPercent: 1, memoryPercent: 1, load: 1 };
  return { name, health: "healthy", conditions: [], lastSeen: TIME, ...batch, ...readings, ...changes };
}

function full(name: string, percent: number): NodeSummary {
  const message = `/tmp is ${percent}% full`;
  const conditions = [{ id: "scratch", status: "critical" as const, message, since: TIME }];
  return node(name, { health: "repairing", reason: `drover: scratch: ${message}`, conditions });
}

const names = (nodes: readonly NodeSummary[]) => nodes.map(({ name }) => name);

test.each([
  ["", ["n1", "n2", "n10", "Login"]],
  ["n1", ["n1", "n10"]],
  ["n[1-2]", ["n1", "n2"]],
  [" n1, login ", ["n1", "Login"]],
  ["/TMP is", ["n2"]],
  ["gpu", ["n10"]],
  [".*", []],
])("searching for %j finds %j", (text, expected) => {
  const nodes = [node("n1"), full("n2", 97), node("n10", { partitions: ["gpu"] }), node("Login")];
  expect(names(searchNodes(nodes, text).found)).toEqual(expected);
});

test("a broken hostlist is explained", () => {
  expect(searchNodes([node("n1")], "n[1-").error).toContain("never closed");
});

test("many nodes with one trouble share a row, a few do not, and the urgent come first", () => {
  const held = (name: string) => node(name, { health: "held", reason: "new DIMM" });
  const filling = [91, 92, 93, 94].map((percent) => full(`n${percent}`, percent));
  const groups = groupTroubles([node("well"), held("a"), held("b"), ...filling, node("z", { health: "failing" })]);
  expect(groups.map(names)).toEqual([["a"], ["b"], ["z"], ["n91", "n92", "n93", "n94"]]);
});

test("a healthy node that a person drained needs attention, and one that is off to save power does not", () => {
  const nodes = [node("a", { reason: "new DIMM" }), node("b", { health: "unknown", batchState: "powered-down" })];
  expect(groupTroubles(nodes).map(names)).toEqual([["a"]]);
});

test("readings stop counting as present after three rounds", () => {
  const after = (ms: number) => ({ now: Date.parse(TIME) + ms, status: { intervalMs: 10_000 } });
  expect(isSilent(node("n1"), after(30_000))).toBe(false);
  expect(isSilent(node("n1"), after(30_001))).toBe(true);
  expect(isSilent(node("n1", { lastSeen: null }), after(0))).toBe(true);
});

test("nodes that Drover keeps out share a row by cause, whatever each one's value", () => {
  const out = (cause: string) =>
    [1, 2, 3, 4].map((number) => node(`${cause}${number}`, { reason: `drover: ${cause}: figure ${number}` }));
  const groups = groupTroubles([...out("verification"), ...out("maintenance")]);
  expect(groups.map(([first, ...rest]) => [first.name, rest.length])).toEqual([
    ["verification1", 3],
    ["maintenance1", 3],
  ]);
});

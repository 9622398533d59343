import { expect, test } from "vitest";
import { groupOf, type JobGroup } from "../client/job-group.ts";
import type { WorkflowNode } from "../contracts/workflow.ts";
import { GroupNews } from "./job-group-news.ts";
import { groupLines, progressLines, resubmissionAdvice } from "./job-group-text.ts";

const LOOKS = {
  succeeded: { state: "done", exitCode: 0, site: "alpha", endedAt: "2026-01-01T00:00:00Z" },
  failed: { state: "done", exitCode: 3, site: "beta", endedAt: "2026-01-01T00:00:00Z" },
  running: { state: "running", site: "beta" },
  waiting: { state: "waiting" },
};

function node(name: string, status: keyof typeof LOOKS, more: Partial<WorkflowNode> = {}): WorkflowNode {
  const blank = { exitCode: null, site: null, reason: null, unknown: false, endedAt: null };
  return { id: name, name, status, ...blank, ...LOOKS[status], ...more } as WorkflowNode;
}

function group(nodes: WorkflowNode[], ...pairs: string[]): JobGroup {
  const edges = pairs.map((pair) => ({ parent: pair.split(">")[0], child: pair.split(">")[1], files: [] }));
  return groupOf({
    id: "g1",
    name: "study",
    type: pairs.length ? "dag" : "parametric",
    maxRunning: null,
    nodes,
    edges,
  });
}

function sweep(succeeded: number, size = 10_000): JobGroup {
  const statusOf = (index: number) => (index < succeeded ? "succeeded" : "waiting");
  const nodes = Array.from({ length: size }, (_, index) => node(`t_${index}`, statusOf(index)));
  return group(nodes.with(7, node("t_7", "failed")).with(9, node("t_9", "failed")));
}

const chain = (...nodes: WorkflowNode[]) => group(nodes, "mesh>solve", "solve>plot");
const CHAIN = chain(
  node("plot", "waiting", { reason: "it waits for solve" }),
  node("mesh", "succeeded"),
  node("solve", "running", { unknown: true, reason: "login needed" }),
);

test("a terminal shows a small workflow node by node, in the order of its stages", () => {
  expect(progressLines(CHAIN, 23)).toEqual([
    "g1 (study), a workflow of 3 jobs: 1 succeeded, 1 running, 1 waiting",
    "  mesh   succeeded at alpha",
    "  solve  last seen running at beta: login needed",
    "  plot   waiting: it waits for solve",
  ]);
});

test("a large sweep is a bar, in which few failures still show", () => {
  expect(progressLines(sweep(5000), 23).slice(1)).toEqual([
    "  t_*  [############!...........] 4998 succeeded, 2 failed, 5000 waiting",
    "t_7 and 1 more: failed at beta, exit code 3",
  ]);
});

test.each([
  ["no queue matches", ["t_0 and 39 more: waiting: no queue matches"]],
  ["being sent to alpha", []],
])("jobs that wait with %j are told as %j", (reason, causes) => {
  const nodes = Array.from({ length: 40 }, (_, index) => node(`t_${index}`, "waiting", { reason }));
  expect(progressLines(group(nodes), 23).slice(2)).toEqual(causes);
});

test.each([1, 4, 5, 8])("progress fits a terminal of %d lines", (room) => {
  expect(progressLines(sweep(0, 12), room).length).toBeLessThanOrEqual(room);
  expect(progressLines(CHAIN, room).length).toBeLessThanOrEqual(room);
});

test("status names each node's parents, and of many nodes the failed ones first", () => {
  expect(groupLines(CHAIN)[4]).toMatch(/^solve +solve +mesh +running\? +- +beta +login needed$/);
  const lines = groupLines(sweep(10_000));
  expect(lines[5]).toMatch(/^t_7 +t_7 +failed +3 +beta$/);
  expect(lines.at(-1)).toContain("and 9970 more");
  expect(resubmissionAdvice(sweep(10_000))[0]).toContain("only the 2 jobs");
});

test("names and reasons cannot steer the terminal", () => {
  const hostile = group([node("a\x1b[2J\nb", "failed", { reason: "\x1b]0;x\x07" }), node("c", "running")]);
  const lines = [...groupLines(hostile), ...progressLines(hostile, 23), ...new GroupNews().atEnd(hostile)];
  expect(lines.join("")).not.toMatch(/\p{Cc}/u);
});

test("a log gets a line when a node changes", () => {
  const news = new GroupNews();
  expect(news.since(CHAIN, 0)).toHaveLength(3);
  expect(news.since(CHAIN, 1)).toEqual([]);
  expect(news.since(group([node("t_0", "waiting", { reason: "being sent to alpha" })]), 1)).toEqual([]);
  const later = chain(...CHAIN.jobs.with(2, node("solve", "failed")));
  expect(news.since(later, 2)).toEqual(["g1: solve: failed at beta, exit code 3"]);
});

test("a log gets a large group's counts every 10 s at most, and each cause once", () => {
  const news = new GroupNews();
  expect(news.since(sweep(20, 100), 0)).toEqual([
    "g1: 18 succeeded, 2 failed, 80 waiting",
    "g1: t_7 and 1 more: failed at beta, exit code 3",
  ]);
  expect(news.since(sweep(30, 100), 9000)).toEqual([]);
  expect(news.since(sweep(40, 100), 10_000)).toEqual(["g1: 38 succeeded, 2 failed, 60 waiting"]);
  expect(news.atEnd(sweep(100, 100))).toEqual(["g1 (study), a sweep of 100 jobs: 98 succeeded, 2 failed"]);
});

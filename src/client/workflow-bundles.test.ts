import fc from "fast-check";
import { expect, test } from "vitest";
import { bundle, type Link } from "./workflow-bundles.ts";

const ROOM = { bundles: 12, inRow: 4 };
const numbered = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

function outline(names: string[], links: Link[] = []): string[] {
  return bundle(names, links, ROOM).bundles.map(({ row, label, members }) => `${row} ${label} ${members.length}`);
}

test("a small workflow keeps each node, below its last parent", () => {
  const links: Link[] = [
    [1, 2],
    [2, 0],
    [1, 0],
  ];
  expect(outline(["plot", "mesh", "solve"], links)).toEqual(["0 mesh 1", "1 solve 1", "2 plot 1"]);
});

test("like nodes of a wide stage are bundled, and so are their links", () => {
  const names = ["mesh", ...numbered("solve_", 300), ...numbered("check-", 198), "plot"];
  const links = names.slice(1, -1).flatMap((_, index): Link[] => [
    [0, index + 1],
    [index + 1, 499],
  ]);
  expect(outline(names, links)).toEqual(["0 mesh 1", "1 solve_* 300", "1 check-* 198", "2 plot 1"]);
  expect(bundle(names, links, ROOM).links.join(" ")).toBe("0,1 1,3 0,2 2,3");
});

test.each([
  [["Node_a", "Node_b", "Node_c", "Node_d", "Node_e"], "0 Node* 5"],
  [["ash", "elm", "fir", "oak", "yew"], "0 ash .. yew 5"],
  [["t_0.5", "t_1", "t_1.5", "t_2", "t_2.5"], "0 t_* 5"],
])("%j are %s", (names, expected) => {
  expect(outline(names)).toEqual([expected]);
});

test("a long chain is cut into ranges", () => {
  const names = numbered("s", 10_000);
  const rows = outline(
    names,
    names.slice(1).map((_, index) => [index, index + 1]),
  );
  expect([rows.length, rows[0], rows[7]]).toEqual([8, "0 s0 .. s1249 1250", "7 s8750 .. s9999 1250"]);
});

test("any workflow fits, has each node once, and has links that lead down", () => {
  const workflows = fc.tuple(
    fc.array(fc.stringMatching(/^[ab_12]{1,3}$/), { minLength: 1, size: "large" }),
    fc.array(fc.tuple(fc.nat(), fc.nat()), { size: "large" }),
  );
  const fits = fc.property(workflows, ([names, pairs]) => {
    const links = pairs.map(([one, other]): Link => [one % names.length, other % names.length]);
    const { bundles, links: between } = bundle(
      names,
      links.filter(([parent, child]) => parent < child),
      ROOM,
    );
    expect(bundles.length).toBeLessThanOrEqual(ROOM.bundles);
    expect(bundles.flatMap(({ members }) => members).sort((one, other) => one - other)).toEqual([...names.keys()]);
    for (const [from, to] of between) expect(bundles[from].row).toBeLessThan(bundles[to].row);
  });
  fc.assert(fits, { seed: 1, numRuns: 50 });
});

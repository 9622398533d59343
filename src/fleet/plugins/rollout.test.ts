import fc from "fast-check";
import { expect, test } from "vitest";
import { HEAD } from "../../contracts/envelope.ts";
import type { PluginTarget } from "../../contracts/plugin-api.ts";
import { covers, type Placement, place, versionOn } from "./placements.ts";
import { advance, type Canary, type Rollout, type Sighting } from "./rollout.ts";

const canary = (node: string): Canary => ({ node, incarnation: "a", failedBefore: ["old"], knownBefore: ["files"] });
const ROLLOUT: Rollout = {
  id: 1,
  version: 2,
  canaries: [canary("n1"), canary("n2")],
  named: false,
  passedOver: [],
  proveMs: 60_000,
  soakMs: 30_000,
  phase: "canary",
  message: "",
  actor: "ann",
  startedAt: 0,
};
const SOAKING: Rollout = { ...ROLLOUT, phase: "soak" };
const RUNNING = { name: "files", version: 2, hash: "", state: "running", faults: 0, proven: true } as const;
const WELL: Sighting = { agent: "heard", incarnation: "a", status: RUNNING, checks: [] };
const status = (change: object) => ({ status: { ...RUNNING, ...change } });
const check = (id: string, latest: "critical" | "unknown" | "warning") => ({
  checks: [{ id, latest, message: "why" }],
});

/** n2 is seen so, and all others are well. */
function step(rollout: Rollout, n2: Partial<Sighting>, elapsedMs = 0, spares: string[] = []): Rollout {
  const sight = (node: string): Sighting => (node === "n2" ? { ...WELL, ...n2 } : WELL);
  return advance(rollout, { elapsedMs, sight, spares: () => spares.map(canary) });
}

test("proven canaries soak for the whole time, however long they took to start", () => {
  expect(step(ROLLOUT, {}, 59_000).phase).toBe("soak");
  expect(step(SOAKING, {}, 29_999)).toBe(SOAKING);
  expect(step(SOAKING, {}, 30_000).phase).toBe("done");
});

test.each<[Partial<Sighting>, string]>([
  [status({ faults: 1, message: "it exited" }), "it failed: it exited"],
  [status({ state: "failing", message: "no value" }), "it failed: no value"],
  [{ agent: "silent" }, "the agent fell silent"],
  [{ incarnation: "b" }, "the agent restarted"],
  [check("files", "critical"), "its check files began to fail: why"],
])("%j stops it at once, also at the very end", (sighting, cause) => {
  for (const rollout of [ROLLOUT, SOAKING]) {
    expect(step(rollout, sighting, 30_000)).toMatchObject({ phase: "stopped", message: `on the canary n2, ${cause}` });
  }
});

test.each<[Partial<Sighting>, RegExp]>([
  [status({ proven: false }), /has not answered a call/],
  [status({ state: "missing", proven: false, message: "ENOSPC" }), /have not arrived: ENOSPC/],
  [{ status: undefined }, /said nothing/],
  [{ agent: "awaited", incarnation: undefined, status: undefined }, /not heard/],
  [check("files", "unknown"), /its check files is unknown/],
])("%j holds it up, and in the end stops it", (sighting, cause) => {
  expect(step(ROLLOUT, sighting, 60_000)).toBe(ROLLOUT);
  expect(step(SOAKING, sighting, 90_000)).toBe(SOAKING);
  expect(step(ROLLOUT, sighting, 60_001)).toMatchObject({ phase: "stopped", message: expect.stringMatching(cause) });
  expect(step(SOAKING, sighting, 90_001).phase).toBe("stopped");
});

test.each([check("old", "critical"), check("files", "warning"), check("new", "unknown")])("%j is no fault", (seen) => {
  expect(step(SOAKING, seen, 30_000).phase).toBe("done");
});

test("a canary that refuses is replaced, unless it was named or nobody would be left", () => {
  const refusing = status({ state: "refused", proven: false, message: "no" });
  const replaced = { phase: "canary", canaries: [canary("n1"), canary("n3")], passedOver: ["n2"] };
  expect(step(SOAKING, refusing, 30_000, ["n1", "n2", "n3"])).toMatchObject(replaced);
  expect(step({ ...ROLLOUT, named: true }, refusing, 0, ["n3"]).phase).toBe("stopped");
  const last = { ...ROLLOUT, canaries: [canary("n2")], passedOver: ["n1"] };
  expect(step(last, refusing, 0, ["n1", "n2"]).message).toBe("on the canary n2, it is refused: no");
});

test("a node has the version of the last order that covered it, whatever its groups are by then", () => {
  const nodes = ["n1", "n2", "n3", "n4"];
  const target = fc.oneof(
    fc.constantFrom<PluginTarget>(
      { kind: "all" },
      { kind: "head" },
      { kind: "group", group: "a" },
      { kind: "group", group: "b" },
    ),
    fc.subarray(nodes, { minLength: 1 }).map((some): PluginTarget => ({ kind: "nodes", nodes: some.join() })),
  );
  const orders = fc.array(fc.record({ target, version: fc.constantFrom(null, 1, 2, 3) }), { maxLength: 20 });
  const members = fc.subarray(nodes).map((some) => new Set(some));
  const property = fc.property(orders, fc.record({ a: members, b: members }), (given, groups) => {
    const placements = given.reduce<Placement[]>((earlier, order) => place(earlier, order), []);
    expect(placements.length).toBeLessThanOrEqual(nodes.length + 4);
    for (const node of [...nodes, "later", HEAD]) {
      const last = given.findLast((order) => covers(order.target, node, groups));
      expect(versionOn(placements, node, groups)).toBe(last?.version ?? undefined);
    }
  });
  fc.assert(property, { seed: 5 });
});

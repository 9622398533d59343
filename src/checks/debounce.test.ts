import fc from "fast-check";
import { expect, test } from "vitest";
import { CHECK_STATUSES, type CheckStatus } from "../contracts/health.ts";
import { type DebounceRule, type DebounceState, debounce } from "./debounce.ts";

const USUAL: DebounceRule = { failAfter: 2, clearAfter: 3, forMs: 0 };
const LETTERS: Record<string, CheckStatus> = { o: "ok", w: "warning", c: "critical", u: "unknown" };

/** One result each ten seconds. The state goes through JSON, and the wall clock runs backwards. */
function states(results: readonly CheckStatus[], rule = USUAL) {
  let state: DebounceState | undefined;
  return results.map((status, round) => {
    const now = { monotonic: round * 10_000, wall: 1e9 - round };
    const next = debounce(state, { id: "x", status, message: `round ${round}` }, rule, now);
    state = JSON.parse(JSON.stringify(next));
    return next.check;
  });
}
const spelt = (letters: string) => [...letters].map((letter) => LETTERS[letter] as CheckStatus);
const statuses = (letters: string, rule = USUAL) =>
  states(spelt(letters), rule)
    .map(({ status }) => status[0])
    .join("");

test.each([
  ["ouo", "ooo"],
  ["ococo", "ooooo"],
  ["occooo", "ooccco"],
  ["ccuuuuu", "occcccc"],
  ["ccoouooo", "occcccco"],
  ["ccwww", "occcw"],
  ["uuooo", "ouuuo"],
  ["wcc", "ooc"],
  ["cucu", "ouuu"],
  ["wwuu", "owwu"],
])("the results %s give the statuses %s", (results, expected) => {
  expect(statuses(results)).toBe(expected);
});

test("`for` delays a failure, and a good result starts it again", () => {
  expect(statuses("cccocccc", { ...USUAL, forMs: 30_000 })).toBe("oooooooc");
});

test("a failure keeps its message and time while it clears", () => {
  expect(states(spelt("ccuo")).at(-1)).toMatchObject({ latest: "ok", message: "round 1", since: 1e9 - 1 });
});

test("a check is settled only after enough good results in a row", () => {
  expect(states(spelt("oouoooc")).map(({ settled }) => Number(settled))).toEqual([0, 0, 0, 0, 0, 1, 1]);
});

test("a streak stored before a reboot starts again", () => {
  const result = { id: "x", status: "critical", message: "" } as const;
  const before = debounce(undefined, result, USUAL, { monotonic: 9e6, wall: 1 });
  expect(debounce(before, result, USUAL, { monotonic: 5, wall: 2 }).same).toEqual({ count: 1, from: 5 });
});

test("a failure begins only with two criticals and ends only with three passes", () => {
  const property = fc.property(fc.array(fc.constantFrom(...CHECK_STATUSES), { minLength: 20 }), (results) => {
    const failing = states(results).map(({ status }) => status === "critical");
    failing.forEach((now, round) => {
      const last = (count: number) => results.slice(Math.max(round + 1 - count, 0), round + 1);
      const passes = last(3).filter((status) => status === "ok" || status === "warning").length;
      const criticals = last(2).filter((status) => status === "critical").length;
      expect(now).toBe(failing[round - 1] ? passes < 3 : criticals === 2);
    });
  });
  fc.assert(property, { seed: 1 });
});

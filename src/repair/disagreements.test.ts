import { expect, test } from "vitest";
import { batchNode, checkState } from "../../test/support/repair-stand.ts";
import { Disagreements } from "./disagreements.ts";
import { repairSettings } from "./settings.ts";

const IDLE = batchNode("n1");
const BY_NHC = batchNode("n1", { drain: true, reason: "NHC: check_hw_ib" });
const OK = [checkState("scratch", "ok")];
const FAILING = [checkState("scratch", "critical")];

/** Steps are [minute, node, checks]. Gives the minutes at which something is told. */
function told(steps, adopt_reasons = ["NHC:"]) {
  const disagreements = new Disagreements();
  const settings = repairSettings.parse({ adopt_reasons });
  return steps.flatMap(([minute, node, checks]) => {
    const event = disagreements.compare(node, checks, settings, minute * 60_000);
    return event ? [`${minute}: ${event.message.split(":")[0]}`] : [];
  });
}

test("a drain by NHC alone is told at once, and once", () => {
  expect(
    told(
      [
        [0, BY_NHC, OK],
        [20, BY_NHC, OK],
      ],
      [],
    ),
  ).toEqual(["0: NHC holds it drained, but no check of Drover's fails"]);
});

test("a fault that only Drover sees is told when NHC has had its time, and only where NHC runs", () => {
  const steps = [0, 9, 10, 30].map((minute) => [minute, IDLE, FAILING]);
  expect(told(steps)).toEqual(["10: Drover would drain it, but NHC has not"]);
  expect(told(steps, [])).toEqual([]);
});

test("NHC following some minutes later, either way, is no disagreement", () => {
  expect(
    told([
      [0, IDLE, FAILING],
      [5, BY_NHC, FAILING],
      [30, BY_NHC, OK],
      [35, IDLE, OK],
      [60, IDLE, OK],
    ]),
  ).toEqual([]);
});

test("nor is a check that has not made up its mind, a silent agent or a person's drain", () => {
  const held = batchNode("n1", { drain: true, reason: "replace DIMM" });
  expect(
    told([
      [0, BY_NHC, [checkState("scratch", "ok", "critical")]],
      [20, BY_NHC, undefined],
      [40, held, FAILING],
      [60, held, FAILING],
    ]),
  ).toEqual([]);
});

test("one that a fresh run of the checks did not confirm comes up again later", () => {
  const disagreements = new Disagreements();
  const settings = repairSettings.parse({});
  const at = (minute: number) => disagreements.compare(BY_NHC, OK, settings, minute * 60_000)?.type;
  at(0);
  disagreements.postpone("n1", settings, 0);
  expect([at(9), at(10), at(11)]).toEqual([undefined, "repair.disagreement", undefined]);
});

import { expect, test } from "vitest";
import * as z from "zod";
import { parseYaml } from "../base/yaml-file.ts";
import { checkList, checksForNode } from "./definitions.ts";

const read = (...entries: string[]) => {
  const text = `checks:\n${entries.map((entry) => `  - ${entry}\n`).join("")}`;
  return parseYaml(text, "drover.yaml", z.strictObject({ checks: checkList })).checks;
};

test("a check survives the trip to an agent as its source", () => {
  const definitions = read(
    '{ id: scratch, check: filesystem, mount: /tmp, max_used: 90%, nodes: "alpha[1-2]" }',
    "{ id: sshd, Check: Process, name: sshd, repair: [restart-service, reboot] }",
    "{ id: licence, check: command, run: [/usr/lib/nagios/plugins/check_tcp, -H, localhost, -p, 27000] }",
    '{ id: swapping, check: expression, fail_when: "memory.swap_used_bytes > 4e9", for: 2m }',
  );
  expect(definitions[0]?.nodes).toEqual(new Set(["alpha1", "alpha2"]));
  expect(definitions[0]?.source).toEqual({ id: "scratch", check: "filesystem", mount: "/tmp", max_used: "90%" });
  const again = checkList.parse(JSON.parse(JSON.stringify(definitions.map(({ source }) => source))));
  expect(again.map(({ source }) => source)).toEqual(definitions.map(({ source }) => source));
  expect(again[3]?.debounce).toEqual({ failAfter: 2, clearAfter: 3, forMs: 120_000 });
});

test.each([
  ["{ id: a, check: filesystem, mount: /, max_usd: 9% }", '2:43: unknown key "max_usd"; did you mean "max_used"?'],
  ["{ id: a, check: proces, name: x }", '2:21: check: unknown value "proces"; did you mean "process"?'],
  ["{ id: a }", '"check" is missing'],
  ["{ check: process, name: x }", '"id" is missing'],
  ["{ id: a, check: command }", '"run" is missing: expected a list'],
  ["sshd", "expected a check"],
  ["{ id: a, check: filesystem, mount: tmp }", "expected an absolute path"],
  ["{ id: a, check: filesystem, mount: /, max_used: 120% }", "max_used: expected"],
  ["{ id: a, check: filesystem, mount: /, max_used: 90 }", "max_used: expected"],
  ["{ id: a, check: memory }", "a memory check needs"],
  ["{ id: a, check: load, max_one: 1, fail_after: 0 }", "fail_after: expected 1 or more"],
  ["{ id: a, check: process, name: x, min: 3, max: 2 }", "min (3) is more than max (2)"],
  ["{ id: a, check: command, run: /bin/echo hello }", "goes through no shell"],
  ['{ id: a, check: expression, fail_when: "load.one >" }', "fail_when: line 1, column 11"],
  ['{ id: a, check: expression, fail_when: "biggest(1) > 2" }', "there is no function biggest()"],
])("%s is refused", (entry, cause) => {
  expect(() => read(entry)).toThrow(cause);
});

test("an id is used once", () => {
  const entry = "{ id: a, check: process, name: x }";
  expect(() => read(entry, entry)).toThrow('drover.yaml:3:11: id: another check is already called "a"');
});

test("a site's check replaces the default of that id, on its own nodes", () => {
  const site = read("{ id: tmp-space, check: filesystem, mount: /tmp, max_used: 50%, nodes: n1 }");
  const tmpChecks = (node: string) => checksForNode(site, true, node).filter(({ id }) => id === "tmp-space");
  expect(tmpChecks("n1")).toEqual(site);
  expect(tmpChecks("n2").map(({ source }) => source.optional)).toEqual([true]);
  expect(checksForNode(site, false, "n2")).toEqual([]);
});

test("the checks, with the default ones, must fit a health report", () => {
  const many = (length: number) => Array.from({ length }, (_, id) => ({ id, check: "load", max_one: 1 }));
  const room = 1000 - checksForNode([], true, "n1").length;
  expect(checksForNode(checkList.parse(many(room)), true, "n1")).toHaveLength(1000);
  expect(() => checkList.parse(many(room + 1))).toThrow("more than the limit of 1000 checks");
});

import { expect, test } from "vitest";
import { inFlowStyle } from "./flow-style.ts";

test.each([
  ["", '""'],
  ["a,b", "a,b"],
  [["dmesg -T", "ps -eo pid,user"], '[dmesg -T, "ps -eo pid,user"]'],
  [{ nodes: "n1,n2", tries: 2, options: "" }, '{ nodes: "n1,n2", tries: 2, options: "" }'],
])("%j is shown as %s", (value, shown) => {
  expect(inFlowStyle(value)).toBe(shown);
});

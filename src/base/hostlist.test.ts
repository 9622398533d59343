import fc from "fast-check";
import { expect, test } from "vitest";
import { compressHostlist, expandHostlist } from "./hostlist.ts";

test.each([
  ["node[08-10],login", "node08 node09 node10 login"],
  ["login, n[9-10,15]", "login n9 n10 n15"],
  ["n00[10-11,23]", "n0010 n0011 n0023"],
  ["r[1-2]n[1-2].ib", "r1n1.ib r1n2.ib r2n1.ib r2n2.ib"],
  ["a,a\r\nb", "a b"],
])("%j means what it says", (text, names) => {
  expect(expandHostlist(text).join(" ")).toBe(names);
});

test("a name that merely looks alike is outside a range", () => {
  expect(expandHostlist("cluster-n[01-99]")).not.toContain("cluster-nfs15");
});

test.each([
  ["n[1-", "never closed"],
  ["n1]", "unexpected ] at character 3"],
  ["n[9-1]", "runs backwards"],
  ["n[a-b]", "not a number"],
  ["../x", "not a node name"],
  [" , ", "names no node"],
  ["n[1-999999999999]", "more than 200000"],
  ["r[1-9999]n[1-9999]", "more than 200000"],
])("%j is refused: %s", (text, cause) => {
  expect(() => expandHostlist(text)).toThrow(cause);
});

test("compressing folds ranges, and never changes the set", () => {
  expect(compressHostlist(["n10", "n9", "login", "g01", "g02", "g04"])).toBe("g[01-02,04],login,n[9-10]");
  const names = fc.array(fc.stringMatching(/^[ab][019]{0,3}$/), { minLength: 1, maxLength: 40 });
  const property = fc.property(names, (list) => {
    expect(new Set(expandHostlist(compressHostlist(list)))).toEqual(new Set(list));
  });
  fc.assert(property, { seed: 4 });
});

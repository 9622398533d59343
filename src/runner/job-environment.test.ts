// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a job's references to variables
import { expect, test } from "vitest";
import { withSettings } from "./job-environment.ts";

test.each([
  ["/opt/bin:$PATH", "/opt/bin:/bin"],
  ["${PATH}x $PATHx.", "/binx ."],
  ["\\$PATH costs $5, $ or ${not a name}", "$PATH costs $5, $ or ${not a name}"],
  ["$(id) `id` ~ * $&", "$(id) `id` ~ * $&"],
  ["$constructor$__proto__", ""],
  ["$INDIRECT", "$PATH"],
])("%s gives %s", (text, value) => {
  expect(withSettings({ PATH: "/bin", INDIRECT: "$PATH" }, [["A", text]]).A).toBe(value);
});

test("a setting sees those before it", () => {
  const settings = [
    ["A", "1$B"],
    ["B", "2$A"],
    ["A", "$A$B"],
  ] as const;
  expect({ ...withSettings({}, settings) }).toEqual({ A: "121", B: "21" });
});

test("settings that multiply each other are refused", () => {
  const doubling = Array.from({ length: 100 }, () => ["A", "$A$A"] as const);
  expect(() => withSettings({ A: "x" }, doubling)).toThrow("the variable A is longer than 128 KiB");
  const copies = Array.from({ length: 100 }, (_, index) => [`B${index}`, "$A"] as const);
  expect(() => withSettings({ A: "x".repeat(100_000) }, copies)).toThrow("larger than 2 MiB");
});

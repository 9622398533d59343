import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { SiteEntries } from "./site-entries.ts";

const KEYS = { batch: "slurm", ssh: "me@login" };
const block = (indent: string) => `${indent}- name: new\n${indent}  batch: slurm\n${indent}  ssh: me@login\n`;
const FLOW = "{ name: new, batch: slurm, ssh: me@login }";
const OLD = "{name: old,   batch: local}";

function fileWith(content: string | Buffer) {
  const home = scratchDir();
  const path = join(home, "drover.yaml");
  writeFileSync(path, content);
  return { home, path, entries: new SiteEntries(home, undefined), text: () => readFileSync(path, "utf8") };
}

test.each([
  ["", `sites:\n${block("  ")}`],
  ["# only this\n", `# only this\n\nsites:\n${block("  ")}`],
  ["site:    a  # mine\n", `site:    a  # mine\n\nsites:\n${block("  ")}`],
  [`SITES:\n- ${OLD} # one\n\n# next\nsite: a\n`, `SITES:\n- ${OLD} # one\n${block("")}\n# next\nsite: a\n`],
  [
    "sites:\n    - name: old\n      batch: local\n      setup: |\n        a\n    # - name: gone\nsite: a\n",
    `sites:\n    - name: old\n      batch: local\n      setup: |\n        a\n${block("    ")}    # - name: gone\nsite: a\n`,
  ],
  ["sites:   # later\nsite: a\n", `sites:   # later\n${block("  ")}site: a\n`],
  ["sites: []\n", `sites: [${FLOW}]\n`],
  [`sites: [ ${OLD} ] # all\n`, `sites: [ ${OLD}, ${FLOW} ] # all\n`],
])("%j gets an entry, and is the same after its removal", (before, after) => {
  const { entries, text } = fileWith(before);
  entries.put("new", KEYS);
  expect(text()).toBe(after);
  entries.remove("NEW");
  expect(text()).toBe(before);
});

test.each([
  "site: a",
  "---\n",
  "---\nsite: a\n...\n",
  "{}",
  '{"site": "a"}',
  "  site: a\n",
  "sites: null\n",
  `sites: ${OLD}\n`,
  "sites:\n  name: old\n  batch: local\n",
  `sites:\n\u00a0\u00a0- ${OLD}`,
  `sites: [\n  ${OLD}, # one\n]\n`,
  "sites:\n  - &common\n    name: old\n    batch: local\n  - <<: *common\n    name: older\n",
])("%j takes an entry, a change and its removal", (before) => {
  const { entries } = fileWith(before);
  const others = entries.all();
  entries.put("new", KEYS);
  entries.put("new", { ssh: "other", setup: ["a, b"] });
  expect(entries.all()).toEqual([...others, { name: "new", ...KEYS, ssh: "other", setup: ["a, b"] }]);
  entries.remove("new");
  expect(entries.all()).toEqual(others);
});

test("a change keeps an entry's other keys and comments", () => {
  const typed = (setup: string, more: string) =>
    `sites:\n  - name: a # first\n    batch: slurm\n    ${setup}\n    qos: long # cheap\n${more}  - ${OLD}\n`;
  const { entries, text } = fileWith(typed("Setup:\n      - one\n      - two", ""));
  entries.put("A", { setup: ["three"], account: "007" });
  expect(text()).toBe(typed("setup: [three]", '    account: "007"\n'));
});

test.each([
  ["CRLF and a mark", (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
  ["Latin-1", (text: string) => Buffer.from(text, "latin1")],
  ["UTF-16", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["UTF-16, big end first", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("a file in %s stays so", (_, saved) => {
  const { entries, path } = fileWith(saved("# Zürich\n"));
  entries.put("new", KEYS);
  expect(readFileSync(path)).toEqual(saved(`# Zürich\n\nsites:\n${block("  ")}`));
});

test("a link stays a link, and the file keeps its mode", () => {
  const { home, path, text } = fileWith("");
  chmodSync(path, 0o664);
  symlinkSync(path, join(home, "link.yaml"));
  new SiteEntries(home, join(home, "link.yaml")).put("new", KEYS);
  expect(text()).toContain("name: new");
  expect([lstatSync(join(home, "link.yaml")).isSymbolicLink(), statSync(path).mode & 0o777]).toEqual([true, 0o664]);
});

test("a change that would reach another entry is left to the user", () => {
  const before = "sites:\n  - &common\n    name: a\n    batch: slurm\n  - <<: *common\n    name: b\n";
  const { entries, text } = fileWith(before);
  expect(() => entries.put("a", { qos: "long" })).toThrow(/is left as it was: other settings would change.*qos: long/);
  expect(() => entries.remove("a")).toThrow("is left as it was");
  expect(text()).toBe(before);
});

test("any text is read back as it was given", () => {
  const { entries } = fileWith("");
  entries.put("new", KEYS);
  const pieces = fc.constantFrom(..."a1 :#,[]{}'\"\\\n\t$~-*&!|>%@`é\u00a0\u2028", "null", "true", "0x1", ": ");
  fc.assert(
    fc.property(fc.array(pieces, { minLength: 1, maxLength: 5 }), (parts) => {
      const setup = [parts.join("")];
      entries.put("new", { setup });
      expect(entries.find("new")?.setup).toEqual(setup);
    }),
    { seed: 1, numRuns: 50 },
  );
});

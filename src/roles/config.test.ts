import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../../test/support/peers.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { loadConfig } from "./config.ts";

const CLEAN = `site: alpha
interval: 5s
default_checks: false
checks:
  - { id: scratch, check: filesystem, mount: /tmp, max_used: 90%, nodes: "alpha[1-2]" }
  - { id: licence, check: command, run: [/bin/echo, 1.10, 0755, é] }
repair:
  mode: act
`;

function load(content: string | Buffer) {
  const home = scratchDir();
  writeFileSync(join(home, "drover.yaml"), content);
  try {
    const { site, interval, default_checks, repair, checks } = loadConfig(home, undefined);
    return {
      site,
      interval,
      default_checks,
      repair,
      checks: checks.map(({ source, nodes }) => ({ ...source, nodes })),
    };
  } catch (error) {
    return error.message.replaceAll(`${home}/`, "");
  }
}

test("numbers among a command's words stay as they were typed", () => {
  expect(load(CLEAN)).toMatchObject({
    interval: 5000,
    checks: [{ id: "scratch" }, { run: ["/bin/echo", "1.10", "0755", "é"] }],
  });
});

test.each([
  ["CRLF and a byte order mark", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le")],
  ["Latin-1", Buffer.from(CLEAN, "latin1")],
  [
    "other letter case",
    CLEAN.replace("repair", "Repair").replace("act", "ACT").replace("max_used", "Max_Used").replace("5s", "5S"),
  ],
  ["blank lines and markers", `---\n\n${CLEAN.replaceAll("\n", "  \n\n")}...\n`],
  ["no-break spaces", CLEAN.replaceAll(" ", "\u00a0")],
  ["YAML 1.1 words", CLEAN.replace("false", "no")],
  ["an empty section", `${CLEAN}filters:\n  # none yet\n`],
])("%s reads like the clean file", (_, content) => {
  expect(load(content)).toEqual(load(CLEAN));
});

test("the example is valid", () => {
  expect(loadConfig(scratchDir(), join(REPOSITORY, "examples/drover.yaml")).checks).not.toEqual([]);
});

test("an empty file gives the defaults, which only observe", () => {
  expect(load("# nothing\n")).toMatchObject({
    interval: 10_000,
    repair: { mode: "observe", max_drained: { percent: 10 } },
  });
});

test.each(
  [
    ["site: a\nintervall: 5s", 'drover.yaml:2:1: unknown key "intervall"; did you mean "interval"?'],
    ["interval: 10", 'drover.yaml:1:11: interval: expected a duration such as 30s, 5m or 1h, not "10"'],
    ["repair:\n  mode: akt", 'drover.yaml:2:9: mode: unknown value "akt"; did you mean "act"?'],
    ["repair:\n  max_drained: 150%", "drover.yaml:2:16: max_drained: expected a percentage up to 100%"],
    ["repair:\n\tmode: act", "drover.yaml:2:1: a tab is used for indentation"],
    ["site: a\nSite: b", "drover.yaml:2:1: this key is given twice"],
    [
      "checks:\n  - { id: a, check: filesystem, mount: /, max_usd: 9% }",
      'drover.yaml:2:43: unknown key "max_usd"; did you mean "max_used"?',
    ],
    ["checks:\n  - { id: a, check: filesystem }", 'drover.yaml:2:5: "mount" is missing'],
    ["checks:\n  - { id: a, check: process, name: x, nodes: n[1-2] }", "put a hostlist in quotes"],
    ["checks:\n  - { id: a, check: process, name: x, nodes: n1,n2 }", 'drover.yaml:2:49: unknown key "n2"'],
    ["checks:\n  - id: a\n    check: process\n    name: x\n    nodes:\n", 'drover.yaml:5:5: "nodes" has no value'],
    ["checks:\n  - { id: a, check: expression, fail_when: '1 +' }", "drover.yaml:2:44: fail_when: "],
    ["checks: { id: a }", "drover.yaml:1:9: checks: expected a list"],
    ["filters: [{ type: health }]", "drover.yaml:1:19: type: expected a message type under metric"],
    ["- a", "drover.yaml:1:1: expected keys with values"],
    ["site: &a [*a]", "contains itself"],
    [`site: ${"[".repeat(100)}${"]".repeat(100)}`, "nested deeper than the limit of 32"],
    [`site: ${"[".repeat(200_000)}`, "nested deeper than the limit of 32"],
    [`# ${"x".repeat(1 << 20)}`, "drover.yaml: larger than the limit of 1 MiB"],
  ].map(([content, message]) => [message, content]),
)("%s", (message, content) => {
  expect(load(content)).toContain(message);
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { pluginDescription } from "../contracts/plugin-protocol.ts";
import { loadConfig } from "./config.ts";
import { SettingsDesk } from "./settings-desk.ts";
import { showSettings } from "./shown-settings.ts";

const FILES = pluginDescription.parse({
  kind: "sensor",
  produces: ["metric.files", "check.files"],
  every: 60,
  parameters: {
    path: { type: "text", default: "/tmp" },
    limit: { type: "integer", default: 10, min: 1 },
    age: { type: "duration", default: 3600 },
    most: { type: "size", default: 1024 },
    deep: { type: "flag", default: false },
    kinds: { type: "list", default: [], choices: ["file", "link"] },
    pin: { type: "integer", default: 0, secret: true },
  },
});

/** The plugin `files` runs on every node but n9. */
function deskWith(yaml: string) {
  const home = scratchDir();
  writeFileSync(join(home, "drover.yaml"), `default_checks: false\n${yaml}`);
  const config = loadConfig(home, undefined);
  const desk = new SettingsDesk(
    () => config,
    () => "alpha",
  );
  desk.releases = {
    assignedTo: (node) => (node === "n9" ? [] : [{ name: "files", version: 1, description: FILES }]),
    inPlay: () => new Map([["files", [FILES]]]),
  };
  const shown = (node?: string) =>
    Object.fromEntries(
      showSettings(config, desk, node).settings.map(({ key, value, source }) => [key, [value, source]]),
    );
  return { desk, config, shown };
}

const LAYERED = `groups: { GPU: "n[2-4]", big: "n[3-4]" }
plugins:
  Files:
    every: 5m
    parameters: { limit: 100, Age: 90s, most: 2K, deep: yes, kinds: FILE, pin: 1234 }
    overrides:
      - { nodes: n4, parameters: { limit: 400 } }
      - { group: gpu, every: 1m, parameters: { limit: 200 } }
      - { group: Big, parameters: { limit: 300 } }
      - { nodes: n5, enabled: false }
`;

test.each([
  ["n1", 100, "site"],
  ["n2", 200, "group gpu"],
  ["n3", 300, "group big"],
  ["n4", 400, "nodes n4"],
])("on %s the limit is %i, from %s", (node, limit, source) => {
  const { desk, shown } = deskWith(LAYERED);
  expect(desk.assignmentsOf(node)[0].config.limit).toBe(limit);
  expect(shown(node)["plugins.files.parameters.limit"]).toEqual([limit, source]);
});

test("each key is settled by itself, and a plugin gets values in its own units", () => {
  const { desk, shown } = deskWith(LAYERED);
  const config = { path: "/tmp", limit: 400, age: 90, most: 2048, deep: true, kinds: ["file"], pin: 1234 };
  expect(desk.settingsOf("n4")).toMatchObject({ plugins: [{ config }], tuning: { files: { everyMs: 60_000 } } });
  expect(shown("n4")).toMatchObject({
    interval: ["10s", "default"],
    "checks.files": [{ check: "plugin" }, "plugin files"],
    "plugins.files.every": ["1m", "group gpu"],
    "plugins.files.parameters.path": ["/tmp", "plugin's default"],
    "plugins.files.parameters.pin": ["(secret)", "site"],
  });
});

test("a plugin's check runs only where the plugin does, with the rules that the site gives it", () => {
  const { desk } = deskWith(`${LAYERED}checks: [{ id: files, check: plugin, repair: ["plugin:sweep"] }]`);
  expect(["n1", "n5", "n9"].map((node) => desk.checksOf(node))).toEqual([
    [{ id: "files", check: "plugin", repair: ["plugin:sweep"] }],
    [],
    [],
  ]);
});

test.each([
  ["parameters: { limt: 5 }", /drover.yaml:4:\d+: limt: .*did you mean "limit"/],
  ["parameters: { limit: many }", /:4:\d+: limit: expected a whole number, not "many"/],
  ["overrides: [{ nodes: n1, parameters: { limit: 0 } }]", /:4:51: limit: expected at least 1/],
  ["parameters: { kinds: [file, lnk] }", /did you mean "link"/],
  ["parameters: { pin: hunter2 }", /pin: expected integer$/],
  ["overrides: [{ group: gpus, every: 1m }]", /:4:\d+: group: there is no group gpus/],
  ["overrides: [{ every: 1m }]", /expected either group or nodes/],
  ["faster: { when: 'load.one >', every: 1s }", /:4:\d+: when: /],
])("%s is refused with its place", (line, message) => {
  expect(() => {
    const { desk, config } = deskWith(`plugins:\n  files:\n    ${line}\n`);
    desk.validate(config);
  }).toThrow(message);
});

describe("a new version", () => {
  const version = (changes) => pluginDescription.parse({ kind: "sensor", ...changes });

  test("is refused where a parameter that it needs has no value", () => {
    const { desk } = deskWith("plugins: { quota: { overrides: [{ nodes: n1, parameters: { user: ann } }] } }");
    const needy = version({ parameters: { user: { type: "text" } } });
    desk.validateRelease("quota", needy, ["n1"]);
    expect(() => desk.validateRelease("quota", needy, ["n1", "n2", "n3"])).toThrow(/^on n\[2-3\], the parameter user/);
  });

  test("may drop a parameter that the running one is given, but not change its type", () => {
    const { desk } = deskWith("plugins: { files: { parameters: { path: /scratch } } }");
    desk.validateRelease("files", version({}), ["n1"]);
    const retyped = version({ parameters: { path: { type: "integer" } } });
    expect(() => desk.validateRelease("files", retyped, ["n1"])).toThrow(/path: expected a whole number/);
  });

  test.each([
    ["files", /the plugin files already has a check called files/],
    ["sshd", /another check is already called sshd/],
  ])("cannot take the check %s from another", (id, message) => {
    const { desk } = deskWith("checks: [{ id: sshd, check: process, name: sshd }]");
    expect(() => desk.validateRelease("other", version({ produces: [`check.${id}`] }), [])).toThrow(message);
  });
});

test("names that fit nothing are pointed out", () => {
  const { desk, config } = deskWith(`plugins: { file: {}, cpu: { every: 1m }, disk: { parameters: { a: 1 } } }
checks: [{ id: fils, check: plugin, repair: [{ plugin: files }] }]`);
  expect(showSettings(config, desk, "n1").warnings).toEqual([
    "plugins.file names no plugin; did you mean files?",
    "plugins.disk is built in, and takes no parameters",
    "the check fils runs nowhere, since no plugin produces check.fils; did you mean files?",
    "the step plugin:files will fail, since there is no such effector",
  ]);
});

test("a rule of faster over a reading that nothing gives is pointed out", () => {
  const { desk, config } = deskWith(`plugins:
  cpu:
    faster: { when: "load.one > 8", every: 1s }
    overrides: [{ nodes: n1, faster: { when: "memry.used_percent > 90", every: 1s } }]`);
  expect(showSettings(config, desk, "n1").warnings).toEqual([
    "faster of plugins.cpu reads memry, which no sensor gives; did you mean memory?",
  ]);
});

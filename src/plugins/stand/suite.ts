// Reads a plugin's folder and its test file. All that is wrong with them is found before any test runs.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { ParameterValue, ParameterValues, PluginKind } from "../../contracts/plugin-protocol.ts";
import { readPluginFolder } from "../external/folder.ts";
import { TEST_FILE } from "./new-plugin.ts";
import type { TestPlan } from "./run-test.ts";
import type { Setting } from "./stand.ts";
import { type PlaceOf, readParameters, Script } from "./steps.ts";
import { readTestFile } from "./test-file.ts";

export interface SuiteChoice {
  readonly file?: string;
  readonly only?: string;
}

export interface Suite {
  readonly name: string;
  readonly kind: PluginKind;
  /** Undefined if it has none. */
  readonly file: string | undefined;
  /** To be said before the tests run. */
  readonly remark: string | undefined;
  readonly plans: readonly TestPlan[];
}

const DEFAULT_INTERVAL_MS = 10_000;
const WITHOUT_A_FILE: Readonly<Record<PluginKind, string>> = {
  sensor: "it is sampled once",
  analyzer: "it is only started, and given no messages",
  effector: "it is only started, and does not act",
};

export async function openSuite(dir: string, choice: SuiteChoice): Promise<Suite> {
  const plugin = { ...(await readPluginFolder(dir)), dir: resolve(dir) };
  const { name } = plugin;
  const { kind } = plugin.description;
  const file = choice.file ?? [TEST_FILE, "test.yml"].map((one) => join(dir, one)).find((path) => existsSync(path));
  if (file === undefined) {
    const remark = `${dir} has no ${TEST_FILE}, so ${WITHOUT_A_FILE[kind]}.`;
    return { name, kind, file, remark, plans: [trialOf(plugin, dir)] };
  }
  const wanted = choice.only?.toLowerCase() ?? "";
  const plans = plansOf(plugin, file).filter((plan) => plan.name.toLowerCase().includes(wanted));
  if (plans.length === 0) throw new InputError(`${file}: no test has "${oneLine(wanted)}" in its name`);
  const warning = `${name} is an effector, and really acts: on this machine, as you, with no sandbox.`;
  return { name, kind, file, remark: kind === "effector" ? warning : undefined, plans };
}

function plansOf(plugin: Setting["plugin"], file: string): TestPlan[] {
  const { value: all, placeOf } = readTestFile(file);
  const shared = readParameters(plugin, all.parameters ?? {}, (name) => placeOf(["parameters", name]));
  return all.tests.map((test, index) => {
    const inTest: PlaceOf = (...part) => placeOf(["tests", index, ...part]);
    const own = readParameters(plugin, test.parameters ?? {}, (name) => inTest("parameters", name));
    const setting = {
      plugin,
      config: withDefaults(plugin, { ...shared, ...own }, inTest()),
      head: test.head ?? all.head ?? false,
      intervalMs: test.interval ?? all.interval ?? DEFAULT_INTERVAL_MS,
      deadlineMs: test.deadline ?? all.deadline,
    };
    const script = new Script(setting, file);
    for (const [at, step] of test.steps.entries()) script.add(step, (...part) => inTest("steps", at, ...part));
    const files = { ...all.files, ...test.files };
    return { ...setting, name: test.name, place: inTest(), files, passages: script.passages };
  });
}

function trialOf(plugin: Setting["plugin"], dir: string): TestPlan {
  const config = withDefaults(plugin, {}, dir);
  const setting = { plugin, config, head: false, intervalMs: DEFAULT_INTERVAL_MS, deadlineMs: undefined };
  const script = new Script(setting, dir);
  script.add({ sample: {} }, () => dir);
  return { ...setting, name: "it runs with its defaults", place: dir, files: {}, passages: script.passages };
}

function withDefaults({ description }: Setting["plugin"], given: ParameterValues, place: string): ParameterValues {
  const config: Record<string, ParameterValue> = {};
  for (const [name, parameter] of Object.entries(description.parameters)) {
    const value = Object.hasOwn(given, name) ? given[name] : parameter.default;
    if (value === undefined) {
      throw new InputError(`${place}: the parameter ${name} has no default; give it under parameters in ${TEST_FILE}`);
    }
    config[name] = value;
  }
  return config;
}

// The format of a plugin's test file.

import { isAbsolute, normalize } from "node:path";
import * as z from "zod";
import { choice, count, decimal, duration, flag, hostlist, parsedValue, text } from "../../base/config-values.ts";
import { NODE_NAME } from "../../base/hostlist.ts";
import { type Placed, readPlacedYamlFile } from "../../base/yaml-file.ts";
import { SEVERITIES } from "../../contracts/events.ts";
import { CHECK_STATUSES } from "../../contracts/health.ts";
import { parseBound } from "./matching.ts";
import { oneOf } from "./one-of.ts";

const MAX_NODES = 10_000;
const SIGNALS = ["HUP", "INT", "QUIT", "USR1", "USR2", "ALRM", "TERM", "KILL"] as const;

const parameters = z.record(z.string(), z.unknown());
const length = duration.refine((ms) => ms >= 100 && ms <= 86_400_000, "expected from 100ms to 24h");
const span = duration.refine((ms) => ms > 0, "expected more than 0");
const node = parsedValue("a node's name", (typed) => (NODE_NAME.test(typed) ? typed : undefined));
const nodes = hostlist.refine(({ size }) => size >= 1 && size <= MAX_NODES, `expected from 1 to ${MAX_NODES} nodes`);
const type = parsedValue("a type in lower case, such as metric.cpu", (typed) =>
  /^[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*$/.test(typed) ? typed : undefined,
);

const INSIDE = "a name inside the scratch folder, such as logs/a.log";
const isInside = (name: string): boolean => !isAbsolute(name) && !/^\.\.?(\/|$)|\0/.test(normalize(name));
const scratchName = parsedValue(INSIDE, (typed) => (isInside(typed) ? typed : undefined));
const files = z.record(z.string(), text).superRefine((given, context) => {
  for (const name of Object.keys(given).filter((one) => !isInside(one))) {
    context.addIssue({ code: "custom", path: [name], message: `expected ${INSIDE}` });
  }
});

const values = z.record(z.string(), decimal);
const message = z.strictObject({
  type,
  node: node.optional(),
  values: values.optional(),
  instances: z.record(z.string(), values).optional(),
  message: text.optional(),
  severity: choice(SEVERITIES).optional(),
  payload: z.record(z.string(), z.unknown()).optional(),
});
export type ScriptedMessage = z.output<typeof message>;

const series = {
  metric: parsedValue("GROUP.NAME, such as gpu.temp", (typed) => {
    const [, group, name] = /^(?:metric\.(?=.*\.))?([a-z0-9_.-]+)\.([^.\s]{1,64})$/.exec(typed) ?? [];
    return group === undefined || name === undefined || group === "metric" ? undefined : { group, name };
  }),
  instance: text.optional(),
  nodes: nodes.optional(),
};
export type Series = z.output<z.ZodObject<typeof series>>;

const generator = z
  .strictObject({
    ...series,
    constant: decimal.optional(),
    ramp: z.strictObject({ from: decimal, to: decimal, over: span }).optional(),
    step: z.strictObject({ from: decimal, to: decimal, after: duration }).optional(),
    sine: z.strictObject({ mean: decimal, amplitude: decimal, period: span }).optional(),
    noise: decimal.refine((deviation) => deviation >= 0, "expected 0 or more").optional(),
    seed: count.optional(),
  })
  .superRefine(oneOf({ constant: [], ramp: [], step: [], sine: [] }));
export type Generator = z.output<typeof generator>;

const bound = parsedValue('a number, a bound such as "> 2" or a range such as 1..5', (typed) =>
  parseBound(typed) ? typed : undefined,
);
const expectation = z
  .strictObject({
    published: type.optional(),
    not_published: type.optional(),
    with: z.record(z.string(), z.unknown()).optional(),
    times: bound.optional(),
    check: text.optional(),
    status: choice(CHECK_STATUSES).optional(),
    message: text.optional(),
    node: node.optional(),
    result: text.optional(),
    failure: text.optional(),
    file: scratchName.optional(),
    text: text.optional(),
    no_file: scratchName.optional(),
  })
  .superRefine(
    oneOf({
      published: ["with", "times"],
      not_published: ["with"],
      check: ["status", "message", "node"],
      result: [],
      failure: [],
      file: ["text"],
      no_file: [],
    }),
  )
  .refine(({ check, status }) => check === undefined || status !== undefined, "a check needs its status");
export type Expectation = z.output<typeof expectation>;

const STEPS = {
  sample: z.strictObject({}),
  rounds: count,
  wait: duration,
  send: message,
  generate: generator,
  silence: z.strictObject(series),
  replay: text,
  perform: z.strictObject({ check: text.optional(), message: text.optional(), options: text.optional() }),
  configure: parameters,
  signal: z.preprocess((name) => String(name).replace(/^sig/i, ""), choice(SIGNALS)),
  write: z.strictObject({ file: scratchName, text: text.default(""), age: duration.optional() }),
  append: z.strictObject({ file: scratchName, text }),
  remove: scratchName,
  expect: expectation,
};
const step = z.preprocess(
  (typed) => (typeof typed === "string" ? { [typed.trim().toLowerCase()]: {} } : typed),
  z
    .strictObject(STEPS)
    .partial()
    .superRefine(oneOf(Object.fromEntries(Object.keys(STEPS).map((name) => [name, []])))),
);
export type Step = z.output<typeof step>;

const setting = {
  parameters: parameters.optional(),
  files: files.optional(),
  head: flag.optional(),
  interval: length.optional(),
  deadline: length.optional(),
};
const test = z.strictObject({ name: text, ...setting, steps: z.array(step).min(1, "expected at least one step") });
const testFile = z.strictObject({ ...setting, tests: z.array(test).min(1, "expected at least one test") });
export type TestFile = Placed<z.output<typeof testFile>>;

export function readTestFile(path: string): TestFile {
  return readPlacedYamlFile(path, testFile, { keys: ["files", "values", "instances", "with"], numbers: ["payload"] });
}

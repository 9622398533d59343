// The `verify` key of the configuration.

import * as z from "zod";
import {
  choice,
  count,
  decimal,
  duration,
  flag,
  hostlist,
  listOf,
  parsedValue,
  percent,
  size,
  text,
  whenGiven,
} from "../../base/config-values.ts";
import { OutputPattern } from "./output-pattern.ts";
import { READER_NAMES, READERS } from "./readers.ts";

const SELFTESTS = ["cpu", "memory", "disk"] as const;
export type SelftestName = (typeof SELFTESTS)[number];

/** Each includes those before it. */
export const OCCASIONS = ["never", "boot", "repair", "always"] as const;

const MIB = 1 << 20;

/** Also the options of `drover selftest`. */
export function selftestOptions() {
  return z.strictObject({
    tests: listOf(choice(SELFTESTS))
      .refine((tests) => tests.length > 0, "name at least one test")
      .prefault([...SELFTESTS]),
    duration: duration.refine((ms) => ms >= 10 && ms <= 600_000, "expected from 10ms to 10m").prefault("1s"),
    memory_size: size.refine((bytes) => bytes >= MIB && bytes <= 2 ** 44, "expected from 1M to 16T").optional(),
    disk_size: size.refine((bytes) => bytes >= MIB && bytes <= 16_384 * MIB, "expected from 1M to 16G").prefault("64M"),
    disk_dir: text.refine((path) => /^\/.{0,500}$/.test(path), "expected an absolute path").optional(),
  });
}
export type SelftestOptions = z.infer<ReturnType<typeof selftestOptions>>;

const name = () =>
  parsedValue("a name of up to 40 letters, digits and _ . -", (typed) =>
    /^[\w.-]{1,40}$/.test(typed) ? typed : undefined,
  );
const pattern = () => parsedValue("a regular expression", (typed) => new OutputPattern(typed));
const timeout = () => duration.refine((ms) => ms >= 1000 && ms <= 4 * 3_600_000, "expected from 1s to 4h");
const argv = () =>
  z
    .array(text, { error: "expected the program and its arguments as a list, such as [dcgmi, diag, -r, 1]" })
    .min(1, "name a program")
    .refine(
      ([program]) => program === undefined || /^\S+$/.test(program),
      "expected a program first, and commas between its arguments, such as [dcgmi, diag, -r, 1]",
    );
const batchOptions = () =>
  listOf(text.refine((word) => /^--[a-z][\w-]*(=.*)?$/.test(word), "expected a long option such as --account=ops"));

function unique<Key extends string>(key: Key) {
  return (items: readonly Record<Key, string>[], context: z.RefinementCtx): void => {
    for (const [index, item] of items.entries()) {
      if (items.findIndex((other) => other[key] === item[key]) === index) continue;
      context.addIssue({ code: "custom", path: [index, key], message: `"${item[key]}" is used twice` });
    }
  };
}

function selftestSchema() {
  const tolerances = z.strictObject({ cpu: percent, memory: percent, disk: percent }).partial();
  const forAll = (input: unknown, context: z.RefinementCtx): unknown => {
    if (typeof input === "object") return input;
    for (const { message } of percent.safeParse(input).error?.issues ?? []) context.addIssue(message);
    return { cpu: input, memory: input, disk: input };
  };
  const keys = selftestOptions().extend({
    enabled: flag.prefault(true),
    nodes: hostlist.optional(),
    command: argv().optional(),
    timeout: timeout().optional(),
    tolerance: z.preprocess(forAll, tolerances).prefault({}),
  });
  return keys.refine(({ timeout = Infinity, duration, tests }) => timeout >= 2 * duration * tests.length, {
    path: ["timeout"],
    message: "sound nodes would run out of time; allow twice the duration for each test",
  });
}

function valueSchema() {
  return z
    .strictObject({
      name: name(),
      pattern: pattern().refine(({ groups }) => groups >= 1, "put the number in parentheses, as in: rate ([\\d.]+)"),
      unit: text.refine((unit) => unit.length <= 16, "expected up to 16 characters").prefault(""),
      min: decimal.optional(),
      max: decimal.optional(),
      tolerance: percent.optional(),
      better: choice(["higher", "lower"]).optional(),
    })
    .refine(({ min = -Infinity, max = Infinity }) => min <= max, { path: ["min"], message: "min is above max" })
    .transform((value) => {
      const onlyCapped = value.max !== undefined && value.min === undefined;
      return { ...value, better: value.better ?? (onlyCapped ? "lower" : "higher") };
    });
}

function typedJobSchema() {
  const builtIn: readonly string[] = [...SELFTESTS, "selftest"];
  return z.strictObject({
    id: name().refine((id) => !builtIn.includes(id), "the built-in job has this name; choose another"),
    nodes: hostlist.optional(),
    run: argv(),
    timeout: timeout().prefault("10m"),
    options: batchOptions().prefault([]),
    expect_status: listOf(count.refine((status) => status <= 255, "expected from 0 to 255"))
      .refine((statuses) => statuses.length > 0, "name at least one status")
      .prefault([0]),
    reader: choice(READER_NAMES).optional(),
    min: decimal.optional(),
    tolerance: percent.optional(),
    require: listOf(pattern()).prefault([]),
    forbid: listOf(pattern()).prefault([]),
    values: z.array(valueSchema()).max(32, "a job may have up to 32 values").superRefine(unique("name")).prefault([]),
  });
}
type TypedJob = z.infer<ReturnType<typeof typedJobSchema>>;
export type SiteJob = Omit<TypedJob, "reader" | "min" | "tolerance">;

/** Puts the rules of the job's reader before its own. */
function withReader({ reader, min, tolerance, ...job }: TypedJob, context: z.RefinementCtx): SiteJob {
  const { require = [], forbid = [], value } = reader ? READERS[reader] : {};
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if (!value && (min !== undefined || tolerance !== undefined)) {
    refuse(min === undefined ? "tolerance" : "min", "this needs the reader nccl or perftest, or belongs under values");
  }
  if (value && min === undefined && tolerance === undefined) {
    refuse("reader", `give min (in ${value.unit}), tolerance or both, or any speed would pass`);
  }
  if (value && job.values.some(({ name }) => name === value.name)) {
    refuse("values", `the reader has a value called ${value.name} already`);
  }
  const compile = (source: string): OutputPattern => new OutputPattern(source);
  const figures = value
    ? [{ ...value, pattern: compile(value.pattern), min, tolerance, better: "higher" as const }]
    : [];
  return {
    ...job,
    require: [...require.map(compile), ...job.require],
    forbid: [...forbid.map(compile), ...job.forbid],
    values: [...figures, ...job.values],
  };
}

export function verifySchema() {
  return z.strictObject({
    after: choice(OCCASIONS).prefault("boot"),
    options: batchOptions().prefault([]),
    selftest: selftestSchema().prefault({}),
    jobs: z
      .array(typedJobSchema().transform(withReader))
      .max(100, "there may be up to 100 jobs")
      .superRefine(unique("id"))
      .prefault([]),
  });
}
export type VerifySettings = z.infer<ReturnType<typeof verifySchema>>;

export const VERIFY_KEYS = { verify: whenGiven(verifySchema) };

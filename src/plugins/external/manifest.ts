// Reads plugin.yaml, which names the program of a plugin, and describes a Nagios plugin, which cannot describe itself.

import * as z from "zod";
import { choice, decimal, duration, flag, listOf, text } from "../../base/config-values.ts";
import { readYamlFile } from "../../base/yaml-file.ts";
import { PARAMETER_TYPES, type Parameter, type PluginDescription } from "../../contracts/plugin-protocol.ts";
import type { Launch } from "../../contracts/plugins.ts";
import { readParameter, whyUnknownParameter } from "../parameters.ts";
import { placeholdersOf } from "./nagios-dialect.ts";

export interface Manifest {
  /** Absent where the folder's own files say how it is run. */
  readonly launch: Launch | undefined;
  /** Only what the file gives. It holds over what the plugin says. */
  readonly described: Partial<Pick<PluginDescription, "summary" | "parameters" | "every" | "deadline">>;
}

const PARAMETER_NAME = /^[a-z][a-z0-9_]{0,63}$/;
const MAX_WORDS = 100;

export function readManifest(path: string): Manifest {
  const { run, nagios, ...described } = readYamlFile(path, manifestSchema());
  if (nagios) return { launch: { kind: "nagios", argv: nagios }, described };
  return { launch: run && { kind: "program", argv: run }, described };
}

function manifestSchema() {
  const seconds = duration
    .refine((ms) => ms >= 100 && ms <= 86_400_000, "expected from 100ms to 24h")
    .transform((ms) => ms / 1000);
  const keys = z.strictObject({
    run: words().optional(),
    nagios: words().optional(),
    summary: shortText().optional(),
    every: seconds.optional(),
    deadline: seconds.optional(),
    parameters: z.record(z.string(), parameter()).optional(),
  });
  return keys.superRefine(({ run, nagios, parameters = {} }, context) => {
    const refuse = (path: (string | number)[], message: string): void =>
      context.addIssue({ code: "custom", path, message });
    if (run && nagios) refuse(["nagios"], "give either run or nagios");
    const known = Object.keys(parameters);
    for (const name of known.filter((name) => !PARAMETER_NAME.test(name))) {
      refuse(["parameters", name], "a parameter's name is a letter, then up to 63 letters, digits and _");
    }
    for (const [index, word] of (Array.isArray(nagios) ? nagios : []).entries()) {
      for (const name of typeof word === "string" ? placeholdersOf(word) : []) {
        if (index === 0) refuse(["nagios", index], "a parameter cannot name the program");
        else if (!known.includes(name)) refuse(["nagios", index], `{${name}}: ${whyUnknownParameter(name, known)}`);
      }
    }
  });
}

function shortText() {
  return text.refine((typed) => typed.length <= 500, "expected at most 500 characters");
}

/** Without quotes, YAML reads `{warn}` as a mapping. */
function asPlaceholder(word: unknown): unknown {
  const [entry, second] = typeof word === "object" && word !== null ? Object.entries(word) : [];
  return entry?.[1] === null && !second ? `{${entry[0]}}` : word;
}

function words() {
  return listOf(z.preprocess(asPlaceholder, text)).superRefine((argv, context) => {
    const [program = ""] = argv;
    if (program === "") context.addIssue("expected a program, and then its arguments");
    else if (argv.length > MAX_WORDS) context.addIssue(`expected at most ${MAX_WORDS} words`);
    else if (argv.length === 1 && /\s/.test(program)) {
      context.addIssue('this is a list of words and goes through no shell: write [./program, -w, "5"]');
    }
  });
}

/** `warn: 80` is short for a text with that default, since a Nagios threshold may also be `10:20` or `5%`. */
function parameter(): z.ZodType<Parameter> {
  const keys = z.strictObject({
    type: choice(PARAMETER_TYPES).optional(),
    default: z.unknown().optional(),
    help: shortText().optional(),
    min: decimal.optional(),
    max: decimal.optional(),
    choices: z.array(text).max(100).optional(),
    secret: flag.optional(),
  });
  const full = keys.transform(({ default: typed, type, ...rest }, context): Parameter => {
    const declared = { ...rest, type: type ?? (Array.isArray(typed) ? "list" : "text") };
    if (typed === undefined) return declared;
    const reading = readParameter(declared, typed);
    if (reading.fault === undefined) return { ...declared, default: reading.value };
    context.addIssue({ code: "custom", path: ["default"], message: reading.fault });
    return z.NEVER;
  });
  return z.preprocess(
    (input) => (typeof input === "object" && !Array.isArray(input) ? input : { default: input }),
    full,
  );
}

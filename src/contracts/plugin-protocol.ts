// The lines that Drover and an external plugin exchange: one JSON object each, on the plugin's standard input and output.
// The schemas are made on first use, since every agent loads this file and few run a plugin.

import * as z from "zod";

export const PROTOCOL_VERSION = 1;
export const PLUGIN_KINDS = ["sensor", "analyzer", "effector"] as const;
export type PluginKind = (typeof PLUGIN_KINDS)[number];

export const PLUGIN_NAME = /^[a-z][a-z0-9-]{0,39}$/;

/** A plugin gets a `duration` in seconds, a `size` in bytes, and a `list` as texts. */
export const PARAMETER_TYPES = ["text", "integer", "number", "flag", "duration", "size", "list"] as const;

export const parameterValue = z.lazy(() => z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]));
export type ParameterValue = z.infer<typeof parameterValue>;
export type ParameterValues = Readonly<Record<string, ParameterValue>>;

const parameter = z.lazy(() =>
  z.object({
    type: z.enum(PARAMETER_TYPES),
    /** Without one, the configuration must give a value. */
    default: parameterValue.optional(),
    help: z.string().max(500).optional(),
    min: z.number().optional(),
    max: z.number().optional(),
    choices: z.array(z.string()).max(100).optional(),
    /** Never shown. */
    secret: z.boolean().optional(),
  }),
);
export type Parameter = z.infer<typeof parameter>;

const typeNames = () => z.array(z.string().max(100)).max(100).default([]);

/** What a plugin says of itself. A type covers those below it. */
export const pluginDescription = z.lazy(() =>
  z.object({
    kind: z.enum(PLUGIN_KINDS),
    summary: z.string().max(500).default(""),
    /** Below `metric`, `fact`, `event`, `custom` or `control`; or `check.ID`. */
    produces: typeNames(),
    consumes: typeNames(),
    parameters: z.record(z.string().regex(/^[a-z][a-z0-9_]{0,63}$/), parameter).default({}),
    /** False for a sensor that only reports what happens, and an analyzer that has nothing to do each round. */
    periodic: z.boolean().default(true),
    /** In seconds. Default: every round. */
    every: z.number().positive().optional(),
    /** In seconds, for one call. */
    deadline: z.number().positive().optional(),
    /** An effector that is not urgent waits for the start of a round. */
    urgent: z.boolean().default(false),
  }),
);
export type PluginDescription = z.infer<typeof pluginDescription>;

export const fromPlugin = z.lazy(() =>
  z.discriminatedUnion("op", [
    pluginDescription.unwrap().extend({ op: z.literal("hello"), protocol: z.number() }),
    z.object({ op: z.literal("publish"), type: z.string(), payload: z.unknown() }),
    z.object({ op: z.literal("done"), id: z.number(), result: z.string().nullish() }),
    z.object({ op: z.literal("failed"), id: z.number(), error: z.string() }),
  ]),
);
export type FromPlugin = z.infer<typeof fromPlugin>;

export interface PluginAddress {
  readonly site: string;
  /** `@head` on the head. */
  readonly node: string;
  readonly plugin: string;
}

/** The step of a ladder that an effector is asked for. */
export interface EffectorCall {
  readonly check: string;
  /** What the check says now. */
  readonly message: string;
  /** The step's `options`. */
  readonly options: string | null;
  /** In seconds. */
  readonly deadline: number;
}

/** A line with an `id` is answered by `done` or `failed`. The end of the input tells the plugin to exit. */
export type ToPlugin =
  | { op: "init"; id: number; address: PluginAddress; config: ParameterValues; stateDir: string }
  | { op: "configure"; id: number; config: ParameterValues }
  | { op: "sample" | "conclude" | "ping"; id: number }
  | { op: "perform"; id: number; request: EffectorCall }
  /** `time` is in seconds since 1970. */
  | { op: "message"; type: string; time: number; sender: string; payload: unknown };

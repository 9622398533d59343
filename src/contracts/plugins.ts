// What head and agents tell each other about plugins, and the messages that only plugins send.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";
import { CHECK_STATUSES } from "./health.ts";
import { parameterValue, pluginDescription } from "./plugin-protocol.ts";

/** How a plugin's folder is run. A word that starts with `./` is a file in it. */
export const launch = z.lazy(() =>
  z.discriminatedUnion("kind", [
    z.object({ kind: z.enum(["python", "node"]), file: z.string() }),
    z.object({ kind: z.enum(["program", "nagios"]), argv: z.array(z.string()).min(1).max(100) }),
  ]),
);
export type Launch = z.infer<typeof launch>;

/** How any plugin is paced, built-in or not. What is absent is as the plugin has it. */
export const tuning = z.lazy(() =>
  z.object({
    enabled: z.boolean().optional(),
    everyMs: z.number().optional(),
    deadlineMs: z.number().optional(),
    report: z.enum(["always", "on-change"]).optional(),
    /** `when` is an expression over the node's readings. */
    faster: z.object({ when: z.string(), everyMs: z.number(), forMs: z.number() }).optional(),
    urgent: z.boolean().optional(),
  }),
);
export type Tuning = z.infer<typeof tuning>;

/** A version that a node is to run. */
export const assignment = z.lazy(() =>
  z.object({
    name: z.string(),
    version: z.number(),
    /** SHA-256 of its bundle. */
    hash: z.string(),
    launch,
    description: pluginDescription,
    config: z.record(z.string(), parameterValue),
    /** Why it cannot be started with this configuration. */
    fault: z.string().optional(),
    /** Raised to give a disabled plugin a fresh start. */
    generation: z.number().default(0),
  }),
);
export type Assignment = z.infer<typeof assignment>;
export type Release = Omit<Assignment, "config" | "fault">;

/** `missing`: its files have not arrived. `failing`: its calls fail, or it is waiting to be restarted. */
export const PLUGIN_STATES = ["missing", "starting", "running", "failing", "disabled", "refused", "off"] as const;

export const pluginStatus = z.lazy(() =>
  z.object({
    name: z.string().max(64),
    version: z.number(),
    hash: z.string().max(64),
    /** Of the assignment that it was started for. */
    generation: z.number().optional(),
    state: z.enum(PLUGIN_STATES),
    /** Why it is not running, or last failed. */
    message: z.string().max(1000).optional(),
    /** Crashes and failed calls of this version since it was started here. */
    faults: z.number(),
    /** A call has been answered since it last started, beyond `init`. */
    proven: z.boolean(),
  }),
);
export type PluginStatus = z.infer<typeof pluginStatus>;

/** Of all external plugins of the sender. Sent on a change, and again to a head that may not know. */
export const PLUGIN_STATUS: MessageType<{ plugins: PluginStatus[] }> = {
  name: "plugins.status",
  schema: z.lazy(() => z.object({ plugins: z.array(pluginStatus).max(200) })),
};

/** `check.ID`. It stays where it is made: the check of that id debounces it, and is reported like any other. */
export const CHECK_RESULT = {
  name: "check",
  family: true,
  local: true,
  schema: z.lazy(() =>
    z.object({
      status: z.enum(CHECK_STATUSES),
      message: z.string().max(1000),
      /** The node that it is about, from a plugin on the head. */
      node: z.string().max(128).optional(),
    }),
  ),
} satisfies MessageType;

/** The ids of the checks among what a plugin produces. */
export function checksOf({ produces }: { readonly produces: readonly string[] }): string[] {
  const prefix = `${CHECK_RESULT.name}.`;
  return produces.filter((type) => type.startsWith(prefix)).map((type) => type.slice(prefix.length));
}

/** An external plugin, as the checks that rest on it see it. */
export interface VerdictSource {
  readonly name: string;
  readonly produces: readonly string[];
  /** Why what it has said no longer counts, to follow its name: `has crashed`, `is disabled: ...`. */
  readonly fault: string | undefined;
  /** How long one of its results stands. Undefined if it is not periodic: then for as long as it works. */
  readonly validMs: number | undefined;
  /** It has just been released here, and nothing has gone wrong. Rounds without a result do not count against it yet. */
  readonly isArriving?: boolean;
  /** Has it sample or conclude now, and waits for that. */
  refresh(): Promise<void>;
}

/** A site's own types, for its own analyzers on the node and on the head. */
export const CUSTOM: MessageType<Record<string, unknown>> = {
  name: "custom",
  family: true,
  schema: z.record(z.string(), z.unknown()),
};

export const sampleRequest = z.lazy(() =>
  z.object({
    sensor: z.string().max(64),
    /** In seconds. With either, it is sampled at that pace (default 1) for that long (default 300); with neither, once. */
    every: z.number().positive().optional(),
    for: z.number().positive().optional(),
    /** From a plugin on the head. */
    node: z.string().max(128).optional(),
  }),
);
export type SampleRequest = z.infer<typeof sampleRequest>;

/** Has a sensor sampled now, or faster for a while. */
export const CONTROL_SAMPLE: MessageType<SampleRequest> = {
  name: "control.sample",
  schema: sampleRequest,
  local: true,
};

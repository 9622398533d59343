// API bodies of released plugins: their versions, where each runs, roll-outs, and the registered message types.

import * as z from "zod";
import { PLUGIN_KINDS, PLUGIN_NAME, pluginDescription } from "./plugin-protocol.ts";
import { launch, PLUGIN_STATES } from "./plugins.ts";

const time = z.string().describe("ISO 8601 UTC");
const hostlist = z.string().describe("A hostlist; the head is `@head`");
const askedNodes = z.string().min(1).max(10_000).describe("A hostlist");

/** `all` and `group` take in nodes that come later. */
export const pluginTarget = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("all") }),
  z.object({ kind: z.literal("head") }),
  z.object({ kind: z.literal("group"), group: z.string().min(1).max(100) }),
  z.object({ kind: z.literal("nodes"), nodes: askedNodes }),
]);
export type PluginTarget = z.infer<typeof pluginTarget>;

/** As the node says, or `silent` (its agent is not heard), or `pending` (it has not yet spoken of this version). */
export const NODE_PLUGIN_STATES = [...PLUGIN_STATES, "pending", "silent"] as const;
export type NodePluginState = (typeof NODE_PLUGIN_STATES)[number];

/** Nodes on which a plugin stands alike. */
const pluginStanding = z.object({
  nodes: hostlist,
  count: z.number(),
  version: z.number().describe("The version that they are to run"),
  reported: z.number().nullable().describe("The version that they last spoke of"),
  state: z.enum(NODE_PLUGIN_STATES),
  message: z.string().nullable().describe("Why it is not running, or last failed"),
});
export type PluginStanding = z.infer<typeof pluginStanding>;

export const pluginRollout = z.object({
  id: z.number(),
  version: z.number(),
  target: z.string().describe("In words, such as `all nodes` or `group gpu`"),
  canaries: hostlist,
  phase: z
    .enum(["canary", "soak", "done", "stopped", "cancelled"])
    .describe("A canary stops it; a person cancels it. Once it is done, the whole target is to run the version"),
  message: z.string().describe("What it waits for, or how it ended"),
  soakSeconds: z.number(),
  actor: z.string(),
  startedAt: time,
  endedAt: time.nullable(),
});
export type PluginRollout = z.infer<typeof pluginRollout>;

/** GET /plugins gives a list of these, by name. */
export const pluginSummary = z.object({
  name: z.string(),
  kind: z.enum(PLUGIN_KINDS),
  summary: z.string(),
  latest: z.number().describe("The newest registered version"),
  running: z.array(pluginStanding).describe("Empty if it is assigned nowhere"),
  rollout: pluginRollout.nullable().describe("The latest"),
});
export type PluginSummary = z.infer<typeof pluginSummary>;

const pluginVersion = z.object({
  version: z.number(),
  hash: z.string().describe("SHA-256 of its bundle"),
  bytes: z.number(),
  files: z.number(),
  description: pluginDescription.describe("Without the defaults of secret parameters"),
  actor: z.string(),
  addedAt: time,
});
export type PluginVersion = z.infer<typeof pluginVersion>;

export const PLUGIN_ACTIONS = ["register", "canary", "assign", "stop", "rollback", "remove", "restart"] as const;

const pluginChange = z.object({
  time,
  action: z.enum(PLUGIN_ACTIONS),
  version: z.number().nullable(),
  target: z.string().describe("In words; empty for `register`"),
  actor: z.string().describe("Who asked for it, or for the roll-out that it is part of"),
  message: z.string(),
});
export type PluginChange = z.infer<typeof pluginChange>;

/** GET /plugins/NAME. Each list has the newest first. */
export const pluginDetail = pluginSummary.extend({
  versions: z.array(pluginVersion),
  history: z.array(pluginChange).describe("The latest 200 changes"),
});
export type PluginDetail = z.infer<typeof pluginDetail>;

/** POST /plugins. */
export const addPluginRequest = z.object({
  name: z.string().regex(PLUGIN_NAME, "a plugin's name has lower-case letters, digits and -, and at most 40 of them"),
  bundle: z.string().describe("Base64"),
  launch,
  description: pluginDescription,
  target: pluginTarget.optional().describe("Default: wherever it is assigned; all nodes if that is nowhere"),
  canary: z
    .union([z.number().int().min(0), askedNodes])
    .optional()
    .describe("How many, or which"),
  soakSeconds: z.number().min(0).max(604_800).optional(),
  registerOnly: z.boolean().optional(),
});
export type AddPluginRequest = z.input<typeof addPluginRequest>;

/** The answer to POST /plugins, and to POST /plugins/NAME/remove, /rollback and /restart. */
export const pluginAnswer = z.object({
  name: z.string(),
  version: z.number().nullable(),
  hash: z.string().nullable(),
  message: z.string(),
  rollout: z.number().nullable().describe("The id of the roll-out that has begun"),
});
export type PluginAnswer = z.infer<typeof pluginAnswer>;

export const removePluginRequest = z.object({ target: pluginTarget.optional().describe("Default: everywhere") });
export const rollbackPluginRequest = z.object({ to: z.number().int().positive().optional() });

/** GET /message-types gives a list of these, by name. */
export const messageTypeRecord = z.object({
  name: z.string(),
  origin: z.enum(["built-in", "plugin"]),
  producers: z.array(z.string()).describe("Names of plugins"),
  consumers: z.array(z.string()).describe("Names of plugins that consume it, or a type above it"),
  inUse: z.boolean().describe("False once no built-in plugin or assigned version declares it"),
  registeredAt: time,
});
export type MessageTypeRecord = z.infer<typeof messageTypeRecord>;

// Things that happened. A message `event.check.failed` is stored and shown as the event type `check.failed`.

import * as z from "zod";
import { type MessageType, subtype } from "./envelope.ts";

export const SEVERITIES = ["info", "warning", "critical"] as const;
export type Severity = (typeof SEVERITIES)[number];

const occurrence = z.object({
  severity: z.enum(SEVERITIES),
  message: z.string().max(2000),
  /** The node concerned, when the head speaks. An agent can speak only of its own. */
  node: z.string().max(128).optional(),
  /** The check concerned. */
  check: z.string().max(128).optional(),
  /** The person who asked, when the head speaks. */
  actor: z.string().max(128).optional(),
});
export type Occurrence = z.infer<typeof occurrence>;

export const EVENT: MessageType<Occurrence> = { name: "event", schema: occurrence, family: true, durable: true };

const HEADS_OWN = [
  "repair",
  "operator",
  "head",
  "batch",
  "agent",
  "node",
  "incident",
  "heat",
  "power",
  "maintenance",
  "rollout",
  "inventory",
  "link",
  "archive",
];

/** Only the head says what was done, so that a node cannot forge that part of the record. */
export const HEAD_EVENTS: readonly MessageType[] = HEADS_OWN.map((name) => ({
  ...subtype(EVENT, name),
  headOnly: true,
}));

/** An event as the head's modules record it. */
export interface NewEvent extends Occurrence {
  readonly type: string;
}

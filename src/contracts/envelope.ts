// The one envelope around every message, and the registered types of what it carries.

import type * as z from "zod";

export const CREATOR_KINDS = ["sensor", "analyzer", "effector", "module"] as const;
export type CreatorKind = (typeof CREATOR_KINDS)[number];

export interface Envelope<Payload = unknown> {
  readonly type: string;
  /** Milliseconds since 1970, by the sender's clock. */
  readonly time: number;
  /** The node that the transport authenticated, or HEAD. */
  readonly sender: string;
  readonly creator: CreatorKind;
  /** Differs at each start of the sender. With `sequence` it identifies the message. */
  readonly incarnation: string;
  readonly sequence: number;
  readonly payload: Payload;
  /** It waited in a spool or a backlog: good for history, not for decisions. */
  readonly replayed: boolean;
}

/** The head's name as a sender. No node can be called this. */
export const HEAD = "@head";

export interface MessageType<Payload = unknown> {
  /** Dotted, from general to particular. */
  readonly name: string;
  readonly schema: z.ZodType<Payload>;
  /** A shortcut for frequent messages: true only for JSON that the schema would give back unchanged. */
  readonly surelyFits?: (json: unknown) => boolean;
  /** Every name below this one is registered too, with the same schema. */
  readonly family?: boolean;
  /** Written to the spool before it is sent, and evicted from there last. */
  readonly durable?: boolean;
  /** Only for the plugins beside its creator: it is never sent. */
  readonly local?: boolean;
  /** Refused when a node sends it. */
  readonly headOnly?: boolean;
}

/** Whether `type` is `ancestor` or lies below it: `metric` covers `metric.cpu`, but not `metrics`. */
export function isWithin(type: string, ancestor: string): boolean {
  return type.startsWith(ancestor) && (type.length === ancestor.length || type[ancestor.length] === ".");
}

/** Narrows an envelope whose payload was validated, or made by typed code in this process. */
export function carries<Payload>(envelope: Envelope, type: MessageType<Payload>): envelope is Envelope<Payload> {
  return isWithin(envelope.type, type.name);
}

/** A member of a family: `subtype(METRIC, "cpu")` is `metric.cpu`. */
export function subtype<Payload>(family: MessageType<Payload>, name: string): MessageType<Payload> {
  return { ...family, name: `${family.name}.${name}` };
}

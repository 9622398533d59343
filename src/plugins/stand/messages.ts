// The messages that a test sends or replays. Each must be one that the plugin could really be given.

import { InputError } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import { HEAD, isWithin, type MessageType } from "../../contracts/envelope.ts";
import { EVENT } from "../../contracts/events.ts";
import type { PluginDescription } from "../../contracts/plugin-protocol.ts";
import { CHECK_RESULT } from "../../contracts/plugins.ts";
import { FACT, METRIC } from "../../contracts/readings.ts";
import { firstIssue } from "../external/line-dialect.ts";
import { type Recorded, readRecording } from "./recording.ts";
import { STAND_NODE } from "./stand.ts";
import type { ScriptedMessage } from "./test-file.ts";

const KNOWN: readonly MessageType[] = [METRIC, FACT, EVENT, CHECK_RESULT];

export function consumes({ consumes }: PluginDescription, type: string): boolean {
  return consumes.some((declared) => isWithin(type, declared));
}

export function whatItConsumes({ consumes }: PluginDescription): string {
  return `it consumes ${consumes.length === 0 ? "nothing" : consumes.join(", ")}`;
}

export function payloadOf({ type, node: _, payload, ...fields }: ScriptedMessage, place: string): unknown {
  let own: readonly string[] = [];
  if (isWithin(type, METRIC.name)) own = ["values", "instances"];
  if (isWithin(type, EVENT.name)) own = ["message", "severity"];
  const stray = Object.keys(fields).find((key) => !own.includes(key));
  if (stray !== undefined)
    throw new InputError(`${place}: ${type} takes ${[...own, "payload"].join(" or ")}, not ${stray}`);
  const usual = isWithin(type, EVENT.name) ? { severity: "info", message: "" } : {};
  const whole = { ...usual, ...payload, ...fields };
  checkPayload(type, whole, place);
  return whole;
}

/** Those of a recording that the plugin consumes. */
export function replayOf(path: string, description: PluginDescription, head: boolean): Recorded[] {
  const all = readRecording(path);
  const messages = all.filter(({ type }) => consumes(description, type));
  if (messages.length === 0) {
    const types = oneLine([...new Set(all.map(({ type }) => type))].join(", "), 200);
    throw new InputError(`${path}: the plugin would get none of ${types}: ${whatItConsumes(description)}`);
  }
  for (const { type, payload, place } of messages) checkPayload(type, payload, place);
  if (head) return messages;
  const senders = new Set(messages.map(({ sender }) => sender));
  if (senders.size > 1 || senders.has(HEAD)) {
    const from = oneLine(compressHostlist(senders), 200);
    throw new InputError(
      `${path}: it has messages from ${from}, and a node hears only itself; give the test head: true`,
    );
  }
  return messages.map((message) => ({ ...message, sender: STAND_NODE }));
}

function checkPayload(type: string, payload: unknown, place: string): void {
  const error = KNOWN.find(({ name }) => isWithin(type, name))?.schema.safeParse(payload).error;
  if (error) throw new InputError(`${place}: this is no payload of ${oneLine(type, 100)}: ${firstIssue(error)}`);
}

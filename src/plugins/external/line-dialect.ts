// Reads the lines of a plugin that speaks the protocol, and says what is wrong with those that do not fit it.

import type * as z from "zod";
import { oneLine } from "../../base/text.ts";
import {
  type FromPlugin,
  fromPlugin,
  type PluginDescription,
  type PluginKind,
  PROTOCOL_VERSION,
} from "../../contracts/plugin-protocol.ts";
import { type Dialect, type Hearer, Misconduct } from "./dialect.ts";

export function lineDialect(argv: readonly string[], kind: PluginKind, hearer: Hearer): Dialect {
  let greeted = false;
  return {
    argv,
    encode: (request) => JSON.stringify(request),
    errorLine: (text) => hearer.remark(text),
    line(text) {
      if (text.trim() === "") return;
      if (!greeted) {
        const said = readHello(text).kind;
        if (said !== kind) throw new Misconduct(`says that its kind is ${said}, but it was added as ${kind}`);
        greeted = true;
        return;
      }
      const line = readLine(text);
      if (line.op === "publish") hearer.publish(line.type, line.payload);
      else if (line.op === "done") hearer.done(line.id, line.result ?? undefined);
      else if (line.op === "failed") hearer.failed(line.id, line.error);
      else throw new Misconduct("said hello twice");
    },
  };
}

export function readHello(text: string): PluginDescription {
  const line = readLine(text);
  if (line.op !== "hello") throw new Misconduct(`began with "${line.op}", but its first line must be "hello"`);
  const { op: _, protocol, ...description } = line;
  if (protocol === PROTOCOL_VERSION) return description;
  throw new Misconduct(`speaks version ${protocol} of the protocol, and this Drover speaks ${PROTOCOL_VERSION}`);
}

function readLine(text: string): FromPlugin {
  const shown = (): string => oneLine(text.slice(0, 400), 100);
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    throw new Misconduct(`printed "${shown()}", which is not JSON; text for people goes to standard error`);
  }
  const result = fromPlugin.safeParse(data);
  if (result.success) return result.data;
  throw new Misconduct(`printed a line that does not fit the protocol (${firstIssue(result.error)}): ${shown()}`);
}

export function firstIssue({ issues: [issue] }: z.ZodError): string {
  const place = issue?.path.length ? `${issue.path.join(".")}: ` : "";
  return oneLine(`${place}${issue?.message.replace(/^Invalid input: /, "")}`, 300);
}

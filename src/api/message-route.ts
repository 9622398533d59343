// The messages that an analyzer on the head would hear, live, as JSON lines.

import type { ServerResponse } from "node:http";
import { type Clock, onBoundaries } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { expandHostlist } from "../base/hostlist.ts";
import { oneLine } from "../base/text.ts";
import { type Envelope, HEAD } from "../contracts/envelope.ts";
import { LONGEST_RECORDING_MS, messageQuery, type RecordedMessage } from "../contracts/recorded-messages.ts";
import type { Coordinator } from "../plugins/coordinator.ts";
import { type App, HttpError } from "./app.ts";

const FAMILIES = ["metric", "fact", "event", "custom", "check", "health", "job", "batch", "plugins", "inventory"];
const MAX_READERS = 10;
const MAX_UNSENT_BYTES = 16 << 20;
const HEARTBEAT_MS = 10_000;

export function messageRoute(api: App, coordinator: Coordinator, clock: Clock): void {
  const readers = new Set<ServerResponse>();
  let opened = 0;
  api.addHook("preClose", async () => {
    for (const response of readers) response.end();
  });
  const schema = { summary: "Live messages, one JSON object a line", querystring: messageQuery };
  api.get("/messages", { schema, exposeHeadRoute: false }, async (request, reply) => {
    const { node, type } = request.query;
    if (readers.size >= MAX_READERS) throw new HttpError(429, `the limit of ${MAX_READERS} recordings is reached`);
    if (type !== undefined && !FAMILIES.includes(type.split(".")[0] ?? "")) {
      throw new InputError(`no message has the type "${oneLine(type)}"; types start with ${FAMILIES.join(", ")}`);
    }
    const nodes = node === undefined ? undefined : new Set(expandHostlist(node));
    const response = reply.hijack().raw;
    if (response.destroyed) return;
    response.writeHead(200, { "content-type": "application/x-ndjson", "x-accel-buffering": "no" }).flushHeaders();
    const write = (line: string): void => {
      if (response.writableLength > MAX_UNSENT_BYTES) response.destroy();
      else if (!response.writableEnded) response.write(`${line}\n`);
    };

    const name = `@recording-${++opened}`;
    const consume = (envelope: Envelope): void => {
      if (!envelope.replayed && (nodes?.has(subjectOf(envelope)) ?? true)) write(JSON.stringify(recorded(envelope)));
    };
    coordinator.add({ kind: "analyzer", name, consumes: type ? [type] : FAMILIES, produces: [], consume });
    const beat = async (): Promise<void> => {
      if (await request.isStillSignedIn()) write("");
      else response.end();
    };
    const timers = [
      onBoundaries(clock, HEARTBEAT_MS, beat),
      clock.after(LONGEST_RECORDING_MS + HEARTBEAT_MS, () => response.end()),
    ];
    readers.add(response);
    response.on("close", () => {
      readers.delete(response);
      coordinator.remove(name);
      for (const timer of timers) timer.cancel();
    });
  });
}

function subjectOf({ sender, payload }: Envelope): string {
  const namesNode = sender === HEAD && typeof payload === "object" && payload !== null && "node" in payload;
  return namesNode ? String(payload.node) : sender;
}

function recorded({ time, sender, type, payload }: Envelope): RecordedMessage {
  return { time: new Date(time).toISOString(), sender, type, payload };
}

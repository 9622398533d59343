// The live stream, as server-sent events. See StreamMessages for what it carries.

import type { ServerResponse } from "node:http";
import * as z from "zod";
import type { Timer } from "../base/clock.ts";
import type { NodeSummary, StreamMessages } from "../contracts/api.ts";
import { type App, HttpError } from "./app.ts";
import type { SiteView } from "./site-view.ts";

interface Watcher {
  readonly response: ServerResponse;
  readonly isStillSignedIn: () => Promise<boolean>;
  readonly node: string | undefined;
}

const TICK_MS = 1000;
const LONGEST_QUIET_MS = 10_000;
const MAX_WATCHERS = 200;
// A reader that falls this far behind is cut off; it can connect again and fetch what it missed.
const MAX_UNSENT_BYTES = 16 << 20;

export function streamRoute(api: App, view: SiteView): void {
  const stream = new LiveStream(view);
  api.addHook("preClose", async () => stream.close());
  const schema = {
    summary: "Server-sent events: status, nodes, event and readings",
    querystring: z.object({ node: z.string().max(128).optional().describe("Also send this node's readings") }),
  };
  api.get("/stream", { config: { role: "viewer" }, schema, exposeHeadRoute: false }, async (request, reply) => {
    if (stream.size >= MAX_WATCHERS) throw new HttpError(429, `the limit of ${MAX_WATCHERS} live streams is reached`);
    reply.hijack();
    reply.raw.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-store",
      "x-accel-buffering": "no",
    });
    stream.add({ response: reply.raw, isStillSignedIn: () => request.isStillSignedIn(), node: request.query.node });
  });
}

class LiveStream {
  private readonly watchers = new Set<Watcher>();
  /** Each node's summary as last sent. */
  private readonly sent = new Map<string, string>();
  private readonly unsubscribe: (() => void)[];
  private timer: Timer | undefined;
  private statusSentAt = 0;

  constructor(private readonly view: SiteView) {
    const { events, readings } = view.sources;
    this.unsubscribe = [
      events.listen((event) => this.send(this.watchers, "event", event)),
      readings.listen(
        (node, time, values) =>
          this.send(this.watchersOf(node), "readings", { node, time: new Date(time).toISOString(), values }),
        (node) => this.watchers.size > 0 && this.watchersOf(node).length > 0,
      ),
    ];
  }

  get size(): number {
    return this.watchers.size;
  }

  add(watcher: Watcher): void {
    if (watcher.response.destroyed) return;
    this.watchers.add(watcher);
    watcher.response.on("close", () => this.watchers.delete(watcher));
    this.send([watcher], "status", this.view.status());
    this.timer ??= this.view.sources.clock.after(TICK_MS, () => this.tick());
  }

  close(): void {
    this.timer?.cancel();
    for (const stop of this.unsubscribe) stop();
    for (const { response } of this.watchers) response.end();
  }

  private watchersOf(node: string): Watcher[] {
    return [...this.watchers].filter((watcher) => watcher.node === node);
  }

  private tick(): void {
    const { clock, settings } = this.view.sources;
    if (this.watchers.size === 0) {
      this.timer = undefined;
      this.sent.clear();
      return;
    }
    this.timer = clock.after(TICK_MS, () => this.tick());
    const changed = this.changedNodes();
    if (changed.length > 0) this.send(this.watchers, "nodes", changed);
    const due =
      clock.monotonic() - this.statusSentAt >= Math.min(settings().intervalMs, LONGEST_QUIET_MS) - TICK_MS / 2;
    if (due || changed.length > 0) this.send(this.watchers, "status", this.view.status());
    if (!due) return;
    this.statusSentAt = clock.monotonic();
    for (const watcher of this.watchers) void this.endIfRevoked(watcher);
  }

  private changedNodes(): NodeSummary[] {
    return [...this.view.names()].flatMap((name) => {
      const summary = this.view.summary(name);
      const text = JSON.stringify(summary);
      if (this.sent.get(name) === text) return [];
      this.sent.set(name, text);
      return [summary];
    });
  }

  private async endIfRevoked({ isStillSignedIn, response }: Watcher): Promise<void> {
    if (!(await isStillSignedIn())) response.end();
  }

  private send<Name extends keyof StreamMessages>(to: Iterable<Watcher>, name: Name, data: StreamMessages[Name]): void {
    const message = `event: ${name}\ndata: ${JSON.stringify(data)}\n\n`;
    for (const { response } of to) {
      if (response.writableLength > MAX_UNSENT_BYTES) response.destroy();
      else if (!response.writableEnded) response.write(message);
    }
  }
}

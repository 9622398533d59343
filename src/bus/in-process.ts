// The transport of `drover up`: head and agents in one process. A frame is acknowledged when the head has stored it.

import { type Clock, withDeadline } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import {
  BusError,
  type HeadTransport,
  MAX_FRAME_BYTES,
  type NodeHandlers,
  type NodeTransport,
  type Receiver,
} from "./transport.ts";

export class InProcessBus implements HeadTransport {
  readonly name = "in-process";
  private receive: Receiver | undefined;
  private readonly nodes = new Map<string, NodeHandlers>();
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly clock: Clock) {}

  get connected(): boolean {
    return this.receive !== undefined;
  }

  async start(receive: Receiver): Promise<void> {
    this.receive = receive;
    for (const handlers of this.nodes.values()) handlers.connected();
  }

  async request(node: string, body: Uint8Array, timeoutMs: number): Promise<Uint8Array> {
    const handlers = this.nodes.get(node);
    const answered = new Promise<Uint8Array>((resolve, reject) => {
      handlers?.request(body).then((reply) => reply && resolve(reply), reject);
    });
    try {
      return await withDeadline(this.clock, timeoutMs, answered);
    } catch (cause) {
      throw new BusError(`${node}: ${messageOf(cause)}`, { cause });
    }
  }

  async close(): Promise<void> {
    this.receive = undefined;
    await this.queue;
  }

  /** The end of the bus for one node's agent. */
  nodeTransport(node: string): NodeTransport {
    const bus = this;
    return {
      get connected(): boolean {
        return bus.connected;
      },
      send: (frame, replayed) => this.deliver(node, frame, replayed),
      start: (handlers) => {
        this.nodes.set(node, handlers);
        if (this.connected) queueMicrotask(() => handlers.connected());
      },
      close: async () => void this.nodes.delete(node),
    };
  }

  private async deliver(sender: string, frame: Uint8Array, replayed: boolean): Promise<void> {
    const { receive } = this;
    if (!receive) throw new BusError("the head is not running");
    if (frame.length > MAX_FRAME_BYTES) throw new BusError(`a frame of ${frame.length} bytes is too large`);
    const handled = this.queue.then(() => receive({ sender, frame, replayed }));
    this.queue = handled.catch(() => {});
    const { stored } = await handled;
    await stored;
  }
}

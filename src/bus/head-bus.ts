// The head's end of the bus: frames become validated envelopes, each once, and requests get typed replies.

import type { Log } from "../base/log.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { TypeRegistry } from "../contracts/registry.ts";
import { type EffectorReply, type EffectorRequest, effectorReply } from "../contracts/requests.ts";
import { type DropCause, decodeFrame, parseJson } from "./frame.ts";
import { SeenMessages } from "./seen-messages.ts";
import { BusError, type HeadTransport } from "./transport.ts";

export class HeadBus {
  readonly dropped: Record<DropCause, number> = {
    malformed: 0,
    oversized: 0,
    unregistered: 0,
    forbidden: 0,
    duplicate: 0,
  };
  private readonly seen = new Map<string, SeenMessages>();

  constructor(
    readonly transport: HeadTransport,
    private readonly types: TypeRegistry,
    private readonly log: Log,
  ) {}

  /** A message is acknowledged once `handle` has resolved for it. */
  start(handle: (envelope: Envelope) => void | Promise<void>): Promise<void> {
    return this.transport.start(async (delivery) => {
      const { sender } = delivery;
      const seen = this.seen.get(sender) ?? new SeenMessages();
      this.seen.set(sender, seen);
      for (const envelope of decodeFrame(delivery, this.types, (cause, detail) => this.drop(sender, cause, detail))) {
        if (seen.has(envelope)) {
          this.dropped.duplicate += 1;
          continue;
        }
        await handle(envelope);
        seen.add(envelope);
      }
    });
  }

  async request(request: EffectorRequest, timeoutMs: number): Promise<EffectorReply> {
    const body = await this.transport.request(request.node, Buffer.from(JSON.stringify(request)), timeoutMs);
    const reply = effectorReply.safeParse(parseJson(body));
    if (reply.success) return reply.data;
    this.drop(request.node, "malformed", `the reply of ${request.effector} cannot be read`);
    throw new BusError(`the reply from ${request.node} cannot be read`);
  }

  private drop(sender: string, cause: DropCause, detail: string): void {
    const count = ++this.dropped[cause];
    // The 1st, 2nd, 4th, 8th...: a flood cannot fill the log.
    if (Number.isInteger(Math.log2(count)))
      this.log.warn(`dropped a message from ${sender}: ${detail} (${count} ${cause})`);
  }
}

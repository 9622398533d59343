// Decides whether a request from the head may be performed: meant for this agent, current, and not a repeat.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { EffectorReply, EffectorRequest } from "../contracts/requests.ts";
import type { Coordinator } from "./coordinator.ts";

export class RequestGuard {
  private highestEpoch = 0;
  // In memory is enough: a request names the incarnation, so none is valid after a restart.
  private readonly journal = new Map<string, { expiresAtMs: number; reply: Promise<EffectorReply> }>();

  constructor(
    private readonly node: string,
    private readonly coordinator: Coordinator,
    private readonly clock: Clock,
  ) {}

  async handle(request: EffectorRequest): Promise<EffectorReply> {
    const now = this.clock.monotonic();
    for (const [id, entry] of this.journal) {
      if (entry.expiresAtMs < now) this.journal.delete(id);
    }
    const cause = this.whyRefused(request, now);
    if (cause !== undefined) return { kind: "refused", cause };
    this.highestEpoch = request.epoch;
    const entry = this.journal.get(request.id) ?? { expiresAtMs: request.expiresAtMs, reply: this.perform(request) };
    this.journal.set(request.id, entry);
    return await entry.reply;
  }

  private whyRefused(request: EffectorRequest, now: number): string | undefined {
    if (request.node !== this.node) return `the request is for ${request.node}, and this is ${this.node}`;
    if (request.incarnation !== this.coordinator.incarnation) return "the agent has restarted since it was made";
    if (request.epoch < this.highestEpoch) return "a newer head has taken over";
    if (request.expiresAtMs < now) return "the request has expired";
    return undefined;
  }

  private async perform(request: EffectorRequest): Promise<EffectorReply> {
    try {
      const withinMs = request.expiresAtMs - this.clock.monotonic();
      const result = await this.coordinator.perform(request.effector, request.parameters, "request", withinMs);
      return { kind: "done", result: result ?? null };
    } catch (error) {
      return { kind: "failed", cause: oneLine(messageOf(error)) };
    }
  }
}

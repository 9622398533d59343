// Serves the channel `span`: tells the broker this part's state, and takes its commands.

import type { Duplex } from "node:stream";
import { type Clock, withDeadline } from "../../base/clock.ts";
import type { RunnerRelay } from "../../contracts/relay.ts";
import { type PartState, SPAN_LIMITS, type SpanCommand, spanCommand } from "../../contracts/span.ts";
import { onLines } from "../lines.ts";

const LAST_STATE_MS = 500;

export class BrokerSide {
  private readonly channels = new Set<Duplex>();
  private state: PartState = { phase: "preparing" };
  private readonly stopServing: () => void;

  constructor(
    relay: RunnerRelay,
    private readonly clock: Clock,
    private readonly obey: (command: SpanCommand) => void,
  ) {
    this.stopServing = relay.serve("span", (channel) => this.take(channel));
  }

  get phase(): PartState["phase"] {
    return this.state.phase;
  }

  /** The end is told once, and stays. */
  tell(state: PartState): void {
    if (this.phase === "ended" || this.phase === "failed") return;
    this.state = state;
    for (const channel of this.channels) this.send(channel);
  }

  /** Gives the last state a moment to arrive. */
  async close(): Promise<void> {
    this.stopServing();
    const closed = [...this.channels].map((channel) => new Promise((done) => channel.once("close", done).end()));
    await withDeadline(this.clock, LAST_STATE_MS, Promise.all(closed)).catch(() => {});
  }

  private take(channel: Duplex): void {
    this.channels.add(channel);
    channel.on("close", () => this.channels.delete(channel)).on("end", () => channel.end());
    onLines(channel, SPAN_LIMITS.lineBytes, (line) => {
      const command = parse(line);
      if (command) this.obey(command);
      else channel.destroy();
    });
    this.send(channel);
  }

  private send(channel: Duplex): void {
    if (channel.writable) channel.write(`${JSON.stringify(this.state)}\n`);
  }
}

function parse(line: string): SpanCommand | undefined {
  try {
    return spanCommand.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

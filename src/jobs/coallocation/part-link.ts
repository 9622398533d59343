// The broker's line to one part's runner. It is opened again whenever it breaks, until its signal says to stop.

import type { Duplex } from "node:stream";
import { type Clock, sleep } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { type PartState, partState, SPAN_LIMITS, type SpanCommand } from "../../contracts/span.ts";
import { NoChannel } from "../sites/relay/channels.ts";

const REOPEN_MS = 200;

export interface LinkHooks {
  readonly open: () => Promise<Duplex>;
  /** Also when a new channel repeats it, since a command may have been lost with the old one. */
  readonly onState: (state: PartState) => void;
  readonly onBreak: () => void;
  /** It cannot be talked to, and waiting would not help. */
  readonly onBlocked: (reason: string) => void;
}

export class PartLink {
  state: PartState | undefined;
  private channel: Duplex | undefined;
  private readonly sent = new Set<SpanCommand["kind"]>();

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
    private readonly hooks: LinkHooks,
  ) {
    signal.addEventListener("abort", () => this.channel?.destroy(), { once: true });
  }

  /** Once on each channel. */
  send(command: SpanCommand): void {
    if (this.channel === undefined || this.sent.has(command.kind)) return;
    this.sent.add(command.kind);
    this.channel.write(`${JSON.stringify(command)}\n`);
  }

  /** It never rejects. */
  async run(): Promise<void> {
    while (!this.signal.aborted) {
      try {
        await this.listen(await this.hooks.open());
      } catch (error) {
        const isOver = error instanceof NoChannel && error.kind === "over";
        if (!this.signal.aborted && !isOver) this.hooks.onBlocked(messageOf(error));
        return;
      }
      if (this.signal.aborted) return;
      this.hooks.onBreak();
      if (this.state?.phase === "ended" || this.state?.phase === "failed") return;
      await sleep(this.clock, REOPEN_MS);
    }
  }

  /** Until the channel closes. Rejects if the runner says what no runner would. */
  private listen(channel: Duplex): Promise<void> {
    return new Promise((resolve, reject) => {
      let unfinished = "";
      const take = (text: string): void => {
        const lines = (unfinished + text).split("\n");
        unfinished = lines.pop() ?? "";
        const states = lines.map(stateIn);
        if (unfinished.length > SPAN_LIMITS.lineBytes || states.includes(undefined)) {
          reject(new Error("its runner's message cannot be read; has the site another release of Drover?"));
          channel.destroy();
          return;
        }
        for (const state of states) {
          this.state = state;
          if (state) this.hooks.onState(state);
        }
      };
      this.channel = channel;
      this.sent.clear();
      channel.setEncoding("utf8").on("data", take);
      channel.once("end", () => channel.destroy());
      channel.once("close", () => {
        this.channel = undefined;
        resolve();
      });
      if (this.signal.aborted || channel.destroyed) resolve(void channel.destroy());
    });
  }
}

function stateIn(line: string): PartState | undefined {
  try {
    return partState.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

// The relay: the porter's errand that lasts. It joins the broker's channels to the runners that dial in, and ends with
// its trunk.

import type { Duplex } from "node:stream";
import type { Clock, Timer } from "../../../base/clock.ts";
import { type ChannelRequest, Multiplexer, type Wire } from "../../../runner/relay/multiplexer.ts";
import type { Workdir } from "../porter/workdir.ts";
import type { Door } from "./door.ts";
import { PORTER_CHANNEL, readChannelName } from "./protocol.ts";
import { RunnerLine } from "./runner-line.ts";

/** A runner stays connected so long after its last channel, for the next. */
export const LINE_LINGER_MS = 30_000;

export class Relay {
  private readonly lines = new Map<string, { readonly line: RunnerLine; linger?: Timer }>();

  constructor(
    private readonly workdir: Workdir,
    private readonly door: Door,
    private readonly clock: Clock,
    private readonly runPorter: (channel: Duplex) => void,
  ) {}

  async run(trunk: Wire): Promise<void> {
    await new Multiplexer(trunk, this.clock, (request) => this.route(request)).closed;
    this.door.close();
    for (const attempt of [...this.lines.keys()]) this.hangUp(attempt);
  }

  private route(request: ChannelRequest): void {
    const wanted = readChannelName(request.name);
    if (wanted) this.lineTo(wanted.attempt).serve(request, wanted.service);
    else if (request.name === PORTER_CHANNEL) this.runPorter(request.accept());
    else request.refuse("the relay knows no such channel");
  }

  private lineTo(attempt: string): RunnerLine {
    const { workdir, door, clock } = this;
    const onIdle = (): void => {
      const kept = this.lines.get(attempt);
      if (kept) kept.linger = clock.after(LINE_LINGER_MS, () => this.hangUp(attempt));
    };
    const kept = this.lines.get(attempt) ?? { line: new RunnerLine(attempt, { workdir, door, clock, onIdle }) };
    kept.linger?.cancel();
    this.lines.set(attempt, kept);
    return kept.line;
  }

  private hangUp(attempt: string): void {
    const kept = this.lines.get(attempt);
    this.lines.delete(attempt);
    kept?.linger?.cancel();
    kept?.line.close();
  }
}

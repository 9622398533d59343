// The relay's line to one attempt's runner. It invites the runner for as long as a channel waits for it.

import { lstat, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import type { Clock } from "../../../base/clock.ts";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { INVITATION, type Invitation, NO_ANSWER } from "../../../runner/relay/invitation.ts";
import { ChannelRefused, type ChannelRequest, flushed, Multiplexer } from "../../../runner/relay/multiplexer.ts";
import { Pace } from "../../../runner/relay/pace.ts";
import type { Workdir } from "../porter/workdir.ts";
import { NoChannel } from "./channels.ts";
import type { Door } from "./door.ts";
import { refusalOf } from "./protocol.ts";

/** One failure may be a node that was too busy. */
const FAILURES_TO_BLOCK = 2;
const ADVICE =
  "nodes must be able to connect to the submit host; the site's relay: setting chooses the address and ports";

export interface LineSetting {
  readonly workdir: Workdir;
  readonly door: Door;
  readonly clock: Clock;
  /** No channel is open or waited for. */
  onIdle(): void;
}

export class RunnerLine {
  private readonly folder: string;
  /** With the service that each is for. */
  private readonly waiting = new Map<ChannelRequest, string>();
  private users = 0;
  private link: Multiplexer | undefined;
  private invitation: Invitation | undefined;
  private inviting: AbortController | undefined;
  private failures = 0;

  constructor(
    private readonly attempt: string,
    private readonly setting: LineSetting,
  ) {
    this.folder = join(setting.workdir.path, attempt);
  }

  serve(request: ChannelRequest, service: string): void {
    this.users++;
    request.signal.addEventListener("abort", () => this.stopWaiting(request));
    this.pass(request, service);
  }

  close(): void {
    this.stopInviting();
    this.link?.close();
  }

  private pass(request: ChannelRequest, service: string): void {
    if (request.signal.aborted) this.leave();
    else if (this.link?.isOpen) void this.connect(this.link, request, service);
    else {
      this.waiting.set(request, service);
      if (!this.inviting) void this.invite();
    }
  }

  private async connect(link: Multiplexer, request: ChannelRequest, service: string): Promise<void> {
    try {
      const inner = await link.open(service, request.signal);
      await splice(inner, request.accept());
    } catch (error) {
      if (!(error instanceof ChannelRefused)) return this.pass(request, service);
      request.refuse(error.message);
    }
    this.leave();
  }

  private stopWaiting(request: ChannelRequest): void {
    if (!this.waiting.delete(request)) return;
    if (this.waiting.size === 0) this.stopInviting();
    this.leave();
  }

  private leave(): void {
    if (--this.users === 0) this.setting.onIdle();
  }

  private async invite(): Promise<void> {
    this.inviting = new AbortController();
    const { signal } = this.inviting;
    const pace = new Pace(this.setting.clock, { firstMs: 20, longestMs: 2000 });
    while (!signal.aborted) {
      try {
        await this.look(signal);
      } catch (error) {
        if (!signal.aborted) this.tell(error);
      }
      await pace.pause(signal);
    }
  }

  private tell(error: unknown): void {
    for (const request of [...this.waiting.keys()]) {
      if (error instanceof NoChannel) {
        request.refuse(refusalOf(error));
        this.stopWaiting(request);
      } else request.wait(messageOf(error));
    }
  }

  private async look(signal: AbortSignal): Promise<void> {
    const { folder } = this;
    if (await this.isOver()) throw new NoChannel(`the attempt ${this.attempt} is over`, "over");
    if (!(await this.hasFolder())) return;
    const [written, noAnswer] = await Promise.all([INVITATION.read(folder), NO_ANSWER.read(folder)]);
    if (signal.aborted) return;
    if (noAnswer && noAnswer.id === this.invitation?.id) {
      this.withdraw();
      // A runner that has been in before is cut off for now, not for good.
      const isBlocked = !this.link && ++this.failures >= FAILURES_TO_BLOCK;
      throw isBlocked ? new NoChannel(`${noAnswer.reason}; ${ADVICE}`, "blocked") : new Error(noAnswer.reason);
    }
    this.invitation ??= this.setting.door.invite((socket) => this.enter(socket));
    if (written?.id !== this.invitation.id) await INVITATION.write(folder, this.invitation);
  }

  private enter(socket: Duplex): void {
    this.stopInviting();
    this.link = new Multiplexer({ input: socket, output: socket }, this.setting.clock);
    const waiting = [...this.waiting];
    this.waiting.clear();
    for (const [request, service] of waiting) this.pass(request, service);
  }

  private stopInviting(): void {
    this.inviting?.abort();
    this.inviting = undefined;
    this.withdraw();
  }

  private withdraw(): void {
    if (this.invitation) this.setting.door.withdraw(this.invitation);
    this.invitation = undefined;
  }

  private async hasFolder(): Promise<boolean> {
    try {
      const status = await lstat(this.folder);
      if (status.isDirectory() && status.uid === process.getuid?.()) return true;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
    throw new NoChannel(`${this.folder} is not a folder of this account`, "blocked");
  }

  private async isOver(): Promise<boolean> {
    const read = (path: string) => readFile(path, "utf8").catch(() => undefined);
    const [cleaned, claim, record] = await Promise.all([
      read(this.setting.workdir.cleanedMark(this.attempt)),
      read(join(this.folder, "claim")),
      read(join(this.folder, "record.json")),
    ]);
    return cleaned !== undefined || claim?.trim() === "revoked" || (record !== undefined && hasEnd(record));
  }
}

function hasEnd(record: string): boolean {
  try {
    return Boolean(JSON.parse(record).end);
  } catch {
    return false;
  }
}

/** Joins two channels until both are closed. What one has delivered before it broke is still passed on. */
async function splice(a: Duplex, b: Duplex): Promise<void> {
  const forward = async (from: Duplex, to: Duplex): Promise<void> => {
    if (!from.destroyed) await new Promise((resolve) => from.once("close", resolve).pipe(to));
    await flushed(to);
    to.destroy();
  };
  await Promise.all([forward(a, b), forward(b, a)]);
}

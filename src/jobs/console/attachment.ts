// Follows a job for one client, from attempt to attempt: joins it to the runner for as long as there is one, then gives
// it what was left unread, and at last the job's end. It keeps nothing that a new connection could not make again.

import type { Duplex } from "node:stream";
import type { Timer } from "../../base/clock.ts";
import { isOver, type JobSummary } from "../../contracts/broker.ts";
import { type ConsoleEnd, type Hello, runnerMessage } from "../../contracts/console.ts";
import { decodeMessage, isMessage } from "../../contracts/console-frames.ts";
import type { JobConsole } from "../../contracts/job-spec.ts";
import { FrameSplitter } from "../../runner/console/frame-stream.ts";
import { hostsOfSet, partsWith } from "../coallocation/parts.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import { type Attempt, idOfAttempt, type Job, openAttempt } from "../lifecycle/job.ts";
import { NoChannel } from "../sites/relay/channels.ts";
import type { ClientLine } from "./client-line.ts";
import { keptOutput } from "./kept-output.ts";

export interface AttachmentSetting {
  readonly context: Pick<BrokerContext, "book" | "channels" | "clock" | "results">;
  readonly line: ClientLine;
  readonly wish: JobConsole;
  summarise(job: Job): JobSummary;
  /** Has its site asked about it soon. */
  hurry(job: Job): void;
}

/** How a channel came to its end. */
type Parting = "broken" | "replaced" | { readonly exitCode: number | null };

const FIRST_PAUSE_MS = 20;
const BLOCKED_PAUSE_MS = 2000;
/** For the last output of a job that was cancelled. Its site may not answer for much longer. */
const CANCELLED_MS = 30_000;
/** By SIGKILL or SIGTERM. The batch system may know better, as when memory has run out. */
const DOUBTFUL_EXITS = [137, 143];

export class Attachment {
  private onChange = new Set<() => void>();
  private toldStatus = "";
  private lastWait: Timer | undefined;

  constructor(
    private job: Job,
    private readonly setting: AttachmentSetting,
  ) {}

  /** `first` is the number of the attempt to begin with. */
  async run(first: number): Promise<void> {
    const { context, line } = this.setting;
    const stopListening = context.book.listen((job) => job.id === this.job.id && this.update(job));
    line.signal.addEventListener("abort", () => this.wake());
    try {
      this.update(this.job);
      for (let number = first; !line.signal.aborted; number++) {
        await this.until(() => this.attempt(number) !== undefined || isOver(this.job.state));
        const attempt = this.attempt(number);
        if (attempt === undefined) this.end(this.recordedEnd());
        // Of a job over several sites, only the lead part has a console.
        else if (!attempt.part?.index) await this.follow(number);
      }
    } finally {
      stopListening();
      this.lastWait?.cancel();
    }
  }

  private attempt(number: number): Attempt | undefined {
    return this.job.attempts[number - 1];
  }

  private update(job: Job): void {
    const { context, line, wish, summarise } = this.setting;
    this.job = job;
    const { state, reason, site, guestOf } = summarise(job);
    const last = job.attempts.at(-1);
    const hosts = last?.part ? hostsOfSet(partsWith(job, last)) : (last?.hosts ?? null);
    const status = { state, reason, attempt: last?.number ?? null, site, hosts, guestOf };
    if (JSON.stringify(status) !== this.toldStatus) line.tell({ kind: "status", ...status, console: wish });
    this.toldStatus = JSON.stringify(status);
    if (state === "cancelled") this.lastWait ??= context.clock.after(CANCELLED_MS, () => this.giveUpOnSite());
    this.wake();
  }

  private giveUpOnSite(): void {
    if (openAttempt(this.job)) this.end(this.recordedEnd());
  }

  private async follow(number: number): Promise<void> {
    const { line, hurry } = this.setting;
    const hasEnded = (): boolean => this.attempt(number)?.endedAt !== null;
    const ended = new AbortController();
    const end = this.until(hasEnded).then(() => ended.abort());
    // Until the barrier is passed, the client is told what the job waits for.
    if (this.attempt(number)?.part) await this.until(() => hasEnded() || this.attempt(number)?.part?.hasGone === true);
    if (hasEnded()) await end;
    const parting = await this.stayLinked(number, ended.signal);
    if (parting === "replaced") return line.close();
    if (parting !== "broken") {
      hurry(this.job);
      if (this.isFinal(parting.exitCode)) return this.end({ state: "done", exitCode: parting.exitCode, reason: null });
    }
    await end;
    const attempt = this.attempt(number);
    if (!attempt || line.signal.aborted) return;
    if (parting === "broken") await this.giveKept(attempt);
    const { outcome, reason } = attempt.verdict ?? {};
    const isRetried = !isOver(this.job.state) || number < this.job.attempts.length;
    if (isRetried && (outcome === "shallow" || outcome === "deep")) {
      line.tell({ kind: "notice", text: `attempt ${number} at ${attempt.site} has failed: ${reason}` });
    }
  }

  /** Whether the runner's word is the job's end, so that the client need not wait for the site to be asked. */
  private isFinal(exitCode: number | null): boolean {
    if (exitCode === null || this.job.state === "cancelled") return false;
    return exitCode === 0 || (this.job.retries.deep === 0 && !DOUBTFUL_EXITS.includes(exitCode));
  }

  /** "broken" only once the attempt has ended, or the client has gone. */
  private async stayLinked(number: number, ended: AbortSignal): Promise<Parting> {
    const { context, line, hurry } = this.setting;
    const id = idOfAttempt(this.job, { number });
    const tellWait = (reason: string): void => line.tell({ kind: "unlinked", reason });
    while (!ended.aborted) {
      const site = this.attempt(number)?.site ?? "";
      const opened = await context.channels.open(site, this.job.owner, id, "console", ended, tellWait).catch(asError);
      if (opened instanceof Error) {
        const isOverThere = opened instanceof NoChannel && opened.kind === "over";
        if (!ended.aborted && !isOverThere) tellWait(opened.message);
        await this.pause(BLOCKED_PAUSE_MS, ended);
        continue;
      }
      const parting = await this.join(number, opened, ended);
      if (parting !== "broken") return parting;
      hurry(this.job);
      await this.pause(FIRST_PAUSE_MS, ended);
    }
    return "broken";
  }

  private join(number: number, channel: Duplex, ended: AbortSignal): Promise<Parting> {
    const { line } = this.setting;
    const splitter = new FrameSplitter();
    return new Promise((resolve) => {
      const part = (parting: Parting): void => {
        ended.removeEventListener("abort", giveUp);
        channel.removeListener("close", lose).removeListener("data", forward);
        line.unlink();
        // The client's last word says what it has read.
        channel.end().resume();
        resolve(parting);
      };
      const giveUp = (): void => part("broken");
      const lose = (): void => {
        // A runner that ends its channel has finished, and the rest of its output comes from the broker.
        if (!channel.readableEnded) line.tell({ kind: "unlinked", reason: "the link to the job's node broke" });
        part("broken");
      };
      const forward = (chunk: Buffer): void => {
        try {
          for (const frame of splitter.push(chunk)) {
            const parting = this.forward(frame, channel);
            if (parting) return void part(parting);
          }
        } catch {
          channel.destroy();
        }
      };
      channel.on("data", forward).on("close", lose);
      channel.on("end", () => channel.end());
      ended.addEventListener("abort", giveUp);
      line.link(number, channel);
      if (ended.aborted) giveUp();
      else if (channel.destroyed) lose();
    });
  }

  /** A runner is the job's own process, so it gets to say only what is a runner's to say. */
  private forward(frame: Buffer, channel: Duplex): Parting | undefined {
    const { line } = this.setting;
    const message = isMessage(frame) ? runnerMessage.parse(decodeMessage(frame)) : undefined;
    if (message?.kind === "finished") return message;
    if (!line.send(frame) && !channel.isPaused()) {
      channel.pause();
      void line.drained().then(() => channel.resume());
    }
    return message?.kind === "replaced" ? "replaced" : undefined;
  }

  private async giveKept(attempt: Attempt): Promise<void> {
    const { context, line } = this.setting;
    const file = context.results.read(this.job, attempt, "console");
    if (!file) {
      const text = "what no console had read is gone; `drover job logs` has what has reached the job's logs";
      if (attempt.claimed && !this.job.cleared) line.tell({ kind: "notice", text });
      return;
    }
    let hello: Hello | undefined;
    file.on("error", () => {});
    line.link(attempt.number, undefined, (answer) => {
      hello = answer;
      this.wake();
    });
    await this.until(() => hello !== undefined);
    if (!hello) return void file.destroy();
    for await (const frame of keptOutput(file, hello)) {
      if (line.signal.aborted) break;
      if (!line.send(frame)) await line.drained();
    }
  }

  private recordedEnd(): ConsoleEnd {
    const { state, exitCode, reason } = this.job;
    return { state: state === "done" || state === "cancelled" ? state : "aborted", exitCode, reason };
  }

  private end(end: ConsoleEnd): void {
    this.setting.line.tell({ kind: "end", ...end });
    this.setting.line.close();
  }

  /** Or until the client has gone. */
  private async until(isSo: () => boolean): Promise<void> {
    while (!isSo() && !this.setting.line.signal.aborted) {
      await new Promise<void>((resolve) => this.onChange.add(resolve));
    }
  }

  private wake(): void {
    const waiting = this.onChange;
    this.onChange = new Set();
    for (const resolve of waiting) resolve();
  }

  private pause(ms: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const done = (): void => {
        timer.cancel();
        signal.removeEventListener("abort", done);
        resolve();
      };
      const timer = this.setting.context.clock.after(ms, done);
      signal.addEventListener("abort", done);
    });
  }
}

function asError(error: unknown): Error {
  return error instanceof Error ? error : new Error(String(error));
}

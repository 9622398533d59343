// One run of the porter, from the broker's side.

import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as pause } from "node:timers/promises";
import { DroverError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { type RelayWire, SiteRefused, SiteUnreachable } from "./job-site.ts";
import { ByteReader } from "./porter/byte-reader.ts";
import {
  type Errand,
  MAX_LINE_BYTES,
  type PorterRequest,
  type PorterSettings,
  type Reply,
  reply,
} from "./porter/protocol.ts";
import { EXIT_GRACE_MS, type PorterStreams, streamsOfCommand } from "./porter-streams.ts";

/** Longer than the batch commands of one errand may take together. */
const SILENCE_MS = 90_000;
const MAX_BANNER_BYTES = 1 << 20;

export interface Call {
  readonly errand: Errand;
  /** The bytes that follow the request. */
  readonly contents?: () => AsyncIterable<Buffer>;
  readonly signal?: AbortSignal;
}

export interface Answer {
  readonly value: unknown;
  /** The bytes that follow the reply. Read it to its end or destroy it, unless the errand has none. */
  readonly body: Readable;
  readonly lend?: RelayWire["lend"];
}

export type Porter = (call: Call) => Promise<Answer>;

export interface PorterCommand {
  readonly argv: readonly string[];
  readonly settings: PorterSettings;
  /** What is sent in place of the request's line. */
  readonly wrap?: (requestLine: string) => string;
  /** It is given up when no byte has passed either way for so long. */
  readonly silenceMs?: number;
  /** The command has exited, which may be long after the reply. */
  readonly onEnd?: () => void;
}

/** The command has ended without a word from the porter, which perhaps never ran. */
export class NoPorter extends SiteUnreachable {
  constructor(
    message: string,
    readonly status: number | null,
    /** The last of its standard error. */
    readonly said: string,
  ) {
    super(message);
  }
}

/** `streams`: of a porter that runs already, in place of the command's. */
export async function callPorter(command: PorterCommand, call: Call, streams?: PorterStreams): Promise<Answer> {
  const { argv, onEnd, silenceMs = SILENCE_MS } = command;
  const marker = `drover-${randomBytes(12).toString("hex")}`;
  const request: PorterRequest = { marker, settings: command.settings, errand: call.errand };
  const line = `${JSON.stringify(request)}\n`;
  const run = new PorterRun(streams ?? streamsOfCommand(argv, onEnd), silenceMs, call.signal);
  try {
    run.send(command.wrap?.(line) ?? line, call.contents);
    const answer = await run.reply(marker);
    if (answer.kind === "refused") throw new SiteRefused(oneLine(answer.message, 1000), answer.fault);
    if (answer.kind === "failed") throw new SiteUnreachable(oneLine(answer.message, 1000));
    return { value: answer.value, body: run.body(answer.bytes) };
  } catch (error) {
    run.stop();
    throw error;
  }
}

class PorterRun {
  private readonly reader: ByteReader;
  private readonly name: string;
  private readonly silence: NodeJS.Timeout;
  /** Silence counts only while it is the porter that is waited for, not a slow reader of its answer. */
  private isAwaited = false;

  constructor(
    private readonly streams: PorterStreams,
    silenceMs: number,
    private readonly signal: AbortSignal | undefined,
  ) {
    const { name } = streams;
    this.name = name;
    // The reader gets the error, if it still reads.
    streams.output.on("error", () => {});
    this.reader = new ByteReader(this.chunks());
    this.silence = setTimeout(() => {
      if (this.isAwaited) this.stop(new SiteUnreachable(`${name} gave no answer within ${formatDuration(silenceMs)}`));
    }, silenceMs).unref();
    signal?.addEventListener("abort", this.abort);
  }

  send(request: string, contents: Call["contents"]): void {
    // The porter stops reading when it refuses, or has the files already. Its reply says so.
    pipeline(this.outgoing(request, contents), this.streams.input).catch(() => {});
  }

  async reply(marker: string): Promise<Reply> {
    for (let passed = 0; ; ) {
      const line = await this.reader.line(MAX_BANNER_BYTES);
      if (line === undefined) throw await this.endedEarly();
      if (line === marker) break;
      if (line.includes(marker) && line.endsWith("\r")) {
        throw new SiteUnreachable(`${this.name} gives the porter a terminal, which spoils files; for ssh, use -T`);
      }
      passed += line.length + 1;
      if (passed > MAX_BANNER_BYTES) throw new SiteUnreachable(`${this.name} prints more than 1 MiB before the porter`);
    }
    const line = await this.reader.line(MAX_LINE_BYTES);
    try {
      return reply.parse(JSON.parse(line ?? ""));
    } catch (cause) {
      throw new SiteUnreachable("the porter's answer is cut short or malformed", { cause });
    }
  }

  body(bytes: number | null): Readable {
    if (bytes === 0) {
      this.finish();
      return Readable.from([], { objectMode: false });
    }
    const body = Readable.from(bytes === null ? this.reader.toEnd() : this.reader.bytes(bytes), { objectMode: false });
    return body.once("close", () => (body.readableEnded ? this.finish() : this.stop()));
  }

  /** What the porter has begun is cut off as by a crash, which every errand allows for. */
  stop(cause?: Error): void {
    this.release();
    this.streams.output.destroy(cause);
    this.streams.terminate();
  }

  private readonly abort = (): void => this.stop(new SiteUnreachable(`${this.name} has not answered in time`));

  /** Leaves the command a moment to end by itself. */
  private finish(): void {
    this.release();
    const timer = setTimeout(() => this.stop(), EXIT_GRACE_MS).unref();
    void this.streams.closed.then(() => clearTimeout(timer));
    void this.reader.line(MAX_BANNER_BYTES).catch(() => {});
  }

  private release(): void {
    clearTimeout(this.silence);
    this.signal?.removeEventListener("abort", this.abort);
    this.streams.input.destroy();
  }

  private async *outgoing(request: string, contents: Call["contents"]): AsyncGenerator<string | Buffer> {
    yield request;
    const chunks = contents?.()[Symbol.asyncIterator]();
    try {
      for (;;) {
        const next = await chunks?.next().catch((cause: unknown) => {
          this.stop(new DroverError(`an input cannot be sent: ${messageOf(cause)}`, { cause }));
        });
        if (!next || next.done) return;
        yield next.value;
        this.silence.refresh();
      }
    } finally {
      await chunks?.return?.();
    }
  }

  private async *chunks(): AsyncGenerator<Buffer> {
    const source = this.streams.output[Symbol.asyncIterator]();
    for (;;) {
      this.isAwaited = true;
      this.silence.refresh();
      const next = await source.next();
      this.isAwaited = false;
      if (next.done) return;
      yield next.value;
    }
  }

  private async endedEarly(): Promise<NoPorter> {
    const status = await Promise.race([this.streams.closed, pause(2 * EXIT_GRACE_MS, null, { ref: false })]);
    const said = this.streams.complaint().trim();
    // Node ends a crash with its version, and ssh begins with the site's greeting.
    const cause = /^\w*Error.*/m.exec(said)?.[0] ?? said.split("\n").slice(-2).join(" ");
    const ending = status === null ? "ended" : `exited with status ${status}`;
    return new NoPorter(`${this.name} ${ending}: ${oneLine(cause, 300) || "the porter has not run"}`, status, said);
  }
}

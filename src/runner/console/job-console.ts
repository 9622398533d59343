// An interactive job's console, as its run sees it: where its streams lead, and what ends it.

import { closeSync, openSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { formatDuration, parseDuration } from "../../base/units.ts";
import type { AttemptOrder, LogStream } from "../../contracts/attempt.ts";
import { type ConsoleSignal, ENDED_BY_CONSOLE, type TerminalSize } from "../../contracts/console.ts";
import { CONSOLE_LIMITS } from "../../contracts/console-frames.ts";
import type { JobConsole as ConsoleWish } from "../../contracts/job-spec.ts";
import type { RunnerRelay } from "../../contracts/relay.ts";
import type { AttemptFolder } from "../attempt-folder.ts";
import type { JobProcesses } from "../job-processes.ts";
import { type ProgramEnd, runToEnd, type Stdio, type Workplace } from "../job-program.ts";
import type { JobStreams, StreamNames } from "../job-streams.ts";
import type { Recorder, RunEnd } from "../recorder.ts";
import { InputPipe } from "./input-pipe.ts";
import type { InputSink } from "./input-queue.ts";
import { Labeller } from "./labels.ts";
import { LauncherBrake } from "./launcher-brake.ts";
import { CTRL_C, LineEditor, withCarriageReturns } from "./line-editor.ts";
import { Pty } from "./pty.ts";
import { ConsoleService } from "./service.ts";

export interface ConsoleSetting {
  readonly folder: AttemptFolder;
  readonly order: AttemptOrder;
  readonly recorder: Recorder;
  readonly clock: Clock;
  readonly relay: RunnerRelay;
  readonly processes: JobProcesses;
  readonly streams: JobStreams;
  readonly stopping: AbortSignal;
  stop(reason: string): void;
  /** To the program that the runner has started. */
  pass(signal: ConsoleSignal): void;
  /** Of a job over several sites. */
  siteOf(rank: number): string | undefined;
}

const PATIENCE_VARIABLE = "DROVER_CONSOLE_PATIENCE";
const USUAL_PATIENCE_MS = 8 * 3_600_000;
/** After that the allocation is given back, and the broker has the rest. */
const LAST_READ_MS = 1500;
const INTERRUPTED_MS = 10_000;
const USUAL_SIZE = { rows: 24, columns: 80 };
/** For a job whose input is a file. */
const NOWHERE: InputSink = { write: async () => {}, end: async () => {} };

export class JobConsole {
  private readonly service: ConsoleService;
  private readonly brake: LauncherBrake;
  private readonly stopServing: () => void;
  private readonly labellers: Labeller[] = [];
  private readonly patienceMs: number;
  private absence: Timer | undefined;
  private size: TerminalSize;
  private pty: Pty | undefined;
  private input: InputPipe | undefined;
  private phase: "before" | "payload" | "after" | "finished" = "before";
  private interruption: { readonly signal: ConsoleSignal; readonly at: number } | undefined;
  private isHeld = false;
  private hasCutOutput = false;

  constructor(
    private readonly wish: ConsoleWish,
    private readonly setting: ConsoleSetting,
  ) {
    const { clock, relay, processes, streams, stopping } = setting;
    const sip = (): void => streams.drain();
    this.brake = new LauncherBrake(clock, () => processes.list(), sip);
    this.size = { rows: wish.rows ?? USUAL_SIZE.rows, columns: wish.columns ?? USUAL_SIZE.columns };
    this.service = new ConsoleService({
      clock,
      windowBytes: wish.terminal ? CONSOLE_LIMITS.terminalWindowBytes : CONSOLE_LIMITS.pipeWindowBytes,
      onHold: (isHeld) => this.hold(isHeld),
      onPresence: (isAttached) => this.notePresence(isAttached),
      onSignal: (signal) => this.signal(signal),
      onInput: (bytes) => {
        if (wish.terminal && this.phase !== "payload" && bytes.includes(CTRL_C)) this.signal("SIGINT");
      },
      onResize: ({ rows, columns }) => {
        if (rows !== this.size.rows || columns !== this.size.columns) this.pty?.resize({ rows, columns });
        this.size = { rows, columns };
      },
    });
    // What the setup, the prologue and the epilogue print is kept apart from the payload's data.
    streams.onOutput = (_, chunk) => this.show("stderr", this.forPipes(chunk));
    if (wish.terminal) describeTerminal(wish);
    this.patienceMs = this.readPatience();
    this.notePresence(false);
    this.stopServing = relay.serve("console", (channel) => this.service.accept(channel));
    stopping.addEventListener("abort", () => {
      this.hold(false);
      // A shell ignores SIGTERM.
      this.pty?.signal("SIGHUP");
    });
  }

  /** See RankConsole. */
  get inputPath(): string | undefined {
    return this.input?.path;
  }

  /** The payload's streams. */
  async open(names: StreamNames, cwd: string): Promise<Stdio> {
    const { folder, recorder, streams } = this.setting;
    const lack = this.wish.terminal && this.isSerial && names.stdin === null ? await this.openPty() : undefined;
    const { pty } = this;
    if (pty) {
      recorder.stage("console", "ok", "a terminal");
      const take = streams.sink("stdout", names.stdout ?? names.stderr, cwd, (_, chunk) => this.show("stdout", chunk));
      const slave = streams.adopt(pty.readInto(take));
      return [slave, slave, slave];
    }
    const isLabelled = !this.isSerial && this.wish.label !== "none";
    const [stdio, input] = await Promise.all([
      streams.open(names, cwd, {
        onOutput: (stream, chunk) => this.show(stream, this.forPipes(chunk)),
        filter: isLabelled ? (take) => this.label(take) : undefined,
      }),
      names.stdin === null ? InputPipe.open([tmpdir(), folder.path]) : undefined,
    ]);
    this.input = input;
    if (lack === undefined) recorder.stage("console", "ok", this.wish.terminal ? "a line at a time" : "pipes");
    else this.warn(`this node can give the job no terminal (${lack}), so it gets a line at a time`);
    return [input?.readEnd ?? stdio[0], stdio[1], stdio[2]];
  }

  /** A serial payload. */
  run(path: string, words: readonly string[], workplace: Workplace, stdio: Stdio): Promise<ProgramEnd> {
    const onStart = (): void => this.payloadStarts();
    if (this.pty) return this.pty.run(path, words, workplace, onStart);
    return runToEnd(path, words, workplace, stdio, { onStart });
  }

  payloadStarts(): void {
    this.phase = "payload";
    this.brake.hold(this.isHeld);
    const pipe = this.input ?? NOWHERE;
    const echo = (bytes: Buffer): void => {
      if (bytes.includes("\n")) for (const labeller of this.labellers) labeller.noteNewline();
      // Holding the job does not hold its input, so nothing else bounds this.
      if (!this.service.hasUnread(2 * CONSOLE_LIMITS.spoolBytes)) this.show("stdout", withCarriageReturns(bytes));
    };
    const lines = this.wish.terminal ? new LineEditor(pipe, echo, (signal) => this.signal(signal)) : pipe;
    this.service.input.feed(this.pty ?? lines);
  }

  /** Hydra exits with 0 when it has ended the ranks for a signal, which must not pass for success. */
  launcherStatus(status: number): number {
    const { interruption } = this;
    const wasInterrupted = interruption && this.setting.clock.monotonic() - interruption.at < INTERRUPTED_MS;
    return status === 0 && wasInterrupted ? 128 + constants.signals[interruption.signal] : status;
  }

  /** Once its streams have been drained. */
  payloadEnded(): void {
    this.phase = "after";
    this.brake.hold(false);
    for (const labeller of this.labellers) labeller.flush();
    this.pty?.close();
    this.input?.close();
    this.input = undefined;
  }

  /** Before the end is recorded, since the broker then collects: leaves what nobody has read in the folder. */
  async keepUnread(): Promise<void> {
    const { folder, recorder } = this.setting;
    await this.service.awaitReader(LAST_READ_MS);
    if (!recorder.hasStage("console")) recorder.stage("console", "skipped");
    try {
      const file = openSync(folder.log("console"), "w", 0o600);
      for (const frame of this.service.remainder()) writeFileSync(file, frame);
      closeSync(file);
    } catch (error) {
      if (this.service.hasUnread(1)) this.warn(`the console's unread output cannot be kept: ${messageOf(error)}`);
    }
  }

  finish(end: RunEnd): void {
    this.phase = "finished";
    this.absence?.cancel();
    this.stopServing();
    this.service.finish(end.kind === "exited" ? end.exitCode : null);
  }

  private get isSerial(): boolean {
    return this.setting.order.payload.launch === "once" && !this.setting.order.span;
  }

  /** Gives why there is none. */
  private async openPty(): Promise<string | undefined> {
    try {
      this.pty = await Pty.open(this.setting.clock);
      this.pty.resize(this.size);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  private label(take: (chunk: Buffer) => void): (chunk: Buffer) => void {
    const nameOf = (rank: number) => (this.wish.label === "rank" ? String(rank) : (this.setting.siteOf(rank) ?? "0"));
    const labeller = new Labeller(this.setting.clock, nameOf, take, () => this.isHeld);
    this.labellers.push(labeller);
    return (chunk) => {
      labeller.write(chunk);
      if (this.phase === "after") labeller.flush();
    };
  }

  private forPipes(chunk: Buffer): Buffer {
    return this.wish.terminal ? withCarriageReturns(chunk) : chunk;
  }

  private show(stream: LogStream, chunk: Buffer): void {
    if (this.hasCutOutput) return;
    // A job that is being ended is not held, or it could not end in order.
    this.hasCutOutput = this.setting.stopping.aborted && this.service.hasUnread(2 * CONSOLE_LIMITS.spoolBytes);
    if (this.hasCutOutput) this.service.notice("what the job wrote while it was being ended is only in its log");
    else this.service.write(this.wish.terminal ? "stdout" : stream, chunk);
  }

  private hold(isHeld: boolean): void {
    this.isHeld = isHeld && !this.setting.stopping.aborted;
    this.setting.streams.hold(this.isHeld);
    this.brake.hold(this.isHeld && this.phase === "payload");
  }

  private signal(signal: ConsoleSignal): void {
    const { clock, processes, stop, pass } = this.setting;
    const isNudge = signal === "SIGUSR1" || signal === "SIGUSR2";
    if (this.phase !== "payload") {
      if (!isNudge) stop(`${ENDED_BY_CONSOLE} sent ${signal} ${this.phase} the program ran`);
      return;
    }
    if (!isNudge) this.interruption = { signal, at: clock.monotonic() };
    if (this.pty) this.pty.signal(signal);
    // A launcher passes it on to the ranks.
    else if (isNudge || !this.isSerial) pass(signal);
    else processes.signalAll(signal);
  }

  private notePresence(isAttached: boolean): void {
    this.absence?.cancel();
    if (isAttached || this.phase === "finished") return;
    this.absence = this.setting.clock.after(this.patienceMs, () => {
      const trouble = this.setting.relay.trouble();
      const why = trouble === undefined ? "" : `: ${trouble}`;
      this.setting.stop(`${ENDED_BY_CONSOLE} was not attached for ${formatDuration(this.patienceMs)}${why}`);
    });
  }

  private readPatience(): number {
    const typed = new Map(this.setting.order.payload.environment).get(PATIENCE_VARIABLE);
    const ms = typed === undefined ? USUAL_PATIENCE_MS : parseDuration(typed);
    if (!ms) this.warn(`${PATIENCE_VARIABLE} is ignored: expected a duration, such as 30m or 2d`);
    return ms || USUAL_PATIENCE_MS;
  }

  private warn(text: string): void {
    this.setting.recorder.stage("console", "warning", text);
    this.setting.recorder.warn(text);
    this.service.notice(text.slice(0, 2000));
  }
}

/** The batch job has inherited what described the terminal at which the broker was started. */
function describeTerminal({ term = "xterm" }: ConsoleWish): void {
  process.env.TERM = term;
  delete process.env.COLUMNS;
  delete process.env.LINES;
}

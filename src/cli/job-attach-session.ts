// One command's time at a job's console: it joins the streams, takes the signals, and gives the exit status.

import { codeOf, messageOf } from "../base/errors.ts";
import { cancelJob } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { AttachedConsole, type ConsoleOutcome } from "../client/console.ts";
import { dialBroker } from "../client/console-socket.ts";
import type { ConsoleSignal } from "../contracts/console.ts";
import { Keyboard, keyName } from "./job-attach-keyboard.ts";
import { ConsoleNews } from "./job-attach-news.ts";
import { Screen } from "./job-attach-screen.ts";
import { type HeldSignals, statusFor } from "./job-attach-signals.ts";
import type { JsonOption } from "./output.ts";
import { outliveTerminal, terminalSize } from "./terminal.ts";

export interface AttachmentFlags extends JsonOption {
  readonly detachKey: number | false;
  readonly quiet?: boolean;
  readonly stdin?: boolean;
}

/** The job ends with the command that has started it. A visitor that is stopped only leaves. */
type Role = "starter" | "visitor";

const SECOND_INTERRUPT_MS = 1000;
/** For the last words of a job that is being cancelled. */
const CANCEL_MS = 5000;

export class Attachment {
  private readonly screen: Screen;
  private readonly keyboard: Keyboard;
  private readonly news: ConsoleNews;
  private readonly console: AttachedConsole;
  private jobHasTerminal = false;
  private interruptedAt = Number.NEGATIVE_INFINITY;
  /** The exit status, once this side has chosen to stop. */
  private ownStatus: number | undefined;
  private cancelling: { readonly deadline: NodeJS.Timeout; isAccepted: boolean } | undefined;

  constructor(
    private readonly session: BrokerSession,
    private readonly id: string,
    private readonly flags: AttachmentFlags,
    private readonly role: Role,
  ) {
    this.screen = new Screen(flags.json === true, (error, isTerminal) => this.onBrokenOutput(error, isTerminal));
    this.news = new ConsoleNews(
      id,
      (text) => this.mention(text),
      () => this.hint(),
    );
    this.keyboard = new Keyboard(flags.detachKey, {
      onInput: (bytes) => this.console.write(bytes),
      onEnd: () => this.console.endInput(),
      onDetachKey: () => this.leave(0),
      onHangUp: () => this.leave(statusFor("SIGHUP")),
    });
    this.console = new AttachedConsole({
      dial: dialBroker(session, id),
      size: flags.stdin === false ? undefined : terminalSize(),
      // A person wants to see the prompt again. A file wants each byte once.
      recall: role === "visitor" && this.screen.isTerminal,
      onOutput: (bytes, stream) => {
        this.news.noteOutput();
        return this.screen.show(bytes, stream);
      },
      onStatus: (status) => {
        this.jobHasTerminal = status.console.terminal;
        this.news.noteStatus(status);
      },
      onLink: (cause) => {
        // Until now Ctrl-C was this command's, since there was no job to take it.
        if (cause === null) this.listen();
        this.news.noteLink(cause);
      },
      onNotice: (text) => void this.screen.say(text),
    });
  }

  /** Sets the exit status. True if the job has ended by itself. */
  async run(signals: HeldSignals): Promise<boolean> {
    process.on("exit", this.restore).on("SIGWINCH", this.resize);
    outliveTerminal();
    signals.handleWith((signal) => this.onSignal(signal));
    const outcome = await this.console.outcome.finally(() => {
      clearTimeout(this.cancelling?.deadline);
      this.restore();
      process.off("exit", this.restore).off("SIGWINCH", this.resize);
      signals.release();
    });
    const words = this.lastWords(outcome);
    if (words !== undefined) void this.screen.say(words);
    process.exitCode =
      this.ownStatus ?? (outcome.kind === "end" && outcome.state === "done" ? outcome.exitCode : 1) ?? 1;
    // A reader that takes no more must not keep a command that was told to stop.
    if (this.ownStatus) setTimeout(() => process.exit(), SECOND_INTERRUPT_MS).unref();
    return outcome.kind === "end" && this.ownStatus === undefined;
  }

  private listen(): void {
    if (this.flags.stdin === false) return;
    this.screen.isRaw = this.jobHasTerminal && this.keyboard.isTerminal;
    this.keyboard.start(this.screen.isRaw);
  }

  private hint(): string | undefined {
    const { detachKey, stdin } = this.flags;
    if (detachKey === false || stdin === false || !this.keyboard.isTerminal) return undefined;
    return `${keyName(detachKey)}${this.jobHasTerminal ? "" : " and Enter"} detaches`;
  }

  private readonly resize = (): void => {
    // After Node's own handler, which reads the new size.
    setImmediate(() => {
      const size = terminalSize();
      if (size && this.flags.stdin !== false) this.console.resize(size);
    });
  };

  private readonly restore = (): void => {
    this.news.stop();
    this.screen.restore();
    this.keyboard.stop();
    this.screen.isRaw = false;
  };

  private onSignal(signal: ConsoleSignal): void {
    const status = statusFor(signal);
    if (this.ownStatus !== undefined) process.exit(this.ownStatus);
    // A terminal that is closed, or a login that breaks, is what attaching again is for.
    if (signal === "SIGHUP" || this.flags.stdin === false) this.leave(status);
    else if (signal === "SIGTERM") this.stop(status);
    else if (signal === "SIGINT") this.interrupt();
    else if (!this.console.signal(signal) && signal === "SIGQUIT") this.stop(status);
  }

  private interrupt(): void {
    const isSecond = performance.now() - this.interruptedAt < SECOND_INTERRUPT_MS;
    this.interruptedAt = performance.now();
    if (isSecond || !this.console.signal("SIGINT")) this.stop(statusFor("SIGINT"));
  }

  private onBrokenOutput(error: Error, isTerminal: boolean): void {
    if (isTerminal) this.leave(statusFor("SIGHUP"));
    else if (codeOf(error) === "EPIPE") this.stop(statusFor("SIGPIPE"));
    else {
      void this.screen.say(`the job's output cannot be written: ${messageOf(error)}`);
      this.stop(1);
    }
  }

  private stop(status: number): void {
    if (this.role === "visitor") this.leave(status);
    else if (this.ownStatus === undefined) void this.cancel(status);
  }

  private leave(status: number): void {
    this.ownStatus ??= status;
    this.console.detach();
  }

  private async cancel(status: number): Promise<void> {
    this.ownStatus = status;
    this.news.stop();
    this.cancelling = { deadline: setTimeout(() => this.console.detach(), CANCEL_MS), isAccepted: false };
    try {
      await this.session.call((broker) => cancelJob(broker, this.id));
      this.cancelling.isAccepted = true;
      // Nobody reads its last words.
      if (status === statusFor("SIGPIPE")) this.console.detach();
    } catch {
      this.console.detach();
    }
  }

  private mention(text: string): void {
    if (!this.flags.quiet && this.ownStatus === undefined) void this.screen.say(text);
  }

  private lastWords(outcome: ConsoleOutcome): string | undefined {
    const { id, cancelling } = this;
    if (cancelling && !cancelling.isAccepted && outcome.kind !== "end") {
      return `the broker was not reached, so ${id} may go on; \`drover job cancel ${id}\` ends it`;
    }
    if (cancelling)
      return this.flags.quiet || this.ownStatus === statusFor("SIGPIPE") ? undefined : `${id} is cancelled`;
    if (outcome.kind === "replaced") return `${id} goes on in another console`;
    if (outcome.kind === "detached") {
      return `${id} goes on; \`drover job attach ${id}\` returns to it, and \`drover job cancel ${id}\` ends it`;
    }
    if (outcome.state === "done") return undefined;
    return `${id} was ${outcome.state}${outcome.reason === null ? "" : `: ${outcome.reason}`}`;
  }
}

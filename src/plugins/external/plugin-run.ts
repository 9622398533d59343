// One life of a plugin: its calls, one at a time and each with a deadline, until it is stopped or breaks down.

import { type Timer, withDeadline } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration, formatSize } from "../../base/units.ts";
import type { Envelope } from "../../contracts/envelope.ts";
import type { ToPlugin } from "../../contracts/plugin-protocol.ts";
import { type Dialect, type Hearer, Misconduct } from "./dialect.ts";
import { LastWords } from "./last-words.ts";
import { EXIT_GRACE_MS } from "./limits.ts";
import { PluginProcess, type ProcessOptions } from "./plugin-process.ts";

type WithoutId<Line> = Line extends { id: number } ? Omit<Line, "id"> : never;
export type Request = WithoutId<ToPlugin>;

/** The plugin answered, and said that it could not. */
export class CallFailed extends DroverError {}

export interface RunListener extends Pick<Hearer, "publish" | "remark"> {
  /** Once, unless it was stopped. The cause reads on from the plugin's name. */
  broke(cause: string): void;
}

interface Call {
  readonly id: number;
  readonly request: Request;
  readonly deadlineMs: number;
  resolve(result: string | undefined): void;
  reject(error: Error): void;
}

// Starting an interpreter takes a whole core for a moment.
const SHORTEST_CPU_WINDOW_MS = 20_000;

export class PluginRun {
  private readonly process: PluginProcess;
  private readonly dialect: Dialect;
  private readonly lastWords = new LastWords();
  /** The first has been sent. */
  private readonly calls: Call[] = [];
  private lastId = 0;
  private deadline: Timer | undefined;
  private ending: string | undefined;
  private inspected: { readonly at: number; readonly cpuMs: number };
  private performed = false;

  constructor(
    makeDialect: (hearer: Hearer) => Dialect,
    private readonly options: ProcessOptions,
    private readonly listener: RunListener,
  ) {
    this.inspected = { at: options.clock.monotonic(), cpuMs: 0 };
    this.dialect = makeDialect({
      publish: (type, payload) => listener.publish(type, payload),
      done: (id, result) => this.answered(id).resolve(result && oneLine(result, 1000)),
      failed: (id, error) => this.answered(id).reject(new CallFailed(oneLine(error, 800))),
      remark: (text) => {
        this.lastWords.add(text);
        listener.remark(text);
      },
    });
    this.process = new PluginProcess(this.dialect.argv, options, {
      line: (text) => this.hear(() => this.dialect.line(text)),
      errorLine: (text) => this.hear(() => this.dialect.errorLine(text)),
      broke: (cause) => this.broke(cause),
    });
  }

  get gone(): Promise<void> {
    return this.process.gone;
  }

  isAsked(op?: Request["op"]): boolean {
    return this.calls.some(({ request }) => op === undefined || request.op === op);
  }

  cpuMs(): number {
    return this.process.family.cpuSoFar();
  }

  call(request: Request, deadlineMs: number): Promise<string | undefined> {
    if (this.ending !== undefined) return Promise.reject(new DroverError(`the plugin ${this.ending}`));
    return new Promise((resolve, reject) => {
      if (this.calls.push({ id: ++this.lastId, request, deadlineMs, resolve, reject }) === 1) this.sendNext();
    });
  }

  tell({ type, time, sender, payload }: Envelope): void {
    this.process.write(this.dialect.encode({ op: "message", type, time: time / 1000, sender, payload }));
  }

  /** Ends it if it and its children use more than they may. */
  inspect(): void {
    const { clock, limits } = this.options;
    const { processes, memoryBytes, cpuMs } = this.process.family.usage();
    const elapsedMs = clock.monotonic() - this.inspected.at;
    const share = (cpuMs - this.inspected.cpuMs) / elapsedMs;
    if (processes > limits.processes) {
      this.abort(`has ${processes} processes running: the limit is ${limits.processes}`);
    } else if (memoryBytes > limits.memoryBytes) {
      this.abort(`uses ${formatSize(memoryBytes)} of memory: the limit is ${formatSize(limits.memoryBytes)}`);
    } else if (elapsedMs >= SHORTEST_CPU_WINDOW_MS) {
      // A repair may work hard: the node is drained, and the step has its deadline.
      if (share > limits.cpuShare && !this.performed) {
        const used = `${percent(share)} of a core for ${formatDuration(elapsedMs)}`;
        this.abort(`used ${used}: the limit is ${percent(limits.cpuShare)}`);
      }
      this.inspected = { at: clock.monotonic(), cpuMs };
      this.performed = this.isAsked("perform");
    }
  }

  signal(signal: NodeJS.Signals): void {
    this.process.signal(signal);
  }

  abort(cause: string): void {
    this.process.abort(cause);
  }

  /** Asks it to exit, and kills it if it does not. */
  async stop(): Promise<void> {
    const clock = this.options.realClock ?? this.options.clock;
    this.end("was stopped");
    this.cpuMs();
    this.process.endInput();
    await withDeadline(clock, EXIT_GRACE_MS, this.gone).catch(() => {
      this.process.kill();
      return withDeadline(clock, EXIT_GRACE_MS, this.gone).catch(() => {});
    });
  }

  private sendNext(): void {
    const [call] = this.calls;
    if (!call) return;
    const { id, request, deadlineMs } = call;
    if (request.op === "perform") this.performed = true;
    this.deadline = (this.options.realClock ?? this.options.clock).after(deadlineMs, () =>
      // After the next poll: if it is Drover that was held up, the answer is waiting in the pipe.
      setImmediate(() => {
        if (this.calls[0] === call)
          this.abort(`gave no answer to "${request.op}" within ${formatDuration(deadlineMs)}`);
      }),
    );
    this.process.write(this.dialect.encode({ ...request, id }));
  }

  private answered(id: number): Call {
    const [call] = this.calls;
    if (call?.id !== id) throw new Misconduct(`answered the call ${id}, which is not waiting for an answer`);
    this.deadline?.cancel();
    // Once it has crashed, its time can no longer be read.
    this.cpuMs();
    this.calls.shift();
    this.sendNext();
    return call;
  }

  private hear(take: () => void): void {
    if (this.ending !== undefined) return;
    try {
      take();
    } catch (error) {
      this.abort(error instanceof Misconduct ? error.message : `said what could not be taken: ${messageOf(error)}`);
    }
  }

  private broke(cause: string): void {
    if (this.ending !== undefined) return;
    const gist = /^(exited|was ended)/.test(cause) ? this.lastWords.gist() : undefined;
    const explained = gist ? `${cause}: ${gist}` : cause;
    this.end(explained);
    this.listener.broke(explained);
  }

  private end(cause: string): void {
    this.ending ??= cause;
    this.deadline?.cancel();
    for (const call of this.calls.splice(0)) call.reject(new DroverError(`the plugin ${cause}`));
  }
}

function percent(share: number): string {
  return `${Number((100 * share).toPrecision(3))}%`;
}

// A plugin that is a process of its own, offered to a coordinator like a built-in one. It is started when it is added
// there, restarted when it breaks down, and stopped when it is removed.

import { lchownSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { type Clock, onBoundaries, type Timer } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { type Envelope, HEAD, isWithin, subtype } from "../../contracts/envelope.ts";
import { EVENT } from "../../contracts/events.ts";
import type {
  EffectorCall,
  ParameterValues,
  PluginAddress,
  PluginDescription,
} from "../../contracts/plugin-protocol.ts";
import { CHECK_RESULT, type Launch, type Tuning, type VerdictSource } from "../../contracts/plugins.ts";
import type { Plugin, PluginContext } from "../plugin.ts";
import type { Dialect, Hearer } from "./dialect.ts";
import { argvOf, type Placement } from "./launch.ts";
import {
  Allowance,
  DEFAULT_DEADLINE_MS,
  HEAD_LIMITS,
  inspectionPace,
  type Limits,
  NODE_LIMITS,
  START_DEADLINE_MS,
} from "./limits.ts";
import { lineDialect } from "./line-dialect.ts";
import { fillIn, nagiosDialect } from "./nagios-dialect.ts";
import { permittedType } from "./permitted-types.ts";
import { CallFailed, PluginRun } from "./plugin-run.ts";
import { type Publication, Publications } from "./publications.ts";
import { type RunningStatus, Standing } from "./standing.ts";

export type { Account } from "./launch.ts";

export interface ExternalPluginOptions extends Placement {
  /** `address.plugin` is its name. */
  readonly address: PluginAddress;
  readonly launch: Launch;
  readonly description: PluginDescription;
  readonly config: ParameterValues;
  readonly tuning?: Tuning | undefined;
  /** Made if need be, and given to the account, which must be able to reach it. */
  readonly stateDir: string;
  readonly clock: Clock;
  /** Measures deadlines where `clock` is simulated. */
  readonly realClock?: Clock;
  readonly log: Log;
  /** The length of a round. */
  readonly intervalMs: () => number;
  readonly limits?: Partial<Limits>;
  /** `status` or `fault` has changed. */
  readonly onChange?: () => void;
  /** Gets each line of its standard error, in place of the log. */
  readonly onStderr?: (line: string) => void;
}

const PLUGIN_EVENT = subtype(EVENT, "plugin");
const LOGGED_LINES = { burst: 50, perSecond: 0.1 };
const VALID_FOR_CALLS = 3;

export class ExternalPlugin implements VerdictSource {
  readonly name: string;
  readonly produces: readonly string[];
  /** For `Coordinator.add`, once. */
  readonly plugin: Plugin;
  private readonly limits: Limits;
  private readonly standing: Standing;
  private readonly loggedLines: Allowance;
  private config: ParameterValues;
  private tuning: Tuning;
  private context: PluginContext | undefined;
  private run: PluginRun | undefined;
  private lastRun: PluginRun | undefined;
  private earlierCpuMs = 0;
  private launched: Promise<void> = Promise.resolve();
  private nextStart: Timer | undefined;
  private inspections: Timer | undefined;
  private closing: Promise<void> | undefined;
  private answeredLately = false;
  private performing = false;
  /** Verdicts given before it counts as running. An event-driven plugin would not repeat them. */
  private readonly heldVerdicts = new Map<string, Publication>();

  constructor(private readonly options: ExternalPluginOptions) {
    const { address, clock, description } = options;
    this.name = address.plugin;
    this.produces = description.produces;
    this.config = options.config;
    this.tuning = options.tuning ?? {};
    this.limits = { ...(address.node === HEAD ? HEAD_LIMITS : NODE_LIMITS), ...options.limits };
    this.loggedLines = new Allowance(clock, LOGGED_LINES);
    this.standing = new Standing(this.name, clock, {
      changed: () => this.changed(),
      event: (type, occurrence) => {
        options.log[type === "recovered" ? "info" : "warn"](occurrence.message);
        this.context?.publish(subtype(PLUGIN_EVENT, type), occurrence);
      },
    });
    this.plugin = this.asPlugin();
  }

  get status(): RunningStatus {
    return this.standing.status;
  }

  get fault(): string | undefined {
    return this.standing.fault;
  }

  get validMs(): number | undefined {
    if (this.work === "ping") return undefined;
    const paceMs = Math.max(this.everyMs ?? 0, this.options.intervalMs());
    return VALID_FOR_CALLS * paceMs + this.deadlineMs;
  }

  /** Of all its processes, since it was first started. */
  cpuMs(): number {
    return this.earlierCpuMs + (this.lastRun?.cpuMs() ?? 0);
  }

  /** Resolves once it has dealt with `init` and every message so far. Rejects with the reason if it is not running. */
  async settled(): Promise<void> {
    await this.launched;
    await this.running().call({ op: "ping" }, this.deadlineMs);
  }

  /** Samples or concludes now, or pings one that does neither. Rejects if that fails. */
  async refresh(): Promise<void> {
    if (!this.run) await this.launched;
    const run = this.running();
    try {
      await run.call({ op: this.work }, this.deadlineMs);
    } catch (error) {
      if (error instanceof CallFailed && run === this.run) {
        this.heldVerdicts.clear();
        this.standing.failed(error.message);
      }
      throw error;
    }
    this.answeredLately = true;
    if (run === this.run) this.standing.worked();
  }

  /** Applies settings live. New parameters give a disabled plugin a fresh start. Never rejects; see `status`. */
  async configure(config: ParameterValues, tuning: Tuning = this.tuning): Promise<void> {
    this.tuning = tuning;
    if (isDeepStrictEqual(config, this.config)) return;
    this.config = config;
    if (!this.context || this.closing) return;
    const { run } = this;
    // A Nagios plugin has its parameters in its words.
    if (run && this.options.launch.kind !== "nagios") {
      await run.call({ op: "configure", config }, this.deadlineMs).catch((error: unknown) => {
        run.abort(`refused its new configuration: ${messageOf(error)}`);
      });
      return;
    }
    this.nextStart?.cancel();
    this.run = undefined;
    this.heldVerdicts.clear();
    this.standing.startAfresh();
    void run?.stop();
    this.restart();
    await this.launched;
  }

  /** To its own process, not to its children. Throws if it is not running. */
  signal(signal: NodeJS.Signals): void {
    this.running().signal(signal);
  }

  /** Resolves once it and its children are gone. Removing it from the coordinator calls this too. */
  close(): Promise<void> {
    this.nextStart?.cancel();
    this.inspections?.cancel();
    this.run = undefined;
    this.standing.closed();
    this.closing ??= this.lastRun?.stop() ?? Promise.resolve();
    return this.closing;
  }

  /** The call that shows that it works. */
  private get work(): "sample" | "conclude" | "ping" {
    const { kind, periodic } = this.options.description;
    if (!periodic || kind === "effector") return "ping";
    return kind === "sensor" ? "sample" : "conclude";
  }

  private get everyMs(): number | undefined {
    const { every } = this.options.description;
    return this.tuning.everyMs ?? (every && every * 1000);
  }

  private get deadlineMs(): number {
    const { deadline } = this.options.description;
    return this.tuning.deadlineMs ?? (deadline ? deadline * 1000 : DEFAULT_DEADLINE_MS);
  }

  private asPlugin(): Plugin {
    const { kind, consumes, urgent, every } = this.options.description;
    const common = {
      name: this.name,
      produces: [...this.produces.flatMap((type) => permittedType(type) ?? []), PLUGIN_EVENT],
      consumes,
      consume: (envelope: Envelope) => this.consume(envelope),
      start: (context: PluginContext) => this.start(context),
      close: () => void this.close(),
      cpuMs: () => this.cpuMs(),
      fault: () => this.fault,
    };
    if (kind === "effector") {
      const parameters = z.object({
        check: z.string(),
        message: z.string(),
        options: z.string().nullable(),
        deadline: z.number().positive(),
      });
      return {
        ...common,
        kind,
        urgent,
        stepOnly: true,
        parameters,
        perform: (call: EffectorCall) => this.performAlone(call),
      };
    }
    // Deadlines are kept and failures told of here, so the coordinator is left nothing to report a second time.
    const pace = { everyMs: every && every * 1000, deadlineMs: Infinity };
    const eachRound = this.work === "ping" ? undefined : () => this.refresh().catch(() => {});
    return kind === "sensor"
      ? { ...common, ...pace, kind, sample: eachRound }
      : { ...common, ...pace, kind, conclude: eachRound };
  }

  private start(context: PluginContext): void {
    this.context = context;
    this.scheduleInspections();
    this.launch();
  }

  private scheduleInspections(): void {
    const { clock, intervalMs } = this.options;
    const everyMs = inspectionPace(intervalMs());
    this.inspections?.cancel();
    this.inspections = onBoundaries(clock, everyMs, () => {
      if (inspectionPace(intervalMs()) !== everyMs) this.scheduleInspections();
      this.inspect();
    });
  }

  /** Not before the last one is gone: a process that is stuck in the kernel must not get company. */
  private restart(): void {
    const launched = Promise.resolve(this.lastRun?.gone).then(() => {
      if (this.launched === launched && !this.closing) this.launch();
    });
    this.launched = launched;
  }

  private launch(): void {
    const { address, stateDir, clock } = this.options;
    const isFirst = this.lastRun === undefined;
    const publications = new Publications(this.produces, address.node === HEAD, clock, this.limits);
    let run: PluginRun;
    try {
      this.makeStateDir();
      run = new PluginRun(
        (hearer) => this.dialect(hearer),
        { ...this.options, limits: this.limits },
        {
          publish: (type, payload) => this.publish(publications.admit(type, payload)),
          remark: (text) => this.remark(text),
          broke: (cause) => this.brokeDown(cause),
        },
      );
    } catch (error) {
      this.brokeDown(`could not be started: ${messageOf(error)}`);
      return;
    }
    this.earlierCpuMs = this.cpuMs();
    this.run = run;
    this.lastRun = run;
    run.call({ op: "init", address, config: this.config, stateDir }, START_DEADLINE_MS).then(
      () => {
        if (run !== this.run) return;
        this.standing.initialised();
        // After a restart its checks are unknown, and its turn may be an hour away.
        if (this.work === "ping" || (!isFirst && !run.isAsked(this.work))) this.refresh().catch(() => {});
      },
      (error: unknown) => run.abort(`failed to start: ${messageOf(error)}`),
    );
  }

  private makeStateDir(): void {
    const { stateDir, account } = this.options;
    mkdirSync(dirname(stateDir), { recursive: true, mode: 0o755 });
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    if (account) lchownSync(stateDir, account.uid, account.gid);
  }

  private dialect(hearer: Hearer): Dialect {
    const { launch, description } = this.options;
    const [program = "", ...words] = argvOf(launch, this.options);
    if (launch.kind === "nagios") return nagiosDialect([program, ...fillIn(words, this.config)], this.name, hearer);
    return lineDialect([program, ...words], description.kind, hearer);
  }

  private brokeDown(cause: string): void {
    this.run = undefined;
    this.heldVerdicts.clear();
    const waitMs = this.standing.brokeDown(cause);
    if (waitMs !== undefined && !this.closing) this.nextStart = this.options.clock.after(waitMs, () => this.restart());
  }

  private running(): PluginRun {
    if (this.run) return this.run;
    throw new DroverError(`the plugin ${this.name} ${this.fault}`);
  }

  private inspect(): void {
    const { run, answeredLately } = this;
    this.answeredLately = false;
    run?.inspect();
    if (!this.run || this.run.isAsked()) return;
    if (this.work === "ping") this.refresh().catch(() => {});
    // A ping shows that a periodic plugin lives, but not that it works.
    else if (!answeredLately) this.settled().catch(() => {});
  }

  private async performAlone(request: EffectorCall): Promise<string | undefined> {
    if (this.performing) throw new DroverError(`the plugin ${this.name} is still busy with an earlier step`);
    this.performing = true;
    return await this.perform(request).finally(() => (this.performing = false));
  }

  private async perform(request: EffectorCall): Promise<string | undefined> {
    const run = this.running();
    const { clock } = this.options;
    const dueAt = clock.monotonic() + request.deadline * 1000;
    // Left to wait its turn, it could begin after its step was given up.
    if (run.isAsked()) await run.call({ op: "ping" }, this.deadlineMs);
    const leftMs = dueAt - clock.monotonic();
    if (leftMs <= 0) throw new DroverError(`the plugin ${this.name} was not ready within the step's deadline`);
    try {
      return await run.call({ op: "perform", request }, leftMs);
    } catch (error) {
      if (error instanceof CallFailed) this.standing.stepFailed(error.message);
      throw error;
    }
  }

  private consume(envelope: Envelope): void {
    if (!envelope.replayed) this.run?.tell(envelope);
  }

  private publish(publication: Publication): void {
    const { type, payload } = publication;
    if (this.fault !== undefined && isWithin(type.name, CHECK_RESULT.name)) {
      this.heldVerdicts.set(`${type.name} ${payload.node}`, publication);
      return;
    }
    this.context?.publish(type, payload);
  }

  private changed(): void {
    this.options.onChange?.();
    if (this.fault !== undefined) return;
    const held = [...this.heldVerdicts.values()];
    this.heldVerdicts.clear();
    for (const publication of held) this.publish(publication);
  }

  private remark(text: string): void {
    const { onStderr, log } = this.options;
    if (onStderr) onStderr(text);
    else if (text.trim() !== "" && this.loggedLines.take()) log.info(`plugin ${this.name}: ${text}`);
  }
}

// Polls the BMCs, a bounded number at a time and none twice at once. It outlasts a reload, so that this holds across one.

import type { Clock } from "../../../base/clock.ts";
import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { subtype } from "../../../contracts/envelope.ts";
import { EVENT } from "../../../contracts/events.ts";
import { FINDINGS } from "../../../contracts/findings.ts";
import type { CheckResult } from "../../../contracts/health.ts";
import { METRIC } from "../../../contracts/readings.ts";
import type { PluginContext, Sensor } from "../../../plugins/plugin.ts";
import { gaugeSeries } from "../../ipmi/gauge.ts";
import type { BmcClient, BmcState, BmcTarget } from "./bmc-client.ts";
import { BmcFindings } from "./bmc-findings.ts";
import type { LogMemory } from "./log-memory.ts";

const BMC_METRIC = subtype(METRIC, "bmc");
const POWER_EVENT = subtype(EVENT, "bmc.power");
// A dead BMC holds a place for long, and wrong passwords in quick succession lock an account.
const LONGEST_BACKOFF = 8;
const EARLY_MS = 50;
const GRACE_MS = 600_000;

export interface WatchOptions {
  readonly clock: Clock;
  readonly logs: Pick<LogMemory, "take">;
  readonly connect: (target: BmcTarget) => BmcClient;
}

interface Watched {
  readonly target: BmcTarget;
  readonly client: BmcClient;
  readonly findings: BmcFindings;
  dueAt: number;
  failures: number;
  poweredOn?: boolean;
  logVersion?: string;
}

export class BmcWatch {
  private watched = new Map<string, Watched>();
  private readonly waiting = new Set<Watched>();
  private readonly busy = new Set<string>();
  private context: PluginContext | undefined;
  private concurrency = 0;

  constructor(private readonly options: WatchOptions) {}

  /** Replaces the sensor that was made before. A BMC whose settings are unchanged keeps its state. */
  sensor(targets: readonly BmcTarget[], concurrency: number, intervalMs: number): Sensor {
    return {
      kind: "sensor",
      name: "bmc",
      produces: [BMC_METRIC, POWER_EVENT, FINDINGS],
      start: (context) => {
        this.context = context;
        this.concurrency = concurrency;
        this.watched = new Map(targets.map((target) => [target.node, this.watch(target)]));
      },
      sample: () => {
        const now = this.options.clock.monotonic();
        for (const bmc of this.watched.values()) {
          if (bmc.dueAt <= now && !this.busy.has(bmc.target.node)) this.waiting.add(bmc);
        }
        this.startWaiting(intervalMs);
      },
      close: () => {
        this.context = undefined;
        this.waiting.clear();
      },
    };
  }

  private watch(target: BmcTarget): Watched {
    const earlier = this.watched.get(target.node);
    if (earlier !== undefined && JSON.stringify(earlier.target) === JSON.stringify(target)) {
      earlier.dueAt = 0;
      return earlier;
    }
    return { target, client: this.options.connect(target), findings: new BmcFindings(target), dueAt: 0, failures: 0 };
  }

  private startWaiting(intervalMs: number): void {
    for (const bmc of this.waiting) {
      if (this.busy.size >= this.concurrency) return;
      this.waiting.delete(bmc);
      this.busy.add(bmc.target.node);
      void this.poll(bmc, intervalMs).finally(() => {
        this.busy.delete(bmc.target.node);
        this.startWaiting(intervalMs);
      });
    }
  }

  /** Never rejects. */
  private async poll(bmc: Watched, intervalMs: number): Promise<void> {
    const { target, client, findings } = bmc;
    const startedAt = this.options.clock.monotonic();
    let results: CheckResult[];
    try {
      const state = await client.readState();
      this.publishState(bmc, state);
      results = [...findings.judge(state), await this.followLog(bmc)];
      bmc.failures = 0;
    } catch (error) {
      results = [...findings.doubts(), { id: "bmc", status: "unknown", message: oneLine(messageOf(error)) }];
      bmc.failures++;
    }
    bmc.dueAt = startedAt + target.every * Math.min(Math.max(bmc.failures, 1), LONGEST_BACKOFF) - EARLY_MS;
    // Long enough for a turn in the queue when every BMC runs into its timeout.
    const queueMs = Math.ceil(this.watched.size / this.concurrency) * target.timeout;
    const validMs = LONGEST_BACKOFF * target.every + intervalMs + queueMs + GRACE_MS;
    this.contextFor(bmc)?.publish(FINDINGS, { node: target.node, results, validMs });
  }

  private async followLog(bmc: Watched): Promise<CheckResult> {
    const { host, protocol } = bmc.target;
    try {
      const log = await bmc.client.readLog(bmc.logVersion);
      if (log !== undefined && this.contextFor(bmc) !== undefined) {
        await this.options.logs.take(bmc.target, log);
        bmc.logVersion = log.version;
      }
      return {
        id: "bmc",
        status: "ok",
        message: `${host} answers (${protocol})${bmc.poweredOn === false ? "; the power is off" : ""}`,
      };
    } catch (error) {
      bmc.logVersion = undefined;
      return { id: "bmc", status: "unknown", message: oneLine(`the event log cannot be read: ${messageOf(error)}`) };
    }
  }

  private publishState(bmc: Watched, { poweredOn, watts, gauges }: BmcState): void {
    const { node } = bmc.target;
    const context = this.contextFor(bmc);
    const values: Record<string, number> = {};
    if (poweredOn !== undefined) values.powered_on = Number(poweredOn);
    if (watts !== undefined) values.power_watts = watts;
    context?.publish(BMC_METRIC, { node, values, instances: gaugeSeries(gauges) });
    if (poweredOn !== undefined && bmc.poweredOn === !poweredOn) {
      context?.publish(POWER_EVENT, { node, severity: "info", message: `the power is ${poweredOn ? "on" : "off"}` });
    }
    bmc.poweredOn = poweredOn ?? bmc.poweredOn;
  }

  /** Undefined for a poll that a reload or the end of the head has overtaken. */
  private contextFor(bmc: Watched): PluginContext | undefined {
    return this.watched.get(bmc.target.node) === bmc ? this.context : undefined;
  }
}

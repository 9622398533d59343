// The checks of one node that has no agent, judged on the head from its readings and debounced as findings.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { isWithin } from "../contracts/envelope.ts";
import type { CheckResult } from "../contracts/health.ts";
import { METRIC, type Readings } from "../contracts/readings.ts";
import { unknown, type Verdict } from "./check-kind.ts";
import type { CheckDefinition } from "./definitions.ts";
import { LatestReadings, NO_READING } from "./latest-readings.ts";
import type { OutsideChecks } from "./outside-checks.ts";

export interface RemoteGroup {
  readonly name: string;
  readonly readings: Readings;
  /** Of its newest sample. */
  readonly time: number;
}

export interface RemoteResults {
  readonly results: CheckResult[];
  readonly notApplicable: CheckResult[];
}

/** A finding lapses after this, unless it is repeated or prolonged. */
export const REMOTE_VALID_MS = 300_000;

export class RemoteChecks {
  notApplicable: readonly CheckResult[] = [];
  private definitions: readonly CheckDefinition[] = [];
  /** By id: the readings that were last counted, and when the check is next due. */
  private readonly counted = new Map<
    string,
    { readonly source: string; readonly mark: string; readonly dueAt: number }
  >();

  constructor(
    private readonly node: string,
    private readonly outside: OutsideChecks,
    private readonly clock: Clock,
  ) {}

  /** A check that is typed as before keeps its state. One that has changed keeps only a fault, until it has passed. */
  configure(definitions: readonly CheckDefinition[], whyGone = "the check is no longer configured"): void {
    for (const { id } of this.definitions) {
      if (definitions.some((next) => next.id === id && next.logic.fromReadings)) continue;
      this.outside.withdraw(this.node, id, whyGone);
      this.counted.delete(id);
    }
    this.definitions = definitions;
  }

  /** Counts a round for each check whose readings are new, so that one sample is never taken for several. */
  round(groups: readonly RemoteGroup[]): void {
    const { results, notApplicable } = this.judge(groups);
    this.notApplicable = notApplicable;
    const now = this.clock.monotonic();
    const standing = new Map(this.outside.of(this.node).map(({ id, latest }) => [id, latest]));
    for (const { id, logic, source: typed, everyMs = 0, debounce } of this.definitions) {
      const result = results.find((one) => one.id === id);
      if (!result) continue;
      const read = groups.filter(({ name }) => logic.fromReadings?.groups.some((group) => isWithin(name, group)));
      const mark = read.map(({ time }) => time).join();
      const source = JSON.stringify(typed);
      const last = standing.has(id) ? this.counted.get(id) : undefined;
      const isRepeat = last?.mark === mark && result.status !== "unknown" && result.status === standing.get(id);
      if (last?.source === source && (isRepeat || now < last.dueAt)) continue;
      this.counted.set(id, { source, mark, dueAt: now + everyMs });
      this.outside.take({ node: this.node, results: [result], validMs: REMOTE_VALID_MS, ...debounce });
    }
  }

  /** A missing reading makes a check unknown once it has had a result, and until then not applicable. */
  judge(groups: readonly RemoteGroup[]): RemoteResults {
    const readings = new LatestReadings(this.clock);
    for (const group of groups) readings.record(`${METRIC.name}.${group.name}`, group.readings);
    const hasHadResult = new Set(this.outside.of(this.node).map(({ id }) => id));
    const judged: RemoteResults = { results: [], notApplicable: [] };
    for (const definition of this.definitions) {
      const { id, severity, logic } = definition;
      const { status, message } = this.verdictOf(definition, readings);
      const isLacking = status === "unknown" && message.startsWith(NO_READING) && !hasHadResult.has(id);
      if (isLacking || !logic.fromReadings) {
        judged.notApplicable.push({ id, status, message: `not applicable: ${oneLine(message)}` });
      } else {
        judged.results.push({ id, status: status === "critical" ? severity : status, message: oneLine(message) });
      }
    }
    return judged;
  }

  private verdictOf({ logic }: CheckDefinition, readings: LatestReadings): Verdict {
    try {
      return logic.fromReadings?.judge(readings, this.clock) ?? unknown("it needs an agent");
    } catch (error) {
      return unknown(messageOf(error));
    }
  }
}

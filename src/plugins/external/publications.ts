// Admits what a plugin publishes: only what it declared, in the right shape, and within its limits.

import type { Clock } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { isWithin, type MessageType } from "../../contracts/envelope.ts";
import { EVENT } from "../../contracts/events.ts";
import { CHECK_RESULT, CUSTOM } from "../../contracts/plugins.ts";
import { FACT, METRIC, type Readings } from "../../contracts/readings.ts";
import { Misconduct } from "./dialect.ts";
import { Allowance, COUNTED_FOR_MS, type Limits } from "./limits.ts";
import { firstIssue } from "./line-dialect.ts";
import { permittedType } from "./permitted-types.ts";

export interface Publication {
  readonly type: MessageType;
  readonly payload: Record<string, unknown>;
}

const MAX_DEPTH = 32;

export class Publications {
  private readonly messages: Allowance;
  private readonly events: Allowance;
  private readonly types = new Set<string>();
  private readonly series = new Set<string>();
  private readonly facts = new Set<string>();
  private countedSince: number;

  constructor(
    private readonly produces: readonly string[],
    private readonly onHead: boolean,
    private readonly clock: Clock,
    private readonly limits: Limits,
  ) {
    this.messages = new Allowance(clock, limits.messages);
    this.events = new Allowance(clock, limits.events);
    this.countedSince = clock.monotonic();
  }

  /** Throws Misconduct. */
  admit(name: string, given: unknown): Publication {
    if (!this.messages.take()) throw new Misconduct(`published too many messages: ${this.messages.describe()}`);
    const type = this.declaredType(name);
    if (nestsDeeperThan(MAX_DEPTH, given)) throw new Misconduct(`published ${name} nested deeper than ${MAX_DEPTH}`);
    const parsed = type.schema.safeParse(given);
    if (!parsed.success) throw new Misconduct(`published ${name} with a wrong payload: ${firstIssue(parsed.error)}`);
    // Every permitted type carries an object.
    const payload = parsed.data as Record<string, unknown>;
    if (isWithin(name, EVENT.name)) {
      if (!this.events.take()) throw new Misconduct(`published too many events: ${this.events.describe()}`);
      delete payload.actor;
    }
    // On a node a plugin speaks of that node alone. In a fact, or a site's own type, `node` is a key like any other.
    if (!this.onHead && !isWithin(name, FACT.name) && !isWithin(name, CUSTOM.name)) delete payload.node;
    this.count(name, payload);
    return { type, payload };
  }

  private declaredType(name: string): MessageType {
    const isCheck = isWithin(name, CHECK_RESULT.name);
    const covers = (own: string): boolean => (isCheck ? name === own : isWithin(name, own) && !!permittedType(own));
    const type = this.produces.some(covers) ? permittedType(name) : undefined;
    if (type?.name === name) return type;
    throw new Misconduct(
      `published ${oneLine(name, 100)}, which is not among the types that it declares in "produces"`,
    );
  }

  private count(name: string, payload: Record<string, unknown>): void {
    if (this.clock.monotonic() - this.countedSince > COUNTED_FOR_MS) {
      this.countedSince = this.clock.monotonic();
      this.types.clear();
      this.series.clear();
    }
    // The head keeps a fact for good, and has room for few.
    if (isWithin(name, FACT.name)) for (const key of Object.keys(payload)) this.facts.add(`${name} ${key}`);
    if (this.facts.size > this.limits.facts) throw new Misconduct(`published more than ${this.limits.facts} facts`);
    this.types.add(name);
    for (const key of seriesOf(name, payload)) this.series.add(`${name} ${key}`);
    for (const what of ["types", "series"] as const) {
      if (this[what].size <= this.limits[what]) continue;
      const within = formatDuration(COUNTED_FOR_MS);
      throw new Misconduct(`published more than ${this.limits[what]} different ${what} within ${within}`);
    }
  }
}

function seriesOf(name: string, payload: Record<string, unknown>): string[] {
  if (isWithin(name, CHECK_RESULT.name)) return [String(payload.node)];
  if (!isWithin(name, METRIC.name)) return [];
  const { values = {}, instances = {}, node = "" } = payload as Readings;
  return [["", values] as const, ...Object.entries(instances)].flatMap(([instance, numbers]) =>
    Object.keys(numbers).map((key) => `${node} ${key} ${instance}`),
  );
}

function nestsDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => nestsDeeperThan(depth - 1, inner));
}

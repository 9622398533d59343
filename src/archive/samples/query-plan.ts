// Which resolution answers a query, and with what step and times.

import { InputError } from "../../base/errors.ts";
import type { SampleQuery } from "./sample-query.ts";
import { ceilTo, floorTo, HOURLY, LEVELS, type Level, RAW } from "./tiers.ts";

const LAST_TIME = Date.UTC(10_000, 0);

export interface QueryPlan extends SampleQuery {
  readonly level: Level;
}

/** `horizon` gives the time from which a level is kept. */
export function planQuery(query: SampleQuery, horizon: (level: Level) => number): QueryPlan {
  const { stepMs, across, range } = query;
  const [since, until] = [Math.max(Math.ceil(query.since), 0), Math.min(Math.ceil(query.until), LAST_TIME)];
  if (Number.isNaN(since) || Number.isNaN(until)) throw new InputError("a query needs a start and an end");
  if (stepMs === undefined && (across || range)) throw new InputError("joining nodes, or a range, needs a step");
  if (stepMs !== undefined && !(Number.isInteger(stepMs) && stepMs > 0 && stepMs < LAST_TIME)) {
    throw new InputError(`a step of ${stepMs} ms cannot be used`);
  }
  const kept = LEVELS.filter((level) => level === HOURLY || horizon(level) <= since);
  const fitting = kept.findLast((level) => stepMs !== undefined && stepMs % level.stepMs === 0);
  const level = fitting ?? kept[0] ?? HOURLY;
  if (level === RAW || until <= since) return { ...query, since, until, level };
  // A roll-up cannot be cut, so the first and the last step are whole.
  const step = ceilTo(stepMs ?? 1, level.stepMs);
  return { ...query, since: floorTo(since, step), until: ceilTo(until, step), stepMs: step, level };
}

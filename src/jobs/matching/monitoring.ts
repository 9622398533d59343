// Asks sites' heads for metrics, and keeps the answers for a moment, so that a burst of jobs asks once.

import { type Clock, DeadlineError, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { ParameterAnswer, ParameterQuery } from "../../contracts/site-parameters.ts";

/** Rejects with the cause where the site cannot say. */
export type AskSite = (site: string, query: ParameterQuery) => Promise<ParameterAnswer>;

export type Heard = ParameterAnswer | { readonly error: string };

export const ANSWER_WITHIN_MS = 3000;
const KEPT_MS = 5000;
/** A site that is down must not hold up every job for the whole deadline. */
const SILENCE_KEPT_MS = 30_000;

export class Monitoring {
  private readonly answers = new Map<string, { readonly heard: Promise<Heard>; until: number }>();

  constructor(
    private readonly askSite: AskSite,
    private readonly clock: Clock,
  ) {}

  /** It never rejects. */
  ask(site: string, query: ParameterQuery): Promise<Heard> {
    const now = this.clock.monotonic();
    const key = keyOf(site, query);
    const known = this.answers.get(key);
    if (known && known.until > now) return known.heard;
    for (const [old, { until }] of this.answers) if (until <= now) this.answers.delete(old);

    const keep = (heard: Heard, ms: number): Heard => {
      entry.until = this.clock.monotonic() + ms;
      return heard;
    };
    const heard = withDeadline(this.clock, ANSWER_WITHIN_MS, this.askSite(site, query)).then(
      (answer) => keep(answer, KEPT_MS),
      (error) => keep({ error: oneLine(messageOf(error)) }, error instanceof DeadlineError ? SILENCE_KEPT_MS : KEPT_MS),
    );
    const entry = { heard, until: Number.POSITIVE_INFINITY };
    this.answers.set(key, entry);
    return heard;
  }
}

export function keyOf(site: string, { metric, age }: ParameterQuery): string {
  return `${site} ${age} ${metric}`;
}

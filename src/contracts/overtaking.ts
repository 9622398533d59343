// The `overtake` key: the partition through which a site's interactive jobs may suspend other people's batch jobs.

import * as z from "zod";
import { duration, parsedValue, whenGiven } from "../base/config-values.ts";

export interface Overtaking {
  readonly partition: string;
  /** The longest that one job there may run. */
  readonly maxSeconds: number;
}

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

function overtaking(): z.ZodType<Overtaking> {
  const partition = parsedValue("a partition's name", (typed) =>
    /^\w[\w.+-]{0,127}$/.test(typed) ? typed : undefined,
  );
  const isWholeMinutes = (ms: number): boolean => ms >= MINUTE_MS && ms <= DAY_MS && ms % MINUTE_MS === 0;
  return z
    .strictObject({
      partition,
      max_time: duration.refine(isWholeMinutes, "expected whole minutes, from 1m to 1d").prefault("30m"),
    })
    .transform(({ partition, max_time }) => ({ partition, maxSeconds: max_time / 1000 }));
}

export const OVERTAKE_KEYS = { overtake: whenGiven(overtaking) };

// A moment in local time or as an age. Hovering shows it in UTC.

import type { VNode } from "preact";
import { formatDuration } from "../../src/base/units.ts";
import { formatAge, formatTime } from "../data/format.ts";
import { useSite } from "../data/live.ts";

export function Time({ time, age = false }: { time: string; age?: boolean }): VNode {
  const { now } = useSite();
  const format = age ? formatAge : formatTime;
  return (
    <time dateTime={time} title={time}>
      {format(Date.parse(time), now)}
    </time>
  );
}

export function Deadline({ time }: { time: string }): VNode {
  const left = Date.parse(time) - useSite().now;
  return (
    <time dateTime={time} title={time}>
      {left > 0 ? `${formatDuration(Math.ceil(left / 1000) * 1000)} left` : "time is up"}
    </time>
  );
}

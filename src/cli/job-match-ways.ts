// What `drover job match` adds for an interactive job: the ways in which it could start now.

import { oneLine, plural } from "../base/text.ts";
import type { MatchAnswer } from "../contracts/broker.ts";
import { table } from "./output.ts";

type Way = NonNullable<MatchAnswer["atOnce"]>["ways"][number];

export function atOnceLines({ atOnce }: MatchAnswer): string[] {
  if (atOnce === undefined) return [];
  const rows = atOnce.ways.map((way) => [way.site, way.queue, describe(way)]);
  const ways = rows.length === 0 ? [] : ["", "To start at once, it would try:", ...table(rows).map(indent)];
  const unfit = atOnce.unfitSlots.map(({ job, site, because }) => indent(oneLine(`job ${job} at ${site}: ${because}`)));
  return unfit.length === 0 ? ways : [...ways, "", "Slots that it cannot share:", ...unfit];
}

function describe({ way, freeCpus, guestOf, performanceLoss }: Way): string {
  switch (way) {
    case "free":
      return plural(freeCpus, "free CPU");
    case "shared":
      return `the slot of job ${guestOf}, which gives up ${performanceLoss}%`;
    case "doubtful":
      return `slots that have come free; ${plural(freeCpus, "CPU")} free at the last reading`;
    case "overtaking":
      return "overtaking batch jobs";
  }
}

function indent(text: string): string {
  return `  ${text}`;
}

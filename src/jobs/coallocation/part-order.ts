// What each site of a set is told.

import type { AttemptOrder } from "../../contracts/attempt.ts";
import type { Payload } from "../../contracts/job-spec.ts";
import { idOfAttempt, type Job, type JobOrder } from "../lifecycle/job.ts";
import { orderOf } from "../lifecycle/parcel.ts";
import type { Placement } from "../matching/placement.ts";
import { resourcesOfPart } from "./shares.ts";

/** By index. `job` does not have their attempts yet. */
export function partOrders(job: Job, order: JobOrder, set: Placement, waitSeconds: number): AttemptOrder[] {
  const { parts = [], received } = set;
  const lead = job.attempts.length + parts.length;
  return parts.map((part, index) => {
    const whole = orderOf(job, order, { ...part, received });
    // A guest at one site would slow the ranks at all of them.
    const { performanceLoss: _, ...payload } = whole.payload;
    return {
      ...whole,
      id: idOfAttempt(job, { number: lead - index }),
      resources: resourcesOfPart(whole.resources, part.cpus),
      payload: index === 0 ? payload : withoutStreams(payload),
      span: { index, parts: parts.length, site: part.site, waitSeconds },
    };
  });
}

/** They are the lead's. `console` stays, by which a part's ranks prepare their output for it. */
function withoutStreams(payload: Payload): Payload {
  const { stdout, stderr, outputs, ...rest } = payload;
  const others = outputs.filter((path) => path !== stdout && path !== stderr);
  return { ...rest, stdin: null, stdout: null, stderr: null, outputs: others };
}

// A metric over a site's queues, as a broker asks for it on behalf of Requirements and Rank.

import * as z from "zod";

export const LONGEST_AGE_SECONDS = 31 * 86_400;
/** Worked out for each node, from its CPUs' speed and how busy they are. */
export const IDLE_BOGOMIPS = "idle_bogomips";

/** GET /info/parameter. */
export const parameterQuery = z.object({
  metric: z.string().min(1).max(400),
  age: z.coerce
    .number()
    .min(0)
    .max(LONGEST_AGE_SECONDS)
    .describe("0: the latest values. Else means over so many seconds"),
});
export type ParameterQuery = z.infer<typeof parameterQuery>;

const summary = z.object({ count: z.number().int().min(1), sum: z.number(), min: z.number(), max: z.number() });
export type Summary = z.infer<typeof summary>;

export const parameterAnswer = z.object({
  parts: z
    .array(summary.extend({ queue: z.string(), subCluster: z.string() }))
    .describe("Over the nodes of each queue in each sub-cluster. One without a value is left out"),
  links: z.array(z.object({ to: z.string(), value: z.number() })).describe("For a metric of the links to other sites"),
});
export type ParameterAnswer = z.infer<typeof parameterAnswer>;

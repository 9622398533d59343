// A month's availability and reliability of the sites that are probed.

import * as z from "zod";
import { PROBES } from "./probes.ts";

export const MONTH = /^20\d\d-(0[1-9]|1[0-2])$/;

const time = z.iso.datetime().describe("ISO 8601 UTC");
const percent = z.number().nullable();

const figures = z.object({
  availability: percent.describe("Percent of the known time that it was up; null if none is known"),
  reliability: percent.describe("The same, without scheduled outages"),
  seconds: z.object({
    ok: z.number(),
    warning: z.number(),
    critical: z.number(),
    unknown: z.number(),
    missing: z.number().describe("No result was valid"),
    downtime: z.number().describe("In a scheduled outage"),
  }),
});
export type Figures = z.infer<typeof figures>;

const serviceFigures = figures.extend({
  host: z.string().nullable().describe("Null: the whole site"),
  probes: z.array(figures.extend({ probe: z.enum(PROBES) })).describe("Those that count"),
});
export type ServiceFigures = z.infer<typeof serviceFigures>;

const siteFigures = figures.extend({
  site: z.string(),
  services: z.array(serviceFigures),
  days: z.array(figures.extend({ date: z.iso.date() })),
});
export type SiteFigures = z.infer<typeof siteFigures>;

export const availabilityReport = z.object({
  month: z.string(),
  from: time,
  to: time.describe("The month's end, or now"),
  sites: z.array(siteFigures),
});
export type AvailabilityReport = z.infer<typeof availabilityReport>;

export const availabilityQuery = z.object({
  month: z.string().regex(MONTH, "expected a month such as 2031-05").optional().describe("In UTC; default: this one"),
  site: z.string().max(255).optional(),
  probes: z
    .string()
    .regex(new RegExp(`^(${PROBES.join("|")})(,(${PROBES.join("|")})){0,2}$`), `expected some of ${PROBES.join(",")}`)
    .optional()
    .describe("Those that count, with commas; default: each that has a result for the service in that month"),
});
export type AvailabilityQuery = z.infer<typeof availabilityQuery>;

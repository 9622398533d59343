// The registry of MPI services, as the API and `drover probe registry` show it.

import * as z from "zod";

const time = z.iso.datetime().describe("ISO 8601 UTC");
const origin = z.enum(["configuration", "gocdb"]);

export const downtimeView = z.object({
  origin,
  site: z.string().nullable(),
  host: z.string().nullable(),
  start: time,
  end: time,
  scheduled: z.boolean(),
  outage: z.boolean().describe("False: the service is only at risk"),
  reason: z.string(),
});
export type DowntimeView = z.infer<typeof downtimeView>;

export const serviceView = z.object({
  site: z.string(),
  host: z.string().nullable().describe("Null: the whole site"),
  origin,
  publishedIn: z.string().nullable().describe("An LDAP address, a file, or `site`: wherever the head reads that site"),
  unreachable: z.string().nullable().describe("Why the broker has no way to send it a job"),
  outage: downtimeView.nullable().describe("The one that it is in now"),
});
export type ServiceView = z.infer<typeof serviceView>;

export const registryView = z.object({
  services: z.array(serviceView),
  downtimes: z.array(downtimeView).describe("Those that have not ended"),
  gocdb: z
    .object({
      source: z.string(),
      readAt: time.nullable().describe("Of the copy in use"),
      error: z.string().nullable().describe("Why the last reading failed"),
    })
    .nullable(),
  warnings: z.array(z.string()),
});
export type RegistryView = z.infer<typeof registryView>;

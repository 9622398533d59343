// The registry's keys under `probes:`. Durations are in milliseconds, and times in milliseconds since 1970.

import * as z from "zod";
import { duration, flag, httpUrl, listOf, parsedValue, text } from "../../base/config-values.ts";
import { parseDateTime } from "../../base/date-time.ts";
import { NODE_NAME } from "../../base/hostlist.ts";
import { ldapUrl } from "../../contracts/site-list.ts";

export interface ServiceEntry {
  readonly site: string;
  readonly host?: string;
  readonly ldap?: string;
  readonly ldif?: string;
  readonly vo?: string;
  readonly queue?: string;
  readonly flavours?: readonly string[];
}

export interface GocdbSettings {
  readonly url?: string;
  readonly file?: readonly string[];
  readonly service_type: readonly string[];
  readonly scope?: readonly string[];
  readonly only_production: boolean;
  readonly only_monitored: boolean;
  /** A top-level directory, for the services whose site has no entry under `sites:`. */
  readonly ldap?: string;
  /** The broker's name for a site, by GOCDB's. */
  readonly site_names?: Readonly<Record<string, string>>;
  readonly every: number;
  readonly timeout: number;
  readonly ca_file?: string;
  readonly cert_file?: string;
  readonly key_file?: string;
}

export interface DowntimeEntry {
  readonly site?: string;
  readonly host?: string;
  readonly start: number;
  readonly end: number;
  readonly scheduled: boolean;
  readonly reason?: string;
}

export interface RegistrySettings {
  readonly services?: readonly ServiceEntry[];
  readonly gocdb?: GocdbSettings;
  readonly downtimes?: readonly DowntimeEntry[];
}

export const MAX_SERVICES = 5000;
export const MPI_SERVICE_TYPE = "eu.egi.MPI";
export const HOST_NAME = /^\w[\w.-]{0,252}$/;

const matching = (wanted: string, pattern: RegExp) =>
  parsedValue(wanted, (typed) => (pattern.test(typed) ? typed : undefined));
const siteName = () => matching("a name of letters, digits, _ . and -", NODE_NAME);
const hostName = () => matching("a host name such as ce.example.org, without a port or queue", HOST_NAME);
const words = () => listOf(matching("one word", /^[\w.+-]{1,100}$/)).refine(isFilled, "expected at least one");
const isFilled = (list: readonly unknown[]): boolean => list.length > 0;

/** A single word stands for the keys that `expand` makes of it. */
function orShort<T>(expand: (word: string) => object, schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((typed) => (typeof typed === "object" ? typed : expand(String(typed))), schema);
}

function services(): z.ZodType<ServiceEntry[]> {
  const entry = z
    .strictObject({
      site: siteName(),
      host: hostName().optional(),
      ldap: ldapUrl().optional(),
      ldif: text.optional(),
      vo: matching("a VO's name, such as ops", /^[\w.-]{1,100}$/).optional(),
      queue: matching("a queue's name", /^[\w.@+-]{1,100}$/).optional(),
      flavours: words().optional(),
    })
    .refine(({ ldap, ldif }) => ldap === undefined || ldif === undefined, "expected ldap or ldif, not both");
  return listOf(orShort((site) => ({ site }), entry))
    .refine((entries) => entries.length <= MAX_SERVICES, `expected up to ${MAX_SERVICES} services`)
    .superRefine((entries, context) => {
      const seen = new Set<string>();
      for (const [index, service] of entries.entries()) {
        const key = `${service.site} ${service.host ?? ""}`.toLowerCase();
        const message = `${service.host ?? service.site} is listed twice`;
        if (seen.has(key)) context.addIssue({ code: "custom", path: [index], message });
        seen.add(key);
      }
    });
}

export function gocdbSchema(): z.ZodType<GocdbSettings> {
  const keys = z
    .strictObject({
      url: httpUrl.optional(),
      file: listOf(text).refine(isFilled, "expected at least one").optional(),
      service_type: words().prefault([MPI_SERVICE_TYPE]),
      scope: words().optional(),
      only_production: flag.prefault(true),
      only_monitored: flag.prefault(true),
      ldap: ldapUrl().optional(),
      site_names: z.record(z.string(), siteName()).optional(),
      every: duration.refine((ms) => ms >= 1000 && ms <= 604_800_000, "expected from 1s to 7d").prefault("1h"),
      timeout: duration.refine((ms) => ms >= 100 && ms <= 3_600_000, "expected from 100ms to 1h").prefault("2m"),
      ca_file: text.optional(),
      cert_file: text.optional(),
      key_file: text.optional(),
    })
    .refine(({ url, file }) => (url === undefined) !== (file === undefined), "expected either url or file")
    .refine(({ cert_file, key_file }) => key_file === undefined || cert_file !== undefined, {
      path: ["key_file"],
      error: "it needs cert_file beside it",
    });
  return orShort((word) => (/^https?:/i.test(word) ? { url: word } : { file: word }), keys);
}

function downtimes(): z.ZodType<DowntimeEntry[]> {
  const time = parsedValue('a time such as "2031-05-17 08:00" or 2031-05-17T06:00Z', parseDateTime);
  const entry = z
    .strictObject({
      site: siteName().optional(),
      host: hostName().optional(),
      start: time,
      end: time,
      scheduled: flag.prefault(true),
      reason: text.optional(),
    })
    .refine(({ site, host }) => site !== undefined || host !== undefined, "expected a site or a host")
    .refine(({ start, end }) => end > start, { path: ["end"], error: "expected a time after the start" });
  return listOf(entry).refine((entries) => entries.length <= MAX_SERVICES, `expected up to ${MAX_SERVICES} downtimes`);
}

/** To be spread into the schema of `probes:`. */
export function registryKeys() {
  return { services: services().optional(), gocdb: gocdbSchema().optional(), downtimes: downtimes().optional() };
}

// The `snmp`, `dcache` and `mailboxes` keys of the configuration. Durations are in milliseconds.

import * as z from "zod";
import {
  choice,
  count,
  decimal,
  duration,
  httpUrl,
  listOf,
  parsedValue,
  percent,
  text,
  whenGiven,
} from "../../../base/config-values.ts";
import { PASSWORD_KEYS } from "../../../base/secret.ts";
import { SEVERITIES, type Severity } from "../../../contracts/events.ts";
import { compileTextPattern, type TextPattern } from "./text-pattern.ts";

interface SourceSettings {
  readonly name: string;
  readonly every: number;
  readonly timeout: number;
  readonly user?: string;
  readonly password?: string;
  readonly password_file?: string;
}

export interface SnmpReading {
  readonly name: string;
  /** Absent where it only gives limits to a reading of the preset. */
  readonly oid?: string;
  readonly scale?: number;
  readonly valid_min?: number;
  readonly valid_max?: number;
  readonly warn_above?: number;
  readonly fail_above?: number;
  readonly warn_below?: number;
  readonly fail_below?: number;
}

const AUTH_PROTOCOLS = ["md5", "sha", "sha224", "sha256", "sha384", "sha512"] as const;
const PRIVACY_PROTOCOLS = ["aes", "aes256b", "aes256r"] as const;

export interface SnmpDevice extends SourceSettings {
  readonly host: string;
  readonly port: number;
  readonly community?: string;
  readonly community_file?: string;
  readonly auth: (typeof AUTH_PROTOCOLS)[number];
  readonly privacy: (typeof PRIVACY_PROTOCOLS)[number];
  readonly privacy_password?: string;
  readonly privacy_password_file?: string;
  readonly preset?: "ups";
  readonly readings: readonly SnmpReading[];
}

export interface DcacheSettings extends SourceSettings {
  readonly url: string;
  readonly token_file?: string;
  readonly ca_file?: string;
  readonly pools?: readonly string[];
  readonly warn_used: number;
  readonly max_used?: number;
}

export interface MailRule {
  readonly name: string;
  readonly from?: TextPattern;
  readonly subject?: TextPattern;
  readonly body?: TextPattern;
  readonly severity: Severity;
}

export interface MailboxSettings extends SourceSettings {
  readonly host: string;
  readonly port?: number;
  readonly tls: "implicit" | "starttls" | "none";
  readonly ca_file?: string;
  readonly user: string;
  readonly folder: string;
  readonly max_age: number;
  readonly rules: readonly MailRule[];
}

const MAX_ITEMS = 200;

function matching(wanted: string, pattern: RegExp): z.ZodType<string> {
  return parsedValue(wanted, (typed) => pattern.exec(typed.trim())?.[1]);
}

function namedList<Item extends { readonly name: string }>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return listOf(item)
    .refine((all) => all.length <= MAX_ITEMS, `expected at most ${MAX_ITEMS}`)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "two of them have the same name");
}

function sourceKeys(every: string, timeout: string) {
  return {
    name: matching("a name of up to 32 letters, digits, _ . and -", /^([a-z\d][\w.-]{0,31})$/i),
    every: duration.prefault(every),
    timeout: duration.refine((ms) => ms >= 100 && ms <= 60_000, "expected from 100ms to 1m").prefault(timeout),
    user: text.optional(),
    ...PASSWORD_KEYS,
  };
}

const host = (): z.ZodType<string> =>
  matching("a host name or address, without a port", /^([\w.-]+|[\da-f]*:[\da-f:.]*:[\da-f.]*)$/i);
const port = (): z.ZodType<number> => count.refine((value) => value >= 1 && value <= 65_535, "expected 1 to 65535");
const hasPassword = (keys: SourceSettings): boolean => (keys.password ?? keys.password_file) !== undefined;

function snmpDevice(): z.ZodType<SnmpDevice> {
  const number = decimal.optional();
  const reading = z.strictObject({
    name: matching("a name such as inlet_celsius", /^([a-z]\w{0,63})$/i),
    oid: matching("an OID in numbers, such as 1.3.6.1.2.1.33.1.2.7.0", /^\.?([0-2](?:\.\d{1,10}){2,127})$/).optional(),
    scale: decimal.refine((scale) => scale !== 0, "expected a number other than 0").optional(),
    valid_min: number,
    valid_max: number,
    warn_above: number,
    fail_above: number,
    warn_below: number,
    fail_below: number,
  });
  const presetNames = ["charge_percent", "remaining_seconds"];
  return z
    .strictObject({
      ...sourceKeys("10s", "4s"),
      host: host(),
      port: port().prefault(161),
      community: text.optional(),
      community_file: text.optional(),
      auth: choice(AUTH_PROTOCOLS).prefault("sha"),
      privacy: choice(PRIVACY_PROTOCOLS).prefault("aes"),
      privacy_password: text.optional(),
      privacy_password_file: text.optional(),
      preset: choice(["ups"]).optional(),
      readings: namedList(reading).prefault([]),
    })
    .refine(
      ({ user, community, community_file }) => (user === undefined) !== ((community ?? community_file) === undefined),
      "a device needs either community_file or community (SNMP v2c), or user (v3)",
    )
    .refine((keys) => keys.user !== undefined || !hasPassword(keys), "a password is for SNMP v3, and needs user")
    .refine(
      (keys) => hasPassword(keys) || (keys.privacy_password ?? keys.privacy_password_file) === undefined,
      "privacy needs authentication too: give password_file or password",
    )
    .refine(({ preset, readings }) => preset !== undefined || readings.length > 0, "a device needs preset or readings")
    .refine(
      ({ preset, readings }) => readings.every(({ name, oid }) => oid ?? (preset && presetNames.includes(name))),
      `a reading needs an oid, unless it gives limits to ${presetNames.join(" or ")} of the ups preset`,
    );
}

function dcache(): z.ZodType<DcacheSettings> {
  return z
    .strictObject({
      ...sourceKeys("1m", "30s"),
      url: httpUrl,
      token_file: text.optional(),
      ca_file: text.optional(),
      pools: listOf(text).optional(),
      warn_used: percent.prefault("95%"),
      max_used: percent.optional(),
    })
    .refine(
      (keys) => (keys.user !== undefined) === hasPassword(keys),
      "user and password_file (or password) go together",
    );
}

function mailbox(): z.ZodType<MailboxSettings> {
  const pattern = parsedValue("a regular expression", compileTextPattern).optional();
  const rule = z
    .strictObject({
      name: matching("a name of letters, digits and -", /^([a-z][a-z\d-]{0,31})$/i).transform((name) =>
        name.toLowerCase(),
      ),
      from: pattern,
      subject: pattern,
      body: pattern,
      severity: choice(SEVERITIES).prefault("warning"),
    })
    .refine(({ from, subject, body }) => from ?? subject ?? body, "a rule needs from, subject or body");
  return z
    .strictObject({
      ...sourceKeys("1m", "30s"),
      host: host(),
      port: port().optional(),
      tls: choice(["implicit", "starttls", "none"]).prefault("implicit"),
      ca_file: text.optional(),
      user: text,
      folder: text.prefault("INBOX"),
      max_age: duration.refine((ms) => ms >= 60_000 && ms <= 30 * 86_400_000, "expected from 1m to 30d").prefault("1d"),
      rules: namedList(rule).refine((rules) => rules.length > 0, "expected a rule"),
    })
    .refine(hasPassword, "a mailbox needs password_file or password");
}

export const FACILITY_KEYS = {
  snmp: whenGiven(() => namedList(snmpDevice())),
  dcache: whenGiven(() => namedList(dcache())),
  mailboxes: whenGiven(() => namedList(mailbox())),
};

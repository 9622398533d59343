// The `notify` key of the configuration.

import * as z from "zod";
import {
  choice,
  count,
  duration,
  flag,
  hostlist,
  httpUrl,
  listOf,
  parsedValue,
  text,
  whenGiven,
} from "../base/config-values.ts";
import { PASSWORD_KEYS } from "../base/secret.ts";
import { SEVERITIES, type Severity } from "../contracts/events.ts";

export interface SmtpSettings {
  readonly host: string;
  readonly port?: number;
  readonly tls?: "starttls" | "implicit" | "none";
  readonly ca_file?: string;
  readonly user?: string;
  readonly password?: string;
  readonly password_file?: string;
  readonly from?: string;
}

export interface Receiver {
  readonly name: string;
  readonly email?: readonly string[];
  readonly webhook?: string;
  readonly webhook_file?: string;
  readonly format?: "json" | "slack" | "alertmanager";
  readonly token_file?: string;
  readonly ca_file?: string;
  readonly severity: Severity;
  readonly nodes?: ReadonlySet<string>;
  readonly site?: boolean;
  readonly types?: readonly string[];
}

/** Durations are in milliseconds. */
export interface NotifySettings {
  readonly dashboard_url?: string;
  readonly group_wait: number;
  readonly group_interval: number;
  readonly repeat: number;
  readonly smtp: SmtpSettings;
  readonly receivers: readonly Receiver[];
}

const MAX_RECEIVERS = 50;

/** `log.*` means `log`. Undefined for what cannot be an event type. */
export function parseEventType(typed: string): string | undefined {
  return /^([\w-]+(?:\.[\w-]+)*)(?:\.\*)?$/.exec(typed.trim().toLowerCase())?.[1];
}

function matching(wanted: string, pattern: RegExp): z.ZodType<string> {
  return parsedValue(wanted, (typed) => (pattern.test(typed.trim()) ? typed.trim() : undefined));
}

function mailAddress(): z.ZodType<string> {
  return matching("one address such as ops@example.org", /^[^\s@<>,;"]+@[^\s@<>,;"]+$/);
}

function smtpSchema(): z.ZodType<SmtpSettings> {
  return z
    .strictObject({
      host: matching("a host name or address, without a port", /^([\w.-]+|[\da-f]*:[\da-f:.]*:[\da-f.]*)$/i).prefault(
        "localhost",
      ),
      port: count.refine((port) => port >= 1 && port <= 65_535, "expected a port from 1 to 65535").optional(),
      tls: choice(["starttls", "implicit", "none"]).optional(),
      ca_file: text.optional(),
      user: text.optional(),
      ...PASSWORD_KEYS,
      from: mailAddress().optional(),
    })
    .refine(
      ({ user, password, password_file }) => (user === undefined) === ((password ?? password_file) === undefined),
      "user and password_file (or password) go together",
    );
}

function receiverSchema(): z.ZodType<Receiver> {
  return z
    .strictObject({
      name: matching("a name of letters, digits, _ . and -", /^[\w.-]{1,64}$/),
      email: listOf(mailAddress())
        .refine((addresses) => addresses.length > 0, "expected an address")
        .optional(),
      webhook: httpUrl.optional(),
      webhook_file: text.optional(),
      format: choice(["json", "slack", "alertmanager"]).optional(),
      token_file: text.optional(),
      ca_file: text.optional(),
      severity: choice(SEVERITIES).prefault("warning"),
      nodes: hostlist.optional(),
      site: flag.optional(),
      types: listOf(parsedValue("an event type such as check or repair.over-budget", parseEventType)).optional(),
    })
    .refine(
      ({ email, webhook, webhook_file }) => [email, webhook, webhook_file].filter(Boolean).length === 1,
      "a receiver needs exactly one of email, webhook and webhook_file",
    )
    .refine(
      ({ email, format, token_file, ca_file }) => !(email && (format ?? token_file ?? ca_file)),
      "format, token_file and ca_file are for webhooks; the mail server's keys go under smtp",
    );
}

function notifySchema(): z.ZodType<NotifySettings> {
  return z.strictObject({
    dashboard_url: httpUrl.optional(),
    group_wait: duration.prefault("30s"),
    group_interval: duration.prefault("5m"),
    repeat: duration.refine((ms) => ms === 0 || ms >= 1000, "expected at least 1s, or 0 for never").prefault("4h"),
    smtp: smtpSchema().prefault({}),
    receivers: listOf(receiverSchema())
      .refine((all) => all.length <= MAX_RECEIVERS, `expected at most ${MAX_RECEIVERS}`)
      .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "two receivers have the same name")
      .prefault([]),
  });
}

export const NOTIFY_KEYS = { notify: whenGiven(notifySchema) };

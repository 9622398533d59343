// The `ldap` key: the OpenLDAP server that the head keeps up to date, its own or an existing one.

import * as z from "zod";
import {
  count,
  duration,
  type Endpoint,
  endpoint,
  flag,
  parsedValue,
  text,
  whenGiven,
} from "../../base/config-values.ts";
import { PASSWORD_KEYS } from "../../base/secret.ts";

export interface OwnServerSettings {
  readonly kind: "own";
  readonly listen: Endpoint;
  readonly time_limit: number;
  readonly size_limit: number;
  readonly slapd?: string;
  readonly schema_dir?: string;
}

export interface ExistingServerSettings {
  readonly kind: "existing";
  readonly url: string;
  readonly bind_dn: string;
  readonly password?: string;
  readonly password_file?: string;
  readonly starttls?: boolean;
  readonly ca_file?: string;
  /** Null leaves that version of GLUE out. */
  readonly glue1_base?: string | null;
  readonly glue2_base?: string | null;
}

export type LdapSettings = OwnServerSettings | ExistingServerSettings;

const DN = /^(?: *[\w.-]+ *=(?:[^,\\]|\\.)+,)+$/;
const USUAL = { listen: { host: "0.0.0.0", port: 2170 }, time_limit: 30_000, size_limit: 100_000 };

function ldapSettings(): z.ZodType<LdapSettings> {
  const asDn = (typed: string): string | undefined => (DN.test(`${typed},`) ? typed : undefined);
  const base = parsedValue("a DN, or none", (typed) => (/^(none|false|no|off)$/i.test(typed) ? null : asDn(typed)));
  const own = {
    listen: endpoint
      .refine(({ port }) => port >= 1024, "expected a port from 1024, since slapd is unprivileged")
      .optional(),
    time_limit: duration.refine((ms) => ms >= 1000 && ms <= 3_600_000, "expected from 1s to 1h").optional(),
    size_limit: count.refine((entries) => entries >= 1 && entries <= 1e9, "expected from 1 to 1000000000").optional(),
    slapd: text.optional(),
    schema_dir: text.optional(),
  };
  const existing = {
    url: parsedValue("an address", (typed) => {
      if (/^ldaps?:\/\/[^/@?\s]+\/?$/i.test(typed) && URL.canParse(typed)) return typed;
      throw new Error("expected an address such as ldaps://ldap.example.org, with no DN or password in it");
    }).optional(),
    bind_dn: parsedValue("a DN such as cn=drover,o=grid", asDn).optional(),
    ...PASSWORD_KEYS,
    starttls: flag.optional(),
    ca_file: text.optional(),
    glue1_base: base.optional(),
    glue2_base: base.optional(),
  };
  return z.strictObject({ ...own, ...existing }).transform((keys, context): LdapSettings => {
    const refuse = (key: string, message: string): never => {
      context.addIssue({ code: "custom", path: [key], message });
      return z.NEVER;
    };
    const { url, bind_dn } = keys;
    const misplaced = Object.keys(url === undefined ? existing : own).find((key) => key in keys);
    if (url === undefined) {
      if (misplaced) return refuse(misplaced, "this is for an existing server; give its url too");
      return { kind: "own", ...USUAL, ...keys };
    }
    if (misplaced) return refuse(misplaced, "this is for the head's own slapd, and url names an existing one");
    if (bind_dn === undefined || !(keys.password_file ?? keys.password)) {
      return refuse("url", "an existing server needs bind_dn and password_file");
    }
    const isLdaps = /^ldaps/i.test(url);
    if (isLdaps && keys.starttls) return refuse("starttls", "an ldaps:// address has TLS from the start");
    if (keys.ca_file !== undefined && !isLdaps && !keys.starttls) {
      return refuse("ca_file", "this needs an ldaps:// address, or starttls: true");
    }
    return { kind: "existing", ...keys, url, bind_dn };
  });
}

export const LDAP_KEYS = { ldap: whenGiven(ldapSettings) };

// The `sites` key: the other sites that this one knows, and how each is reached.

import * as z from "zod";
import { httpUrl, listOf, parsedValue, text, whenGiven } from "../base/config-values.ts";
import { NODE_NAME } from "../base/hostlist.ts";

export interface SiteEntry {
  readonly name: string;
  /** Its head. */
  readonly url?: string;
  /** The authority of that head's, or that LDAP server's, certificate. */
  readonly ca_file?: string;
  readonly token_file?: string;
  /** Such as ldap://bdii.example.org:2170/Mds-Vo-name=beta,o=grid */
  readonly ldap?: string;
  /** A file. */
  readonly ldif?: string;
}

const MAX_SITES = 1000;
/** A server and perhaps a base; no account, attributes, scope or filter. */
const LDAP_URL = /^ldaps?:\/\/[^/@?#\s]+(\/([^?#%]|%[0-9a-f]{2})*)?$/i;
const WAYS = ["url", "ldap", "ldif"] as const;

function siteList(): z.ZodType<SiteEntry[]> {
  const entry = z
    .strictObject({
      name: parsedValue("a name of letters, digits, _ . and -", (typed) => (NODE_NAME.test(typed) ? typed : undefined)),
      url: httpUrl.optional(),
      ca_file: text.optional(),
      token_file: text.optional(),
      ldap: parsedValue("an address such as ldap://bdii.example.org:2170/o=grid", (typed) =>
        LDAP_URL.test(typed) && URL.canParse(typed) ? typed : undefined,
      ).optional(),
      ldif: text.optional(),
    })
    .refine((site) => WAYS.filter((way) => site[way] !== undefined).length === 1, `expected one of ${WAYS.join(", ")}`);
  return listOf(entry)
    .refine((sites) => sites.length <= MAX_SITES, `expected up to ${MAX_SITES} sites`)
    .superRefine((sites, context) => {
      for (const [index, { name }] of sites.entries()) {
        if (sites.findIndex((other) => other.name.toLowerCase() === name.toLowerCase()) === index) continue;
        context.addIssue({ code: "custom", path: [index, "name"], message: `two sites are called ${name}` });
      }
    });
}

export const SITE_KEYS = { sites: whenGiven(siteList) };

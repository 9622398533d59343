// The `sites` key: the other sites that this one knows, and how each is reached.

import * as z from "zod";
import { choice, count, httpUrl, listOf, parsedValue, size, text, whenGiven } from "../base/config-values.ts";
import { NODE_NAME } from "../base/hostlist.ts";
import { HABIT_KEYS, habitKeys, type SiteHabits } from "./site-habits.ts";
import { type RelaySettings, relayKey } from "./site-relay.ts";
import { parseSshAddress, SSH_ADDRESS_FORMS } from "./ssh-address.ts";

export const BATCH_KINDS = ["slurm", "pbs", "local"] as const;
export type BatchKind = (typeof BATCH_KINDS)[number];

export interface SiteEntry extends SiteHabits {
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
  /** Jobs are handed to this batch system directly. Its queues are read so too, unless `ldap` or `ldif` is given. */
  readonly batch?: BatchKind;
  /** Commands are run on this host, over OpenSSH. */
  readonly ssh?: string;
  /** The words before each command that is run there, such as `[sudo, -u, grid]`. */
  readonly exec?: readonly string[];
  /** For the attempts' folders; the compute nodes must see it. It may start with ~/ and hold $USER. */
  readonly workdir?: string;
  /** Node.js there. */
  readonly node?: string;
  /** `NAME=value`, set for the batch system's commands and the jobs. `$NAME` in a value is what is set there. */
  readonly environment?: readonly string[];
  /** A folder on each compute node in which jobs run, or a variable that names one there. */
  readonly scratch?: string;
  /** The bytes that an account's cached inputs may take there. */
  readonly cache?: number;
  /** How many of its CPUs a `local` site gives to jobs. */
  readonly cpus?: number;
  readonly relay?: RelaySettings;
}

const MAX_SITES = 1000;
/** A server and perhaps a base; no account, attributes, scope or filter. */
export const LDAP_URL = /^ldaps?:\/\/[^/@?#\s]+(\/([^?#%]|%[0-9a-f]{2})*)?$/i;
const SOURCES = ["url", "ldap", "ldif"] as const;
const DIRECT_KEYS = [
  "ssh",
  "exec",
  "workdir",
  "node",
  "environment",
  "scratch",
  "cache",
  "cpus",
  "relay",
  ...HABIT_KEYS,
] as const;
/** The same to a prefix that passes its words on and to one that joins them for a shell, as ssh does. */
const PLAIN_WORD = /^[\w@+=:,./][\w@+=:,./-]*$/;

function checkWays(site: SiteEntry, context: z.RefinementCtx): void {
  const fault = (message: string, ...path: string[]): void => context.addIssue({ code: "custom", path, message });
  const sources = SOURCES.filter((key) => site[key] !== undefined);
  if (sources.length > 1) fault(`expected one of ${SOURCES.join(", ")}`);
  const directKey = DIRECT_KEYS.find((key) => site[key] !== undefined);
  if (site.url !== undefined) {
    const key = site.batch === undefined ? directKey : "batch";
    if (key) fault("a site with a url takes jobs through its head, and is set up there", key);
  } else if (site.batch === undefined) {
    if (directKey) fault(`it needs batch: ${BATCH_KINDS.join(" or ")} beside it`, directKey);
    else if (sources.length === 0) fault(`expected one of ${SOURCES.join(", ")}, batch`);
  } else if (site.cpus !== undefined && site.batch !== "local") {
    fault("only a site with batch: local has it", "cpus");
  } else if (site.sbatch_options !== undefined && site.batch !== "slurm") {
    fault("only a site with batch: slurm has it", "sbatch_options");
  }
}

export function ldapUrl(): z.ZodType<string> {
  return parsedValue("an address such as ldap://bdii.example.org:2170/o=grid", (typed) =>
    LDAP_URL.test(typed) && URL.canParse(typed) ? typed : undefined,
  );
}

function prefixWords(): z.ZodType<string[]> {
  return listOf(text.refine((word) => !word.includes("\0"), "expected text without NUL"))
    .refine((words) => Boolean(words[0]), "expected a command, such as [sudo, -u, grid]")
    .refine(([program = ""]) => !/^[^/\s]+\s|\s-/.test(program), "expected a list of words, such as [sudo, -u, grid]");
}

function siteList(): z.ZodType<SiteEntry[]> {
  const entry = z
    .strictObject({
      name: parsedValue("a name of letters, digits, _ . and -", (typed) => (NODE_NAME.test(typed) ? typed : undefined)),
      url: httpUrl.optional(),
      ca_file: text.optional(),
      token_file: text.optional(),
      ldap: ldapUrl().optional(),
      ldif: text.optional(),
      batch: choice(BATCH_KINDS).optional(),
      ssh: parsedValue(SSH_ADDRESS_FORMS, (typed) => (parseSshAddress(typed) ? typed : undefined)).optional(),
      exec: prefixWords().optional(),
      workdir: parsedValue("a path that starts with / or ~/, with no backslash and no variable but $USER", (typed) =>
        /^~?\/([^$\\\p{Cc}]|\$USER\b|\$\{USER\})*$/u.test(typed) ? typed : undefined,
      ).optional(),
      node: parsedValue("the path of Node.js, without spaces or quotes", (typed) =>
        PLAIN_WORD.test(typed) && (typed.startsWith("/") || !typed.includes("/")) ? typed : undefined,
      ).optional(),
      environment: listOf(
        parsedValue("NAME=value", (typed) => (/^[A-Za-z_]\w*=\P{Cc}*$/u.test(typed) ? typed : undefined)),
      ).optional(),
      scratch: parsedValue("an absolute path, or a variable such as $TMPDIR", (typed) =>
        /^[/$]\P{Cc}*$/u.test(typed) ? typed : undefined,
      ).optional(),
      cache: size.optional(),
      cpus: count.refine((cpus) => cpus >= 1, "expected at least 1").optional(),
      relay: relayKey().optional(),
      ...habitKeys(),
    })
    .superRefine(checkWays);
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

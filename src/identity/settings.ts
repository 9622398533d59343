// The `users` key: who may log in, whose certificates count, and the account that each person's jobs get.

import * as z from "zod";
import { choice, duration, flag, listOf, parsedValue, text, whenGiven } from "../base/config-values.ts";
import { NODE_NAME } from "../base/hostlist.ts";

/** Never a number, which the system would take for an id. The helper holds names to the same. */
export const ACCOUNT_NAME = /^(?!\d+$)\w[\w.@-]{0,63}$/;
const MAX_AUTHORITIES = 1000;

export interface AuthorityEntry {
  readonly name: string;
  readonly ca_file?: string;
  /** As /etc/grid-security/certificates. */
  readonly ca_dir?: string;
  readonly crl_file?: string;
  /** From a user's name at another Drover site, or a certificate's subject, to an account. */
  readonly map?: Readonly<Record<string, string>>;
  readonly grid_mapfile?: string;
  readonly same_names?: boolean;
}

export interface UserSettings {
  readonly login: "munge" | "off";
  readonly lifetime: number;
  /** Accounts, and groups after an @. */
  readonly allow?: readonly string[];
  readonly deny?: readonly string[];
  /** From a token's name to an account. */
  readonly tokens?: Readonly<Record<string, string>>;
  readonly authorities?: readonly AuthorityEntry[];
}

export const DEFAULT_USERS: UserSettings = { login: "munge", lifetime: 12 * 3_600_000 };

function accountName(): z.ZodType<string> {
  return parsedValue("an account's name", (typed) => {
    if (typed === "root") throw new Error("nobody can be mapped to root");
    return ACCOUNT_NAME.test(typed) ? typed : undefined;
  });
}

function authorityList(): z.ZodType<AuthorityEntry[]> {
  const entry = z
    .strictObject({
      name: parsedValue("a name of letters, digits, _ . and -", (typed) => (NODE_NAME.test(typed) ? typed : undefined)),
      ca_file: text.optional(),
      ca_dir: text.optional(),
      crl_file: text.optional(),
      map: z.record(z.string(), accountName()).optional(),
      grid_mapfile: text.optional(),
      same_names: flag.optional(),
    })
    .refine(({ ca_file, ca_dir }) => (ca_file === undefined) !== (ca_dir === undefined), "expected ca_file or ca_dir");
  return listOf(entry)
    .refine((list) => list.length <= MAX_AUTHORITIES, `expected up to ${MAX_AUTHORITIES} authorities`)
    .superRefine((list, context) => {
      for (const [index, { name }] of list.entries()) {
        if (list.findIndex((other) => other.name.toLowerCase() === name.toLowerCase()) === index) continue;
        context.addIssue({ code: "custom", path: [index, "name"], message: `two authorities are called ${name}` });
      }
    });
}

function userSettings(): z.ZodType<UserSettings> {
  const accounts = listOf(
    parsedValue('an account, or a group as in "@hpc"', (typed) =>
      /^@?\w[\w.@ -]{0,63}$/.test(typed) ? typed : undefined,
    ),
  );
  return z.strictObject({
    login: choice(["munge", "off"]).default(DEFAULT_USERS.login),
    lifetime: duration
      .refine((ms) => ms >= 60_000 && ms <= 30 * 86_400_000, "expected from 1m to 30d")
      .default(DEFAULT_USERS.lifetime),
    allow: accounts.optional(),
    deny: accounts.optional(),
    tokens: z.record(z.string(), accountName()).optional(),
    authorities: authorityList().optional(),
  });
}

export const USER_KEYS = { users: whenGiven(userSettings) };

// The `store` key of the configuration.

import * as z from "zod";
import { duration, parsedValue, whenGiven } from "../base/config-values.ts";
import { parsePostgresUrl } from "../base/postgres-url.ts";
import { PASSWORD_KEYS } from "../base/secret.ts";

export interface StoreSettings {
  /** Without it, SQLite in DROVER_HOME. */
  readonly url?: string;
  readonly password?: string;
  readonly password_file?: string;
  /** In milliseconds. Default: for ever. */
  readonly keep_events?: number;
  readonly keep_jobs?: number;
}

const DAY_MS = 86_400_000;

function storeSchema(): z.ZodType<StoreSettings> {
  const url = parsedValue("a postgres:// URL", (typed) => parsePostgresUrl(typed.trim()) && typed.trim());
  const keep = duration.refine((ms) => ms >= DAY_MS, "expected at least 1d; without the key they are kept for ever");
  return z
    .strictObject({ url: url.optional(), ...PASSWORD_KEYS, keep_events: keep.optional(), keep_jobs: keep.optional() })
    .refine(
      ({ url, password, password_file }) => url !== undefined || (password ?? password_file) === undefined,
      "a password is for PostgreSQL, and needs url",
    );
}

export const STORE_KEYS = { store: whenGiven(storeSchema) };

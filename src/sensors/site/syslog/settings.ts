// The `syslog` key: where the head gets log lines, and by which rules it judges them.

import { isAbsolute, normalize } from "node:path";
import * as z from "zod";
import { count, type Endpoint, endpoint, listOf, parsedValue, whenGiven } from "../../../base/config-values.ts";
import { type SiteRule, siteRules } from "../../logs/rule-settings.ts";

export interface SyslogSettings {
  readonly udp?: Endpoint;
  readonly tcp?: Endpoint;
  readonly files: readonly string[];
  /** Received messages a second. */
  readonly max_rate: number;
  readonly rules: readonly SiteRule[];
}

const MAX_FILES = 100;

function syslogSettings(): z.ZodType<SyslogSettings> {
  const file = parsedValue("an absolute path without wildcards", (typed) =>
    isAbsolute(typed) && !/[*?]/.test(typed) ? normalize(typed) : undefined,
  );
  return z.strictObject({
    udp: endpoint.optional(),
    tcp: endpoint.optional(),
    files: listOf(file)
      .refine((files) => files.length <= MAX_FILES, `expected up to ${MAX_FILES} files`)
      .prefault([]),
    max_rate: count.refine((rate) => rate >= 1, "expected 1 or more").prefault(10_000),
    rules: siteRules().prefault([]),
  });
}

export const SYSLOG_KEYS = { syslog: whenGiven(syslogSettings) };

// The `prometheus` key of the configuration.

import * as z from "zod";
import { count, duration, httpUrl, listOf, parsedValue, text, whenGiven } from "../../base/config-values.ts";
import { PASSWORD_KEYS } from "../../base/secret.ts";

const MAX_RECEIVERS = 10;
const LABEL_NAME = /^(?!__)[a-z_][a-z0-9_]*$/;
const HEADER_NAME = /^[\w-]+$/;
const OWN_HEADERS = /^(authorization|host|content-.*|transfer-encoding|x-prometheus-remote-write-version)$/;

function matching(wanted: string, pattern: RegExp): z.ZodType<string> {
  return parsedValue(wanted, (typed) => (pattern.test(typed.trim()) ? typed.trim() : undefined));
}

/** A mapping whose keys are judged by `whyNot`. */
function mapping(value: z.ZodType<string>, whyNot: (key: string) => string | undefined) {
  return z.record(z.string(), value).superRefine((given, context) => {
    for (const key of Object.keys(given)) {
      const message = whyNot(key);
      if (message !== undefined) context.addIssue({ code: "custom", path: [key], message });
    }
  });
}

function whyNoLabel(name: string): string | undefined {
  if (name === "node") return "Drover sets the label node itself";
  return LABEL_NAME.test(name) ? undefined : "expected a label's name of letters, digits and _, not starting with __";
}

function whyNoHeader(name: string): string | undefined {
  if (OWN_HEADERS.test(name)) return "Drover sets this header itself; credentials go in token_file or password_file";
  return HEADER_NAME.test(name) ? undefined : "expected a header's name, such as X-Scope-OrgID";
}

function receiverSchema() {
  const pattern = matching(
    "a name as Prometheus sees it, such as drover_load_one or drover_cpu_*",
    /^(drover_|\*)[\w*]*$/i,
  );
  const patterns = listOf(pattern.transform((typed) => typed.toLowerCase()));
  return z
    .strictObject({
      url: httpUrl.refine((url) => new URL(url).username === "", "give the user as `user`, and not in the address"),
      name: matching("a name of letters, digits, _ . : and -", /^[\w.:-]{1,64}$/).optional(),
      token_file: text.optional(),
      user: text.optional(),
      ...PASSWORD_KEYS,
      ca_file: text.optional(),
      headers: mapping(matching("printable ASCII", /^[ -~]+$/), whyNoHeader).prefault({}),
      labels: mapping(text, whyNoLabel).prefault({}),
      metrics: patterns.prefault("*"),
      except: patterns.prefault([]),
      max_queued: count.refine((n) => n >= 1000 && n <= 50e6, "expected from 1000 to 50000000").prefault(2_000_000),
      alert_after: duration.prefault("5m"),
    })
    .refine(
      ({ user, password, password_file }) => (user === undefined) === ((password ?? password_file) === undefined),
      "user and password_file (or password) go together",
    )
    .refine(({ user, token_file }) => user === undefined || token_file === undefined, "give either token_file or user")
    .transform((receiver) => ({ ...receiver, name: receiver.name ?? new URL(receiver.url).host.slice(0, 64) }));
}
export type ReceiverSettings = z.output<ReturnType<typeof receiverSchema>>;

function prometheusSchema() {
  return z.strictObject({
    remote_write: listOf(receiverSchema())
      .refine((all) => all.length <= MAX_RECEIVERS, `expected at most ${MAX_RECEIVERS}`)
      .refine(
        (all) => new Set(all.map(({ name }) => name)).size === all.length,
        "two receivers have the same name; give each a `name` of its own",
      )
      .prefault([]),
  });
}

export const PROMETHEUS_KEYS = { prometheus: whenGiven(prometheusSchema) };

// The `ganglia` and `exporters` keys of the configuration. Durations are in milliseconds.

import * as z from "zod";
import {
  choice,
  count,
  duration,
  flag,
  hostlist,
  listOf,
  parsedValue,
  parseEndpoint,
  text,
  whenGiven,
} from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { NODE_NAME } from "../../../base/hostlist.ts";
import { PASSWORD_KEYS } from "../../../base/secret.ts";
import { compileFormula, type Formula, HARDWARE, JOINS, type Mapping, SERIES_NAME } from "./mapping.ts";
import { parseSelector } from "./selector.ts";

interface SourceSettings {
  readonly name: string;
  readonly every: number;
  readonly timeout: number;
  /** The site's own rows. */
  readonly metrics: Mapping;
}

export interface GangliaSettings extends SourceSettings {
  readonly source: string;
  readonly stale_after: number;
  readonly clusters?: readonly string[];
  readonly nodes?: ReadonlySet<string>;
  /** Nodes by Ganglia's name or address for them, in lower case. */
  readonly hosts?: ReadonlyMap<string, string>;
}

export interface ExporterSettings extends SourceSettings {
  readonly nodes: ReadonlySet<string>;
  readonly url: string;
  readonly concurrency: number;
  readonly user?: string;
  readonly password?: string;
  readonly password_file?: string;
  readonly token_file?: string;
  readonly ca_file?: string;
  readonly cert_file?: string;
  readonly key_file?: string;
  readonly insecure?: boolean;
}

const MAX_SOURCES = 100;
const MAX_ROWS = 500;

function seriesName(): z.ZodType<string> {
  return parsedValue("a name such as scratch.errors or gpu.celsius{0}", (typed) => {
    const name = typed.trim().replace(/^[^{]*/, (start) => start.toLowerCase());
    if (name.startsWith("hardware.") && !HARDWARE.has(name)) {
      throw new InputError(`expected one of ${[...HARDWARE.keys()].join(", ")}`);
    }
    return SERIES_NAME.test(name) ? name : undefined;
  });
}

function distinct<Item extends { readonly name: string }>(items: z.ZodType<Item[]>, most: number): z.ZodType<Item[]> {
  return items
    .refine((all) => all.length <= most, `expected at most ${most}`)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "two of them have the same name");
}

/** One without a name is called by its place in the list. */
function sourceList<Item extends { readonly name?: string }>(item: z.ZodType<Item>) {
  const named = listOf(item).transform((all) =>
    all.map((one, index) => ({ ...one, name: one.name ?? `${index + 1}` })),
  );
  return distinct(named, MAX_SOURCES);
}

function sourceKeys(timeout: string) {
  const between = (ms: number): boolean => ms >= 100 && ms <= 3_600_000;
  return {
    name: parsedValue(
      "a name of up to 32 letters, digits, _ . and -",
      (typed) => /^[\w.-]{1,32}$/.exec(typed)?.[0],
    ).optional(),
    every: duration.refine(between, "expected from 100ms to 1h").prefault("15s"),
    timeout: duration.refine(between, "expected from 100ms to 1h").prefault(timeout),
  };
}

function ganglia(): z.ZodType<GangliaSettings[]> {
  const row = z.strictObject({ name: seriesName(), from: parsedValue("an expression", compileFormula) });
  const node = parsedValue("the name of a node", (typed) => NODE_NAME.exec(typed)?.[0]);
  const entry = z.strictObject({
    ...sourceKeys("30s"),
    source: parsedValue("HOST:PORT or an absolute path", (typed) =>
      typed.startsWith("/") || parseEndpoint(typed) ? typed.trim() : undefined,
    ),
    stale_after: duration.refine((ms) => ms >= 1000, "expected at least 1s").prefault("2m"),
    clusters: listOf(text).optional(),
    nodes: hostlist.optional(),
    hosts: z
      .record(z.string(), node)
      .transform((hosts) => new Map(Object.entries(hosts)))
      .optional(),
    metrics: distinct(listOf(row), MAX_ROWS).prefault([]),
  });
  return sourceList(z.preprocess((typed) => (typeof typed === "string" ? { source: typed } : typed), entry));
}

function exporterFormula(typed: string): Formula {
  const formula = compileFormula(typed);
  for (const input of formula.inputs) parseSelector(input);
  return formula;
}

/** It is not repeated in the refusal, since it may hold a secret. */
function urlPattern(typed: string): string {
  const sample = typed.replaceAll("{node}", "node");
  if (!/^https?:\/\/[^\s{}]+$/i.test(sample) || !URL.canParse(sample)) {
    throw new InputError("expected an address such as http://{node}:9100/metrics");
  }
  if (new URL(sample).password !== "") throw new InputError("give the password as password_file, not in the address");
  return typed;
}

function exporters(): z.ZodType<ExporterSettings[]> {
  const label = parsedValue("the name of a label", (typed) => /^\w+$/.exec(typed)?.[0]).optional();
  const row = z
    .strictObject({
      name: seriesName(),
      from: parsedValue("an expression", exporterFormula),
      by: label,
      join: choice(JOINS).optional(),
      label,
    })
    .refine(({ name, by }) => by === undefined || !name.includes("{"), "give an instance in the name, or by, not both");
  const file = text.optional();
  const entry = z
    .strictObject({
      ...sourceKeys("5s"),
      nodes: hostlist,
      url: parsedValue("an address", urlPattern).prefault("http://{node}:9100/metrics"),
      concurrency: count.refine((value) => value >= 1 && value <= 256, "expected 1 to 256").prefault(32),
      user: text.optional(),
      ...PASSWORD_KEYS,
      token_file: file,
      ca_file: file,
      cert_file: file,
      key_file: file,
      insecure: flag.optional(),
      metrics: distinct(listOf(row), MAX_ROWS).prefault([]),
    })
    .refine(({ nodes, url }) => nodes.size <= 1 || url.includes("{node}"), "for several nodes, url needs {node}")
    .refine(
      ({ user, password, password_file }) => (user === undefined) === ((password ?? password_file) === undefined),
      "user and password_file (or password) go together",
    )
    .refine(
      (keys) => (keys.cert_file === undefined) === (keys.key_file === undefined),
      "cert_file and key_file go together",
    );
  return sourceList(entry);
}

export const SOURCE_KEYS = { ganglia: whenGiven(ganglia), exporters: whenGiven(exporters) };

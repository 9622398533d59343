// The `info` key of the configuration: what a site says of itself that nothing can detect.

import * as z from "zod";
import * as typed from "../base/config-values.ts";
import { InputError } from "../base/errors.ts";
import { nearest } from "../base/text.ts";
import { compileRule, type Expression } from "../classad/index.ts";

export const DEFAULT_LIFETIME_MS = 300_000;
// Partitions are read once a minute.
const SHORTEST_LIFETIME_MS = 120_000;
const MAX_ITEMS = 1000;

/** What the `where` of a sub-cluster can read. */
export const NODE_ATTRIBUTES = [
  "name",
  "cluster",
  "partitions",
  "features",
  "cpus",
  "cores",
  "sockets",
  "cpu_model",
  "cpu_vendor",
  "cpu_mhz",
  "memory_bytes",
  "architecture",
  "os_name",
  "os_release",
  "kernel",
  "gpus",
  "gpu_model",
] as const;

const matching = (wanted: string, pattern: RegExp) =>
  typed.parsedValue(wanted, (text) => (pattern.test(text.trim()) ? text.trim() : undefined));
const line = (limit: number) =>
  matching(`one line of up to ${limit} characters`, new RegExp(`^[^\\p{Cc}]{1,${limit}}$`, "u"));
const some = <Item>(item: z.ZodType<Item>) =>
  typed.listOf(item).refine((items) => items.length <= MAX_ITEMS, `expected at most ${MAX_ITEMS}`);
const vos = () => some(matching("one VO, such as atlas or /atlas/Role=pilot", /^[^\s,\p{Cc}]{1,200}$/u)).optional();
const degrees = (limit: number) =>
  typed.decimal.refine((value) => Math.abs(value) <= limit, `expected degrees from -${limit} to ${limit}`).optional();

function nodeRule(source: string): Expression {
  const expression = compileRule(source);
  for (const [name = ""] of expression.references) {
    if (NODE_ATTRIBUTES.some((known) => known === name.toLowerCase())) continue;
    const likely = nearest(name, NODE_ATTRIBUTES);
    const hint = likely ? `did you mean "${likely}"?` : `it has ${NODE_ATTRIBUTES.join(", ")}`;
    throw new InputError(`a node has no attribute ${name}; ${hint}`);
  }
  return expression;
}

/** For the whole site, or for one sub-cluster. */
function hostKeys() {
  const score = typed.decimal.refine((value) => value > 0 && value < 1e9, "expected a positive number").optional();
  const mpi = matching("a flavour, such as OPENMPI or OPENMPI-4.1.6", /^[A-Za-z]\w{0,30}(-[\w.+-]{1,40})?$/);
  return {
    tags: some(line(200)).optional(),
    mpi: some(mpi).optional(),
    benchmark: z.strictObject({ si00: score, sf00: score, hepspec06: score }).optional(),
    outbound_ip: typed.flag.optional(),
    inbound_ip: typed.flag.optional(),
  };
}
export type HostSettings = z.output<z.ZodObject<ReturnType<typeof hostKeys>>>;

function subClusterRule() {
  return z
    .strictObject({
      name: line(100),
      nodes: typed.hostlist.optional(),
      group: typed.text.transform((name) => name.toLowerCase()).optional(),
      where: typed.parsedValue("an expression", nodeRule).optional(),
      ...hostKeys(),
    })
    .refine(({ nodes, group, where }) => (nodes ?? group ?? where) !== undefined, "expected nodes, group or where");
}
export type SubClusterRule = z.output<ReturnType<typeof subClusterRule>>;

function queue() {
  const seconds = typed.duration.refine((ms) => ms >= 60_000, "expected at least 1m").transform((ms) => ms / 1000);
  const positive = typed.count.refine((count) => count > 0, "expected at least 1");
  return z
    .strictObject({
      publish: typed.flag,
      status: typed.choice(["production", "queueing", "draining", "closed"]),
      vos: vos(),
      max_wall_time: seconds,
      default_wall_time: seconds,
      max_cpu_time: seconds,
      max_slots_per_job: positive,
      max_nodes_per_job: positive,
      max_running_jobs: typed.count,
      max_waiting_jobs: typed.count,
      max_total_jobs: typed.count,
      priority: typed.count,
    })
    .partial();
}
export type QueueSettings = z.output<ReturnType<typeof queue>>;

function refuseTwins(rules: readonly SubClusterRule[], context: z.RefinementCtx): void {
  const seen = new Set<string>();
  for (const [index, { name }] of rules.entries()) {
    const message = `two sub-clusters are called ${name}`;
    if (seen.has(name.toLowerCase())) context.addIssue({ code: "custom", path: [index, "name"], message });
    seen.add(name.toLowerCase());
  }
}

function info() {
  return z
    .strictObject({
      description: line(1000),
      web: typed.httpUrl,
      email: matching("an address such as hpc@example.org", /^[^\s@]{1,100}@[^\s@]{1,200}$/),
      location: z.strictObject({ place: line(200).optional(), latitude: degrees(90), longitude: degrees(180) }),
      host: matching("a host name, such as head.example.org", /^[\w.-]{1,253}$/),
      vos: vos(),
      ...hostKeys(),
      subclusters: some(subClusterRule()).superRefine(refuseTwins),
      queues: z.record(z.string(), queue()),
      lifetime: typed.duration.refine((ms) => ms >= SHORTEST_LIFETIME_MS, "expected at least 2m"),
    })
    .partial();
}
export type InfoSettings = z.output<ReturnType<typeof info>>;

export const INFO_KEYS = { info: typed.whenGiven(info) };

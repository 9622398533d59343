// What a job is matched against: one queue with one of its sub-clusters, under GLUE's names.

import { formatValue } from "../../classad/index.ts";
import type { ProbeVerdict } from "../../contracts/probe-verdict.ts";
import type { Entry } from "../ldif/entry.ts";
import { isPlaceholder, NO_LIMIT } from "./placeholders.ts";

/** A whole number is an integer in the ClassAd, and any other a real. */
export type AdValue = string | number | boolean | readonly string[];
export type AdAttributes = Readonly<Record<string, AdValue>>;

export interface QueueAd {
  readonly site: string;
  /** The queue's GlueCEUniqueID, which the ads of its sub-clusters share. */
  readonly id: string;
  /** As the batch system names it. */
  readonly queue: string;
  /** Null where the site publishes none for the queue. */
  readonly subCluster: string | null;
  /** Names the hardware that its counts of CPUs are of. Ads with the same pool count the same CPUs. */
  readonly pool: string;
  readonly attributes: AdAttributes;
  /** What its attributes of the MPI probes were made from. */
  readonly probes?: readonly ProbeVerdict[];
}

const BOOKKEEPING = /^(objectClass|GlueChunkKey|GlueSchemaVersion.*|GLUE2Entity.*|.*ForeignKey)$/i;
const LISTS = /(RunTimeEnvironment|AccessControlBaseRule|Capability|ContactString|ClusterService|Tag|NetworkInfo)$/i;
const TEXTS = /(ID|Name|Version|Release|Type|Model|Vendor|Status|State|Queue|Dir|Cluster|Description|Platform)$/i;
const BOOLEANS = /(boundIP|ConnectivityIn|ConnectivityOut|VirtualMachine)$/i;

/** LDAP has only text, so the type is taken from the attribute's name and the look of its value. */
export function attributesOf({ attributes }: Entry): Record<string, AdValue> {
  const wanted = [...attributes].filter(([name]) => /^glue\w+$/i.test(name) && !BOOKKEEPING.test(name));
  return Object.fromEntries(wanted.map(([name, values]) => [name, typed(name, values)]));
}

function typed(name: string, values: readonly string[]): AdValue {
  const [first = ""] = values;
  if (values.length > 1 || LISTS.test(name)) return values.map((value) => value.trim());
  const text = first.trim();
  if (BOOLEANS.test(name) && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  if (TEXTS.test(name) || !/^-?\d+(\.\d+)?$/.test(text)) return text;
  // 2^64-1 means no limit, and fits no integer.
  return Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER ? NO_LIMIT : Number(text);
}

/** In any letter case, as in a ClassAd. */
export function attributeOf(attributes: AdAttributes, name: string): AdValue | undefined {
  if (Object.hasOwn(attributes, name)) return attributes[name];
  const key = name.toLowerCase();
  return Object.entries(attributes).find(([candidate]) => candidate.toLowerCase() === key)?.[1];
}

/** Null for what is missing, no number, negative or a placeholder. */
export function figureOf(attributes: AdAttributes, name: string): number | null {
  const value = attributeOf(attributes, name);
  return typeof value === "number" && value >= 0 && !isPlaceholder(value) ? value : null;
}

/** On one line. */
export function formatAd({ attributes }: QueueAd): string {
  const definitions = Object.entries(attributes).map(([name, value]) => `${name} = ${formatValue(value)}`);
  return `[ ${definitions.join("; ")} ]`;
}

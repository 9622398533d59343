// What the env probe needs to know of a queue, taken from the ads that the broker would match against.

import { keysOf } from "../../info/glue/entry-index.ts";
import { type AdAttributes, attributeOf, type QueueAd } from "../../info/glue/queue-ad.ts";
import type { Entry } from "../../info/ldif/entry.ts";
import { hostIn } from "./address.ts";

export type GlueVersion = "1.3" | "2";

/** As it is published: it may be missing, a placeholder, or no number at all. */
export interface Limit {
  readonly attribute: string;
  readonly text: string | undefined;
}

export interface PublishedQueue {
  readonly id: string;
  readonly name: string;
  readonly host: string;
  readonly site: string | undefined;
  readonly accessRules: readonly string[];
  readonly subClusters: readonly { readonly name: string; readonly tags: readonly string[] }[];
  readonly slots: Limit;
  readonly wallTime: Limit;
  readonly cpuTime: Limit;
  readonly timeUnit: "minutes" | "seconds";
}

const SHARE = "GLUE2ComputingShare";

/** `entryOf` gives a queue's own entry, which has the limits as they were written. */
export function queuesOf(
  ads: readonly QueueAd[],
  glue: GlueVersion,
  entryOf?: (id: string) => Entry | undefined,
): PublishedQueue[] {
  const byId = new Map<string, [QueueAd, ...QueueAd[]]>();
  for (const ad of ads) {
    const siblings = byId.get(ad.id);
    if (siblings) siblings.push(ad);
    else byId.set(ad.id, [ad]);
  }
  return [...byId.values()].map((ofQueue) => {
    const [{ id, queue, attributes }] = ofQueue;
    const entry = entryOf?.(id);
    const limitOf = (attribute: string): Limit => {
      const texts = entry ? keysOf(entry, attribute) : textsOf(attributes, attribute);
      return { attribute, text: texts.join(", ") || undefined };
    };
    return {
      id,
      name: queue,
      host: textsOf(attributes, "GlueCEInfoHostName")[0] || hostIn(id),
      site: textsOf(attributes, "GlueSiteUniqueID")[0] || undefined,
      accessRules: textsOf(attributes, "GlueCEAccessControlBaseRule"),
      subClusters: ofQueue.flatMap(({ subCluster: name, attributes: own }) =>
        name === null ? [] : { name, tags: textsOf(own, "GlueHostApplicationSoftwareRunTimeEnvironment") },
      ),
      ...(glue === "1.3" ? glue1Limits(limitOf) : glue2Limits(limitOf)),
    };
  });
}

type Limits = Pick<PublishedQueue, "slots" | "wallTime" | "cpuTime" | "timeUnit">;

function glue1Limits(limitOf: (attribute: string) => Limit): Limits {
  return {
    slots: limitOf("GlueCEPolicyMaxSlotsPerJob"),
    wallTime: limitOf("GlueCEPolicyMaxWallClockTime"),
    cpuTime: limitOf("GlueCEPolicyMaxCPUTime"),
    timeUnit: "minutes",
  };
}

/** GLUE 2 has its own limits for a job of several slots. Its MaxCPUTime is that of one slot. */
function glue2Limits(limitOf: (attribute: string) => Limit): Limits {
  const parallel = limitOf(`${SHARE}MaxMultiSlotWallTime`);
  return {
    slots: limitOf(`${SHARE}MaxSlotsPerJob`),
    wallTime: parallel.text === undefined ? limitOf(`${SHARE}MaxWallTime`) : parallel,
    cpuTime: limitOf(`${SHARE}MaxTotalCPUTime`),
    timeUnit: "seconds",
  };
}

function textsOf(attributes: AdAttributes, name: string): string[] {
  return [attributeOf(attributes, name) ?? []].flat().map(String);
}

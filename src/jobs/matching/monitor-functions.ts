// ppt_getClusterParameter and ppt_getNetworkParameter. An expression cannot wait, so a call that needs a site's answer
// gives undefined and notes its question; the job is matched again once `learn` has had those answered.

import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { Real } from "../../classad/real.ts";
import {
  type ClassAd,
  ERROR,
  type ExtraFunctions,
  isList,
  numberOf,
  RelativeTime,
  type Value,
} from "../../classad/values.ts";
import {
  IDLE_BOGOMIPS,
  LONGEST_AGE_SECONDS,
  type ParameterAnswer,
  type ParameterQuery,
  type Summary,
} from "../../contracts/site-parameters.ts";
import { figureOf, type QueueAd } from "../../info/glue/queue-ad.ts";
import { GroupAd } from "./candidate.ts";
import { type Heard, keyOf, type Monitoring } from "./monitoring.ts";
import type { SiteOffer } from "./site-offer.ts";

const CLUSTER = "ppt_getclusterparameter";
const NETWORK = "ppt_getnetworkparameter";
const AGGREGATES = ["sum", "avg", "min", "max"] as const;
/** Pairs of metric and age, for one job. */
const MAX_QUESTIONS = 16;
const LONGEST_METRIC = 400;
const LINK_METRICS: ReadonlyMap<string, string> = new Map([
  ["bandwidth", "link.bytes_per_second"],
  ["latency", "link.rtt_seconds"],
  ["rtt", "link.rtt_seconds"],
]);

const ASSUMED_BOGOMIPS_A_CPU = 5000;
const ASSUMED_OF_LINK: ReadonlyMap<string, number> = new Map([
  ["link.bytes_per_second", 10 * 2 ** 20],
  ["link.rtt_seconds", 0.05],
]);

interface Call extends ParameterQuery {
  readonly assumes?: boolean;
  readonly aggregate: (typeof AGGREGATES)[number];
  readonly ids: readonly string[];
}

interface Part {
  readonly site: SiteOffer;
  readonly ad: QueueAd;
  readonly classAd: ClassAd | undefined;
}

export function isMonitoringFunction(name: string): boolean {
  return [CLUSTER, NETWORK].includes(name.toLowerCase());
}

export class MonitorFunctions {
  readonly warnings = new Set<string>();
  readonly table = this.tableOf(false);
  /** Where idle BogoMIPS, bandwidth or latency are not measured, these assume a figure. */
  readonly assumingTable = this.tableOf(true);
  private readonly heard = new Map<string, Heard>();
  private readonly open = new Map<string, { readonly site: string; readonly query: ParameterQuery }>();
  private readonly questions = new Set<string>();
  private parts: Map<string, Part[]> | undefined;
  private byName: Map<string, SiteOffer> | undefined;

  constructor(
    private sites: readonly SiteOffer[],
    private readonly monitoring: Monitoring | undefined,
  ) {}

  get hasQuestions(): boolean {
    return this.open.size > 0;
  }

  async learn(sitesNow: () => readonly SiteOffer[]): Promise<void> {
    const asking = [...this.open].map(async ([key, { site, query }]) => {
      this.heard.set(key, (await this.monitoring?.ask(site, query)) ?? { error: "this broker cannot ask it" });
    });
    this.open.clear();
    await Promise.all(asking);
    this.sites = sitesNow();
    this.parts = undefined;
    this.byName = undefined;
    this.warnings.clear();
  }

  private tableOf(assumes: boolean): ExtraFunctions {
    return new Map([
      [CLUSTER, (args, other) => this.answer(args, (call) => this.ofClusters({ ...call, assumes }, other))],
      [NETWORK, (args, other) => this.answer(args, (call) => this.ofLinks({ ...call, assumes }, other))],
    ]);
  }

  private answer(args: readonly Value[], summariesOf: (call: Call) => Summary[] | undefined): Value {
    if (args.includes(undefined)) return undefined;
    const call = callOf(args);
    if (typeof call === "string") {
      this.warnings.add(`a ppt_ function ${call}`);
      return ERROR;
    }
    const summaries = summariesOf(call);
    return summaries === undefined || summaries.length === 0 ? undefined : new Real(aggregate(call, summaries));
  }

  private ofClusters(call: Call, other: ClassAd | undefined): Summary[] | undefined {
    const ofQueues = call.ids.map((id) => this.partsOf(id, other).flatMap((part) => this.ofPart(part, call) ?? []));
    return ofQueues.some((summaries) => summaries.length === 0) ? undefined : ofQueues.flat();
  }

  private ofPart({ site, ad }: Part, call: Call): Summary | undefined {
    const isIdleness = call.metric.toLowerCase() === IDLE_BOGOMIPS;
    const query = { metric: isIdleness ? IDLE_BOGOMIPS : call.metric, age: call.age };
    const answer = this.ask(ad.site, query);
    const summary = answer?.parts.find(({ queue, subCluster }) => queue === ad.queue && subCluster === ad.subCluster);
    if (answer && !summary)
      this.warnings.add(`${ad.site} has no value of ${oneLine(call.metric, 100)} for ${ad.queue}`);
    if (!summary && isIdleness && call.assumes) return assumedIdleness(ad, site.freeShare(ad));
    if (!summary || !isIdleness) return summary;
    // The jobs that were just sent there do not show in it yet.
    const share = site.freeShare(ad);
    return { count: summary.count, sum: summary.sum * share, min: summary.min * share, max: summary.max * share };
  }

  /** Between the sites of those queues; for one site, between it and the broker's own. */
  private ofLinks(call: Call, other: ClassAd | undefined): Summary[] | undefined {
    const named = call.ids.map((id) => this.partsOf(id, other)[0]?.ad.site);
    if (!named.every((site) => site !== undefined)) return undefined;
    const isOneSite = new Set(named).size === 1;
    const own = isOneSite ? this.sites.find(({ site }) => site.source === "self")?.site.name : undefined;
    const sites = [...new Set(own === undefined ? named : [own, ...named])];
    const name = call.metric.toLowerCase();
    const metric = LINK_METRICS.get(name) ?? (name.startsWith("link.") ? name : `link.${name}`);
    const query = { metric, age: call.age };
    const pairs = sites.flatMap((from, index) => sites.slice(index + 1).map((to) => [from, to] as const));
    const ofPairs = pairs.map(([from, to]) => {
      const values = [this.ofLink(from, to, query), this.ofLink(to, from, query)].filter(
        (value) => value !== undefined,
      );
      if (values.length === 0) this.warnings.add(`no ${oneLine(name, 100)} is known between ${from} and ${to}`);
      const assumed = call.assumes && values.length === 0 ? ASSUMED_OF_LINK.get(metric) : undefined;
      return (assumed === undefined ? values : [assumed]).map((value) => ({
        count: 1,
        sum: value,
        min: value,
        max: value,
      }));
    });
    return ofPairs.some((summaries) => summaries.length === 0) ? undefined : ofPairs.flat();
  }

  private ofLink(from: string, to: string, query: ParameterQuery): number | undefined {
    const isTo = (link: { readonly to: string }): boolean => link.to.toLowerCase() === to.toLowerCase();
    this.byName ??= new Map(this.sites.map((offer) => [offer.site.name, offer]));
    const link = this.byName.get(from)?.site.model?.links.find(isTo);
    if (link === undefined) return undefined;
    if (query.age === 0 && query.metric === LINK_METRICS.get("bandwidth")) {
      return link.state === "failed" ? 0 : link.bytesPerSecond?.latest;
    }
    if (query.age === 0 && query.metric === LINK_METRICS.get("rtt")) {
      return link.state === "failed" ? undefined : link.rttSeconds?.latest;
    }
    return this.ask(from, query)?.links.find(isTo)?.value;
  }

  private ask(site: string, query: ParameterQuery): ParameterAnswer | undefined {
    const key = keyOf(site, query);
    const heard = this.heard.get(key);
    if (heard === undefined) {
      if (this.questions.add(keyOf("", query)).size > MAX_QUESTIONS) {
        throw new InputError(`the job asks monitoring for more than ${MAX_QUESTIONS} pairs of metric and age`);
      }
      this.open.set(key, { site, query });
      return undefined;
    }
    if (!("error" in heard)) return heard;
    this.warnings.add(`${site} gives no ${oneLine(query.metric, 100)}: ${heard.error}`);
    return undefined;
  }

  /** A job is confined to the hardware that it matched, so of its own queue only that counts. */
  private partsOf(id: string, other: ClassAd | undefined): readonly Part[] {
    this.parts ??= partsById(this.sites);
    const parts = this.parts.get(id.toLowerCase());
    if (!parts) {
      this.warnings.add(
        this.sites.length === 0 ? "no monitoring data is at hand" : `there is no queue ${oneLine(id, 200)}`,
      );
    }
    const ads = other instanceof GroupAd ? other.set.map(({ ad }) => ad) : [other];
    const matched = parts?.find(({ classAd }) => ads.some((ad) => ad === classAd));
    // A site may be listed twice, as by its head and by LDAP.
    return matched ? [matched] : (parts?.filter(({ site }) => site === parts[0]?.site) ?? []);
  }
}

/** From the CPUs that the batch system has free, spread evenly over its nodes. */
function assumedIdleness({ attributes }: QueueAd, share: number): Summary {
  const sum = (figureOf(attributes, "GlueCEStateFreeCPUs") ?? 0) * share * ASSUMED_BOGOMIPS_A_CPU;
  const count = figureOf(attributes, "DroverUsableNodes") || 1;
  return { count, sum, min: sum / count, max: sum / count };
}

function partsById(sites: readonly SiteOffer[]): Map<string, Part[]> {
  const parts = new Map<string, Part[]>();
  for (const site of sites) {
    for (const [row, ad] of site.site.ads.entries()) {
      const known = parts.get(ad.id.toLowerCase()) ?? [];
      known.push({ site, ad, classAd: site.offer.candidates[row]?.ad });
      parts.set(ad.id.toLowerCase(), known);
    }
  }
  return parts;
}

/** The call, or what is wrong with it. */
function callOf(args: readonly Value[]): Call | string {
  const [name, metric, queues, time] = args;
  if (args.length !== 4) return "takes an aggregate, a metric, queues and an age";
  const aggregate = AGGREGATES.find((known) => typeof name === "string" && name.toLowerCase() === known);
  if (aggregate === undefined) return `takes one of ${AGGREGATES.join(", ")} as its aggregate`;
  if (typeof metric !== "string" || metric === "" || metric.length > LONGEST_METRIC) return "takes a metric's name";
  const ids = isList(queues) ? queues : [queues];
  if (!ids.every((id) => typeof id === "string")) return "takes a queue's GlueCEUniqueID, or a list of them";
  const age = time instanceof RelativeTime ? time.seconds : numberOf(time);
  if (age === undefined || !(age >= 0 && age <= LONGEST_AGE_SECONDS)) return "takes an age in seconds, up to 31 days";
  return { aggregate, metric, ids: [...new Set(ids)], age };
}

function aggregate(call: Call, summaries: readonly Summary[]): number {
  const total = (key: "sum" | "count"): number => summaries.reduce((sum, summary) => sum + summary[key], 0);
  switch (call.aggregate) {
    case "sum":
      return total("sum");
    case "avg":
      return total("sum") / total("count");
    case "min":
      return summaries.reduce((least, { min }) => Math.min(least, min), Number.POSITIVE_INFINITY);
    case "max":
      return summaries.reduce((most, { max }) => Math.max(most, max), Number.NEGATIVE_INFINITY);
  }
}

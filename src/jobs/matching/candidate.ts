// What a job can be matched to: a queue with one of its sub-clusters, and its ad.

import { AdTable, type TableAd } from "../../classad/ad-table.ts";
import type { Node } from "../../classad/syntax.ts";
import { type ABSENT, ClassAd, type Evaluation, type Value } from "../../classad/values.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import type { QueueAd } from "../../info/glue/ads.ts";
import type { Placement } from "./placement.ts";

export interface Candidate extends Placement {
  readonly id: string;
  readonly ad: TableAd;
}

/** Candidates that share a table. Each is at the place of its ad's row. */
export interface Offer {
  readonly table: AdTable;
  readonly candidates: readonly Candidate[];
}

/** The candidate's queues. A set of several is for a job that spans sites. */
export const GROUP_ATTRIBUTE = "groupGlueCEUniqueId";

const GROUP_KEY = GROUP_ATTRIBUTE.toLowerCase();

/** A candidate's ad as one of a set. */
export class GroupAd extends ClassAd {
  readonly parent = undefined;

  constructor(
    private readonly own: Candidate,
    readonly set: readonly Candidate[],
  ) {
    super();
  }

  get weight(): number {
    return this.own.ad.weight;
  }

  names(): readonly string[] {
    return this.own.ad.names();
  }

  read(key: string, name: string, evaluation: Evaluation): Value | typeof ABSENT {
    return key === GROUP_KEY ? this.set.map(({ id }) => id) : this.own.ad.read(key, name, evaluation);
  }

  syntaxOf(name: string): Node | undefined {
    return name.toLowerCase() === GROUP_KEY ? undefined : this.own.ad.syntaxOf(name);
  }
}

export function offerOf({ ads, source }: Pick<KnownSite, "ads" | "source">): Offer {
  const table = new AdTable();
  const parts = new Map<string, number>();
  for (const { id } of ads) parts.set(id, (parts.get(id) ?? 0) + 1);
  const candidateOf = ({ site, id, queue, subCluster, attributes }: QueueAd): Candidate => {
    const nodes = attributes.DroverHostlist;
    const isPart = parts.get(id) !== 1 && typeof nodes === "string" && nodes !== "";
    const ad = table.addValues({ ...attributes, DroverSource: source, [GROUP_ATTRIBUTE]: [id] });
    return { site, id, queue, subCluster, hostlist: isPart ? nodes : null, ad };
  };
  return { table, candidates: ads.map(candidateOf) };
}

// The identifiers that a site's parts have in both versions of GLUE: ASCII, and distinct even to LDAP, which ignores case.

import { createHash } from "node:crypto";
import type { Queue, SiteModel, SubCluster } from "../../contracts/site-model.ts";

// An identifier joins up to four names, and slapd refuses one of more than about 240 characters.
const LONGEST_NAME = 48;
const LONGEST_HOST = 128;
const DIGEST_LENGTH = 8;

/** What could trouble a DN, a filter or an old client is written as in a URL. */
function plainName(name: string, longest = LONGEST_NAME): string {
  const hex = (byte: number): string => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  const plain = name.replace(/[^\w.-]/gu, (character) => Array.from(Buffer.from(character), hex).join(""));
  if (plain.length <= longest) return plain;
  const digest = createHash("sha256").update(name).digest("hex").slice(0, DIGEST_LENGTH);
  return `${plain.slice(0, longest - DIGEST_LENGTH - 1)}~${digest}`;
}

/** By name. Of names that differ only in letter case, the later ones get a number. */
export function plainNames(names: readonly string[]): ReadonlyMap<string, string> {
  const uses = new Map<string, number>();
  const plain = new Map<string, string>();
  for (const name of [...new Set(names)].sort()) {
    const count = (uses.get(plainName(name).toLowerCase()) ?? 0) + 1;
    uses.set(plainName(name).toLowerCase(), count);
    plain.set(name, count === 1 ? plainName(name) : `${plainName(name)}~${count}`);
  }
  return plain;
}

export class Identifiers {
  readonly site: string;
  readonly host: string;
  readonly service: string;
  readonly url: string;
  private readonly queues: ReadonlyMap<string, string>;
  private readonly subClusters: ReadonlyMap<string, string>;
  private readonly queuePrefix: string;

  constructor(model: SiteModel) {
    this.site = plainName(model.name);
    this.host = /^[\da-f:]*:[\da-f:.]*$/i.test(model.host) ? `[${model.host}]` : plainName(model.host, LONGEST_HOST);
    this.service = `${this.site}_drover`;
    this.url = `https://${this.host}:${model.port}`;
    this.queuePrefix = `${this.host}:${model.port}/drover-${plainName(model.batch.system)}-`;
    this.queues = plainNames(model.queues.map(({ name }) => name));
    this.subClusters = plainNames(model.subClusters.map(({ name }) => name));
  }

  queue({ name }: Queue): string {
    return `${this.queuePrefix}${this.queues.get(name)}`;
  }

  /** The cluster that is known by one of its queues, or that of the nodes in no queue. */
  cluster(queue: Queue | undefined): string {
    return queue ? `${this.site}/${this.queues.get(queue.name)}` : this.site;
  }

  subCluster({ name }: SubCluster): string {
    return `${this.site}:${this.subClusters.get(name)}`;
  }
}

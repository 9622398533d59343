// Gathers hosts and totals from the elements of gmond's or gmetad's XML, as they stream by.

import { oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import type { ObservedTotals } from "../../../contracts/observed.ts";
import { type Metric, mapHost, mapSums, type Sum } from "./ganglia-values.ts";
import type { Mapping } from "./mapping.ts";
import type { SourceHost, SourceTotals } from "./source-report.ts";
import type { Attributes, XmlListener } from "./xml-stream.ts";

/** A grid or a cluster. */
interface Scope {
  readonly name: string;
  readonly localTime: number | undefined;
  readonly sums: Map<string, Sum>;
  counts?: Pick<ObservedTotals, "hostsUp" | "hostsDown">;
  /** It lists its parts, so its own totals would count them twice. */
  hasParts: boolean;
}

interface OpenHost extends Omit<SourceHost, "samples" | "hardware"> {
  /** The moment from which the ages of its metrics count back, in seconds. */
  readonly writtenAt: number;
  /** How long it has been lost. Its metrics are judged as they were before that. */
  readonly lostFor: number;
  readonly metrics: Map<string, Metric>;
}

const MAX_HOSTS = 50_000;
const ROOT = "GANGLIA_XML";
// Both as gmetad judges a host. The second is for one that gives no TMAX.
const LOST_AFTER_PERIODS = 4;
const LOST_AFTER_SECONDS = 60;
const LATEST_TIME = 2 ** 33;

export class GangliaDocument implements XmlListener {
  readonly hosts: SourceHost[] = [];
  readonly totals: SourceTotals[] = [];
  private readonly wanted: ReadonlySet<string>;
  private readonly scopes: Scope[] = [];
  private host: OpenHost | undefined;
  private begun = false;

  constructor(private readonly mapping: Mapping) {
    this.wanted = new Set(mapping.flatMap(({ from }) => from.inputs.map((name) => name.toLowerCase())));
  }

  open(name: string, attribute: Attributes): void {
    if (!this.begun && name !== ROOT) throw new Error(`this is not Ganglia's XML: it begins with <${name}>`);
    this.begun = true;
    if (name === "METRIC") this.takeMetric(attribute);
    else if (name === "METRICS") this.takeSum(attribute);
    else if (name === "HOSTS") this.takeCounts(attribute);
    else if (name === "HOST" || name === "CLUSTER" || name === "GRID") this.openPart(name, attribute);
  }

  close(name: string): void {
    if (name === "HOST" && this.host) {
      const { host, address, cluster, reportedAt, lost, metrics } = this.host;
      this.hosts.push({ host, address, cluster, reportedAt, lost, ...mapHost(this.mapping, metrics) });
      this.host = undefined;
    }
    const scope = name === "CLUSTER" || name === "GRID" ? this.scopes.pop() : undefined;
    if (scope?.counts && !scope.hasParts) {
      const reportedAt = scope.localTime ? scope.localTime * 1000 : undefined;
      this.totals.push({ name: scope.name, reportedAt, ...scope.counts, ...mapSums(this.mapping, scope.sums) });
    }
  }

  private openPart(element: string, attribute: Attributes): void {
    if (this.host) throw new Error(`<${element}> inside a <HOST>`);
    if (this.hosts.length + this.totals.length >= MAX_HOSTS) throw new Error(`more than ${MAX_HOSTS} hosts`);
    const name = kept(attribute("NAME") ?? "");
    if (name === "" && element === "HOST") throw new Error("<HOST> has no NAME");
    const outer = this.scopes.at(-1);
    if (outer) outer.hasParts = true;
    if (element === "HOST") this.host = openHost(name, attribute, outer);
    else this.scopes.push({ name, localTime: whole(attribute, "LOCALTIME"), sums: new Map(), hasParts: false });
  }

  private takeMetric(attribute: Attributes): void {
    const name = attribute("NAME")?.toLowerCase() ?? "";
    if (!this.host || !this.wanted.has(name)) return;
    const { writtenAt, lostFor, metrics } = this.host;
    const text = attribute("VAL") ?? "";
    const value = attribute("TYPE") === "string" ? kept(text) : finite(text);
    const age = Math.max(whole(attribute, "TN") ?? 0, 0);
    const period = whole(attribute, "TMAX") ?? 0;
    const lifetime = whole(attribute, "DMAX") ?? 0;
    const overdue = period > 0 && attribute("SLOPE") !== "zero" && age - lostFor >= LOST_AFTER_PERIODS * period;
    const stale = overdue || (lifetime > 0 && age - lostFor > lifetime);
    if (value !== undefined) metrics.set(name, { value, time: Math.max(writtenAt - age, 0) * 1000, stale });
  }

  private takeSum(attribute: Attributes): void {
    const name = attribute("NAME")?.toLowerCase() ?? "";
    if (!this.wanted.has(name)) return;
    const sum = finite(attribute("SUM") ?? "");
    const count = whole(attribute, "NUM") ?? 0;
    if (sum !== undefined && count > 0) this.scopes.at(-1)?.sums.set(name, { sum, count });
  }

  private takeCounts(attribute: Attributes): void {
    const scope = this.scopes.at(-1);
    const count = (name: string): number => Math.max(whole(attribute, name) ?? 0, 0);
    if (scope) scope.counts = { hostsUp: count("UP"), hostsDown: count("DOWN") };
  }
}

function openHost(host: string, attribute: Attributes, cluster: Scope | undefined): OpenHost {
  const reported = whole(attribute, "REPORTED");
  if (reported === undefined) throw new Error(`the host ${host} has no REPORTED`);
  const age = Math.max(whole(attribute, "TN") ?? (cluster?.localTime ?? reported) - reported, 0);
  const patience = LOST_AFTER_PERIODS * (whole(attribute, "TMAX") ?? 0) || LOST_AFTER_SECONDS;
  const lifetime = whole(attribute, "DMAX") ?? 0;
  const isLost = age >= patience || (lifetime > 0 && age > lifetime);
  return {
    host,
    address: kept(attribute("IP") ?? "") || undefined,
    cluster: cluster?.name,
    reportedAt: reported * 1000,
    lost: isLost ? `Ganglia has not heard it for ${formatDuration(age * 1000)}` : undefined,
    writtenAt: reported + age,
    lostFor: isLost ? age : 0,
    metrics: new Map([["reported", { value: reported, time: reported * 1000, stale: false }]]),
  };
}

/** A copy, since a slice of the document would keep its whole chunk in memory. */
function kept(text: string): string {
  return Buffer.from(oneLine(text, 255)).toString();
}

function finite(text: string): number | undefined {
  return text.trim() !== "" && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

function whole(attribute: Attributes, name: string): number | undefined {
  const text = attribute(name);
  if (text === undefined || text === "") return undefined;
  const value = Number(text);
  if (!Number.isInteger(value) || Math.abs(value) > LATEST_TIME) {
    throw new Error(`${name} should be a whole number, not "${oneLine(text, 40)}"`);
  }
  // A clock that has stepped back gives a negative age, which gmond prints without a sign.
  return name === "TN" && value >= 2 ** 31 ? 0 : value;
}

// Gathers the MPI services and their downtimes from GOCDB's answers. A faulty record is left out, with a warning.

import { InputError } from "../../base/errors.ts";
import { NODE_NAME } from "../../base/hostlist.ts";
import { oneLine, plural, sameName } from "../../base/text.ts";
import { type Downtime, serviceKey } from "./service.ts";
import { type GocdbSettings, HOST_NAME, MAX_SERVICES } from "./settings.ts";
import { childOf, fieldOf, readRecords, type XmlElement } from "./xml-records.ts";

export interface GocdbService {
  /** As GOCDB spells it. */
  readonly site: string;
  readonly host: string;
}

export interface GocdbListing {
  readonly services: readonly GocdbService[];
  readonly downtimes: readonly Downtime[];
  readonly warnings: readonly string[];
}

export interface Page {
  readonly records: number;
  /** Only a paged answer has one, even the last. */
  readonly nextCursor?: string;
  /** It holds as many records as a page can. */
  readonly full: boolean;
}

export type GocdbFilter = Pick<GocdbSettings, "service_type" | "scope" | "only_production" | "only_monitored">;

const MAX_DOWNTIMES = 20_000;
const MAX_WARNINGS = 20;
const MAX_TYPES_NAMED = 8;

class FaultyRecord extends Error {}

export class ListingBuilder {
  private readonly services = new Map<string, GocdbService>();
  private readonly downtimes = new Map<string, Downtime>();
  private readonly otherTypes = new Set<string>();
  private readonly warnings: string[] = [];
  private unspokenWarnings = 0;
  private filteredOut = 0;

  constructor(private readonly filter: GocdbFilter) {}

  add(xml: string, source: string): Page {
    let records = 0;
    let meta: XmlElement | undefined;
    readRecords(xml, source, (record) => {
      if (record.name === "META") {
        meta = record;
        return;
      }
      records += 1;
      try {
        this.take(record);
      } catch (error) {
        if (!(error instanceof FaultyRecord)) throw error;
        this.warn(`${source}:${record.line}: a ${record.name} is left out: ${error.message}`);
      }
    });
    const pageSize = Number(meta && fieldOf(meta, "MAX_PAGE_SIZE"));
    return { records, nextCursor: meta && cursorOf(meta), full: pageSize > 0 && records >= pageSize };
  }

  warn(warning: string): void {
    if (this.warnings.length < MAX_WARNINGS) this.warnings.push(warning);
    else this.unspokenWarnings += 1;
  }

  finish(): GocdbListing {
    const warnings = [...this.warnings];
    if (this.unspokenWarnings > 0) warnings.push(`and ${plural(this.unspokenWarnings, "more warning")}`);
    if (this.services.size === 0) warnings.push(this.whyEmpty());
    return { services: [...this.services.values()], downtimes: [...this.downtimes.values()], warnings };
  }

  private take(record: XmlElement): void {
    if (record.name !== "SERVICE_ENDPOINT" && record.name !== "DOWNTIME") {
      throw new Error(`expected the answer to get_service_endpoint or get_downtime, not <${record.name}>`);
    }
    const type = fieldOf(record, "SERVICE_TYPE");
    if (type === "") throw new FaultyRecord("it has no SERVICE_TYPE");
    const wanted = this.filter.service_type.some((name) => sameName(name, type));
    if (record.name === "DOWNTIME") {
      if (wanted) this.takeDowntime(record);
    } else if (wanted) this.takeService(record);
    else if (this.otherTypes.size < MAX_TYPES_NAMED) this.otherTypes.add(oneLine(type, 40));
  }

  private takeService(record: XmlElement): void {
    const { only_production, only_monitored, scope } = this.filter;
    const scopes = childOf(record, "SCOPES")?.children.map(({ text }) => text.trim()) ?? [];
    const passes =
      (!only_production || saysYes(record, "IN_PRODUCTION")) &&
      (!only_monitored || saysYes(record, "NODE_MONITORED")) &&
      (scope?.some((wanted) => scopes.some((name) => sameName(name, wanted))) ?? true);
    if (!passes) {
      this.filteredOut += 1;
      return;
    }
    const service = { site: nameIn(record, "SITENAME", NODE_NAME), host: hostOf(record) };
    this.services.set(serviceKey(service), service);
    if (this.services.size > MAX_SERVICES) throw new InputError(`more services than the limit of ${MAX_SERVICES}`);
  }

  private takeDowntime(record: XmlElement): void {
    const host = hostOf(record);
    const [start, end] = [timeIn(record, "START_DATE"), timeIn(record, "END_DATE")];
    if (end <= start) throw new FaultyRecord("it does not end after its start");
    const classification = record.attributes.get("CLASSIFICATION") ?? "";
    const id = `gocdb/${oneLine(record.attributes.get("ID") ?? String(start), 40)}/${host}`;
    this.downtimes.set(id, {
      id,
      origin: "gocdb",
      host,
      start,
      end,
      scheduled: isFirstOf("CLASSIFICATION", classification, "SCHEDULED", "UNSCHEDULED"),
      outage: isFirstOf("SEVERITY", fieldOf(record, "SEVERITY"), "OUTAGE", "WARNING"),
      reason: oneLine(fieldOf(record, "DESCRIPTION"), 200),
    });
    if (this.downtimes.size > MAX_DOWNTIMES) throw new InputError(`more downtimes than the limit of ${MAX_DOWNTIMES}`);
  }

  private whyEmpty(): string {
    const wanted = this.filter.service_type.join(" or ");
    if (this.filteredOut > 0) {
      const found = `GOCDB lists ${plural(this.filteredOut, "service")} of type ${wanted}`;
      return `${found}, but only_production, only_monitored and scope leave none`;
    }
    const others = this.otherTypes.size > 0 ? `; its types include ${[...this.otherTypes].join(", ")}` : "";
    return `GOCDB lists no service of type ${wanted}${others}`;
  }
}

/** Only the cursor is taken from the link, so that an answer cannot lead to another server. */
function cursorOf(meta: XmlElement): string | undefined {
  const link = meta.children.find(({ name, attributes }) => name === "LINK" && attributes.get("REL") === "next");
  return link && (/[?&;]next_cursor=(\d{1,20})(&|$)/.exec(link.attributes.get("HREF") ?? "")?.[1] ?? "");
}

function hostOf(record: XmlElement): string {
  return nameIn(record, "HOSTNAME", HOST_NAME).toLowerCase();
}

function nameIn(record: XmlElement, field: string, pattern: RegExp): string {
  const name = fieldOf(record, field);
  if (pattern.test(name)) return name;
  throw new FaultyRecord(name === "" ? `it has no ${field}` : `${field} is not a name: "${oneLine(name, 60)}"`);
}

function saysYes(record: XmlElement, field: string): boolean {
  return isFirstOf(field, fieldOf(record, field), "Y", "N");
}

function isFirstOf(field: string, value: string, first: string, second: string): boolean {
  if (sameName(value.trim(), first)) return true;
  if (sameName(value.trim(), second)) return false;
  throw new FaultyRecord(`${field} is "${oneLine(value, 40)}", not ${first} or ${second}`);
}

function timeIn(record: XmlElement, field: string): number {
  const seconds = fieldOf(record, field);
  if (/^\d{1,11}$/.test(seconds)) return Number(seconds) * 1000;
  throw new FaultyRecord(`${field} is "${oneLine(seconds, 40)}", not seconds since 1970`);
}

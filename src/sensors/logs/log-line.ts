// Reads one line of syslog (RFC 3164, RFC 5424, rsyslog's files), of dmesg, or of NVIDIA's fabric manager.

import { parseRecord } from "./kmsg.ts";
import { FABRIC_MANAGER } from "./nvidia-codes.ts";
import { KERNEL } from "./rule.ts";

export type Stamp =
  | { readonly kind: "exact"; readonly ms: number }
  /** In local time. `month` counts from 0. */
  | { readonly kind: "yearless"; readonly month: number; readonly day: number; readonly time: string }
  | { readonly kind: "since-boot"; readonly ms: number }
  | { readonly kind: "none" };

export interface LogLine {
  readonly stamp: Stamp;
  readonly host?: string;
  readonly program: string;
  readonly text: string;
}

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MAX_TEXT = 2048;

// The priority as it is sent, or as `dmesg -x` words it.
const PRIORITY = /^(?:<\d{1,3}>|[a-z\d]{3,8} *:[a-z]{3,6} *: )/;
const RFC_5424 = /^1 (\S+) (\S+) (\S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+)(?: \ufeff?|$)/;
const TRADITIONAL = /^([A-Za-z]{3}) +(\d\d?) (?:(\d{4}) )?(\d\d:\d\d:\d\d(?:\.\d+)?) /;
const ISO = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:([.,])(\d+))?(Z|[+-]\d\d:?\d\d)?(?: |$)/;
const HOST_AND_TAG = /^(?:(\S*[^\s:]) +)??([^\s:[]+)(?:\[[^\]\s]*\])?:(?: +|$)/;
const SINCE_BOOT = /^\[ *(\d+\.\d+)\](?:\[ *[TC]\d+\])? ?/;
const DMESG_DATE = /^\[[A-Za-z]{3} ([A-Za-z]{3}) +(\d\d?) (\d\d:\d\d:\d\d) (\d{4})\] ?/;
const FABRIC_MANAGER_DATE = /^\[([A-Za-z]{3}) (\d\d) (\d{4}) (\d\d:\d\d:\d\d)\] \[\w+\] \[tid \d+\] /;
const REPEATED = /^message repeated \d+ times: \[ ?(.*)\]$/;

/** Undefined if it has none of the known forms, or an impossible date. */
export function parseLogLine(raw: string): LogLine | undefined {
  const line = raw.replace(/^\ufeff/, "").replace(PRIORITY, "");
  const parsed = rfc5424(line) ?? traditional(line) ?? iso(line) ?? bracketed(line) ?? kernelRecord(line);
  if (parsed === undefined || (parsed.stamp.kind === "exact" && Number.isNaN(parsed.stamp.ms))) return undefined;
  let text = parsed.text.trim();
  text = REPEATED.exec(text)?.[1] ?? text;
  if (parsed.program === KERNEL) text = text.replace(SINCE_BOOT, "");
  return { ...parsed, text: text.slice(0, MAX_TEXT) };
}

/** NaN for a day that the month lacks. */
export function localTime(year: number, month: number, day: number, time: string): number {
  const date = new Date(Date.UTC(year, month, day));
  return date.getUTCMonth() === month ? Date.parse(`${date.toISOString().slice(0, 10)}T${time}`) : Number.NaN;
}

const monthOf = (name: string): number => MONTHS.indexOf(name.toLowerCase());

function dated(year: string, month: string, day: string, time: string): Stamp {
  return { kind: "exact", ms: localTime(Number(year), monthOf(month), Number(day), time) };
}

function isoStamp([, date, time, , fraction = "0", zone = ""]: RegExpExecArray): Stamp {
  return { kind: "exact", ms: Date.parse(`${date}T${time}.${fraction}${zone}`) };
}

function rfc5424(line: string): LogLine | undefined {
  const [header, time = "", host, program = ""] = RFC_5424.exec(line) ?? [];
  const match = ISO.exec(time);
  if (header === undefined || (!match && time !== "-")) return undefined;
  const stamp: Stamp = match ? isoStamp(match) : { kind: "none" };
  return { stamp, host: host === "-" ? undefined : host, program, text: line.slice(header.length) };
}

function traditional(line: string): LogLine | undefined {
  const [header, month = "", day = "", year, time = ""] = TRADITIONAL.exec(line) ?? [];
  if (header === undefined || monthOf(month) < 0) return undefined;
  const yearless: Stamp = { kind: "yearless", month: monthOf(month), day: Number(day), time };
  return tagged(year === undefined ? yearless : dated(year, month, day, time), line.slice(header.length));
}

function iso(line: string): LogLine | undefined {
  const match = ISO.exec(line);
  if (!match) return undefined;
  const rest = line.slice(match[0].length);
  // Only dmesg writes a comma before the fraction.
  return match[3] === "," ? { stamp: isoStamp(match), program: KERNEL, text: rest } : tagged(isoStamp(match), rest);
}

function tagged(stamp: Stamp, rest: string): LogLine {
  const [header, host, program = ""] = HOST_AND_TAG.exec(rest) ?? [];
  if (header !== undefined) return { stamp, host, program, text: rest.slice(header.length) };
  const [first = "", ...words] = rest.split(" ");
  return { stamp, host: first, program: "", text: words.join(" ") };
}

function bracketed(line: string): LogLine | undefined {
  const after = (header: string, stamp: Stamp, program = KERNEL): LogLine => ({
    stamp,
    program,
    text: line.slice(header.length),
  });
  const sinceBoot = SINCE_BOOT.exec(line);
  if (sinceBoot) return after(sinceBoot[0], { kind: "since-boot", ms: Number(sinceBoot[1]) * 1000 });
  const dmesg = DMESG_DATE.exec(line);
  if (dmesg) {
    const [header, month = "", day = "", time = "", year = ""] = dmesg;
    return after(header, dated(year, month, day, time));
  }
  const [header, month = "", day = "", year = "", time = ""] = FABRIC_MANAGER_DATE.exec(line) ?? [];
  return header === undefined ? undefined : after(header, dated(year, month, day, time), FABRIC_MANAGER);
}

function kernelRecord(line: string): LogLine | undefined {
  const record = parseRecord(line);
  return record && { stamp: { kind: "since-boot", ms: record.atMs }, program: KERNEL, text: record.text };
}

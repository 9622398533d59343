// Finds the events in one old log, and dates them.

import { createHash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import { NODE_NAME } from "../../../base/hostlist.ts";
import type { NewEvent } from "../../../contracts/events.ts";
import { type HostNames, withoutDomain } from "../../logs/host-names.ts";
import { type LogLine, localTime, parseLogLine, type Stamp } from "../../logs/log-line.ts";
import { describeLine, HOUR, KERNEL } from "../../logs/rule.ts";
import type { RuleSet } from "../../logs/rule-set.ts";

export interface OldLogOptions {
  readonly rules: RuleSet;
  readonly hosts: HostNames;
  /** Whose lines they all are, whatever host they name. */
  readonly node: string | undefined;
  /** Of the first line, where stamps have none. */
  readonly year: number | undefined;
  /** For stamps that count from the boot. */
  readonly bootMs: number | undefined;
  /** When the file was last written. */
  readonly writtenMs: number;
  readonly nowMs: number;
}

export interface OldEvent extends NewEvent {
  readonly time: number;
  /** The same whenever this line is imported. */
  readonly origin: string;
}

// Another time zone can put a line this far ahead.
const LEEWAY_MS = 26 * HOUR;
const HALF_YEAR = 6;
const LONGEST_LEAP_YEARS = 8;
const REMEMBERED_LINES = 200_000;

export class OldLog {
  /** The last three are among the matched. Those without a node, or in the future, give no event. */
  readonly counts = { read: 0, matched: 0, unreadable: 0, undated: 0, withoutNode: 0, future: 0 };
  /** A line number. */
  firstUnreadable: number | undefined;
  private lineNumber = 0;
  private stamped = false;
  private calendar: { year: number; month: number } | undefined;
  private readonly repeats = new Map<string, number>();

  constructor(private readonly options: OldLogOptions) {}

  take(saved: string): OldEvent | undefined {
    // dmesg and journalctl can write in colour.
    const raw = stripVTControlCharacters(saved);
    this.lineNumber++;
    if (raw.trim() === "") return undefined;
    this.counts.read++;
    const parsed = parseLogLine(raw);
    this.stamped ||= parsed !== undefined;
    // Among stamped lines a bare one is the rest of some message. Otherwise it may be from `dmesg -t`.
    const line = this.stamped ? parsed : bare(raw);
    if (line?.stamp.kind === "yearless") this.turnCalendar(line.stamp.month);
    const meaning = line && this.options.rules.match(line.program, line.text);
    if (!line || !meaning) return parsed ? undefined : this.unreadable();
    const time = this.timeOf(line.stamp);
    if (Number.isNaN(time)) return this.unreadable();

    this.counts.matched++;
    const node = this.nodeOf(line.host);
    if (node === undefined) return this.skip("withoutNode");
    if (time !== undefined && time > this.options.nowMs + LEEWAY_MS) return this.skip("future");
    if (time === undefined) this.counts.undated++;
    return {
      type: `log.${meaning.reason}`,
      node,
      severity: meaning.severity,
      message: `imported${time === undefined ? ", time unknown" : ""}: ${describeLine(meaning, line.text)}`,
      time: Math.floor(Math.min(time ?? this.options.writtenMs, this.options.nowMs)),
      origin: this.originOf(node, time, line),
    };
  }

  private skip(why: "withoutNode" | "future"): undefined {
    this.counts[why]++;
    return undefined;
  }

  private unreadable(): undefined {
    this.counts.unreadable++;
    this.firstUnreadable ??= this.lineNumber;
    return undefined;
  }

  private nodeOf(host: string | undefined): string | undefined {
    const { node, hosts } = this.options;
    if (node !== undefined || host === undefined || !NODE_NAME.test(host)) return node;
    return hosts.nodeOf(host) ?? withoutDomain(host);
  }

  /** Lines from many hosts are not quite in order, so around New Year it also turns back. */
  private turnCalendar(month: number): void {
    if (this.options.year === undefined) return;
    const before = this.calendar ?? { year: this.options.year, month };
    let { year } = before;
    if (before.month - month > HALF_YEAR) year++;
    else if (before.month === 0 && month === 11 && year > this.options.year) year--;
    this.calendar = { year, month };
  }

  /** Undefined if it cannot be known; NaN for an impossible date. */
  private timeOf(stamp: Stamp): number | undefined {
    const { bootMs, writtenMs } = this.options;
    if (stamp.kind === "exact") return stamp.ms;
    if (stamp.kind === "since-boot") return bootMs === undefined ? undefined : bootMs + stamp.ms;
    if (stamp.kind === "none") return undefined;
    const inYear = (year: number): number => localTime(year, stamp.month, stamp.day, stamp.time);
    if (this.calendar) return inYear(this.calendar.year);
    const latest = new Date(writtenMs + LEEWAY_MS);
    for (let back = 0; back <= LONGEST_LEAP_YEARS; back++) {
      const time = inYear(latest.getFullYear() - back);
      if (time <= latest.getTime()) return time;
    }
    return Number.NaN;
  }

  /** Equal lines within one second are told apart by counting them. */
  private originOf(node: string, time: number | undefined, { stamp, text }: LogLine): string {
    const identity = JSON.stringify([withoutDomain(node.toLowerCase()), time ?? stamp, text]);
    const digest = createHash("sha256").update(identity).digest().toString("base64url", 0, 18);
    const repeat = (this.repeats.get(digest) ?? 0) + 1;
    if (repeat === 1 && this.repeats.size >= REMEMBERED_LINES) this.repeats.clear();
    this.repeats.set(digest, repeat);
    return `syslog ${digest} ${repeat}`;
  }
}

function bare(raw: string): LogLine {
  return { stamp: { kind: "none" }, program: KERNEL, text: raw.trim() };
}

// Turns syslog lines into events and warnings. Anyone can send a line under any name, so nothing here is critical.

import type { Clock } from "../../../base/clock.ts";
import { oneLine } from "../../../base/text.ts";
import { FINDINGS } from "../../../contracts/findings.ts";
import type { PluginContext } from "../../../plugins/plugin.ts";
import { HostNames } from "../../logs/host-names.ts";
import { LogEvents } from "../../logs/log-events.ts";
import { LogFaults, remainingMs } from "../../logs/log-faults.ts";
import { parseLogLine } from "../../logs/log-line.ts";
import { describeLine, HOUR, KERNEL, type Meaning } from "../../logs/rule.ts";
import type { RuleSet } from "../../logs/rule-set.ts";

// The head may never see the line that tells of the next boot.
const LONGEST_MS = 24 * HOUR;
const NAMES_LAST_MS = 1000;
const RENEW_MS = 1000;
const BOOT_LINE = /^Linux version \d/;

interface NodeState {
  readonly faults: LogFaults;
  /** When each warning was last published, by id. */
  readonly warnedAt: Map<string, number>;
}

export class LineJudge {
  readonly counts = { lines: 0, matched: 0, unreadable: 0 };
  private readonly events: LogEvents;
  private readonly nodes = new Map<string, NodeState>();
  private names: { readonly hosts: HostNames; readonly until: number } | undefined;

  constructor(
    private readonly rules: RuleSet,
    private readonly nodeNames: () => ReadonlySet<string>,
    private readonly clock: Clock,
    private readonly context: PluginContext,
  ) {
    this.events = new LogEvents(clock, context);
  }

  /** True if it made an event. */
  take(raw: string): boolean {
    if (raw.trim() === "") return false;
    this.counts.lines++;
    const line = parseLogLine(raw);
    if (line === undefined) {
      this.counts.unreadable++;
      return false;
    }
    const { host, program, text } = line;
    if (program === KERNEL && BOOT_LINE.test(text)) this.booted(this.nodeOf(host));
    const meaning = this.rules.match(program, text);
    if (meaning === undefined) return false;
    this.counts.matched++;
    const node = this.nodeOf(host);
    const source = node === undefined && host !== undefined ? `syslog of ${oneLine(host, 128)}` : "syslog";
    const message = `${source}: ${describeLine(meaning, text)}`;
    const reported = this.events.report(meaning.reason, { node, severity: meaning.severity, message });
    if (node !== undefined) this.warn(node, meaning, text);
    return reported;
  }

  close(): void {
    this.events.close();
  }

  private nodeOf(host: string | undefined): string | undefined {
    const now = this.clock.monotonic();
    if (!this.names || now >= this.names.until) {
      this.names = { hosts: new HostNames(this.nodeNames()), until: now + NAMES_LAST_MS };
    }
    return host === undefined ? undefined : this.names.hosts.nodeOf(host);
  }

  /** Published only when a line comes, so that `drover node clear` ends it. */
  private warn(node: string, meaning: Meaning, text: string): void {
    const now = this.clock.monotonic();
    const state = this.nodes.get(node) ?? { faults: new LogFaults(), warnedAt: new Map<string, number>() };
    this.nodes.set(node, state);
    const message = oneLine(describeLine(meaning, text));
    const fault = state.faults.note(meaning, { sequence: this.counts.lines, atMs: now, text: "" });
    const id = `syslog-${meaning.reason}`;
    if (!fault || now - (state.warnedAt.get(id) ?? -RENEW_MS) < RENEW_MS) return;
    state.warnedAt.set(id, now);
    const validMs = Math.ceil(Math.min(remainingMs(fault, now), LONGEST_MS));
    this.context.publish(FINDINGS, { node, results: [{ id, status: "warning", message }], validMs, failAfter: 1 });
  }

  private booted(node: string | undefined): void {
    const state = node === undefined ? undefined : this.nodes.get(node);
    if (node === undefined || state === undefined) return;
    this.nodes.delete(node);
    const results = [...state.warnedAt.keys()].map((id) => ({ id, status: "ok", message: "it has rebooted" }) as const);
    this.context.publish(FINDINGS, { node, results, validMs: 1, clearAfter: 1 });
  }
}

// One check's view of the kernel log: reads each line once, reports those that match, and remembers the faults.

import { join } from "node:path";
import type { Timer } from "../../../base/clock.ts";
import { codeOf, messageOf } from "../../../base/errors.ts";
import { oneLine, plural } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { KernelEvents } from "../../../sensors/logs/kernel-events.ts";
import {
  followKmsg,
  type KernelRecord,
  readKmsg,
  recordSieve,
  recordsAmong,
  spanOf,
} from "../../../sensors/logs/kmsg.ts";
import { type LogFault, LogFaults, type NotedLine } from "../../../sensors/logs/log-faults.ts";
import { describeLine, KERNEL, type Meaning } from "../../../sensors/logs/rule.ts";
import type { RuleSet } from "../../../sensors/logs/rule-set.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { recall, remember } from "./kernel-memory.ts";

/** Why the log is not read. */
interface Obstacle {
  /** Healthy machines have it too. */
  readonly usual: boolean;
  readonly message: string;
}

const ABSENT: Obstacle = { usual: true, message: "kernel log: not present" };
const FORBIDDEN: Obstacle = { usual: true, message: "kernel log: not read, since that needs root or CAP_SYSLOG" };
const LOOK_AGAIN_MS = 600_000;
const RESTART_MS = 100;
const MINUTE_MS = 60_000;
// An Xid leaves out the function, which for a GPU is 0.
const GPU_ADDRESS = /^NVRM: (?:Xid \((?:PCI:)?|GPU (?:at )?|The NVIDIA GPU )([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2})/i;

export class KernelWatch {
  private readonly path: string;
  private readonly memoryPath: string | undefined;
  private readonly bootId: string;
  private readonly sieve: RegExp;
  private readonly faults = new LogFaults();
  /** The same faults by PCI address, since `faults` keeps only the latest line of a kind. */
  private readonly gpuFaults = new Map<string, LogFaults>();
  /** What turns the monotonic clock into the time since boot. */
  private readonly bootOffsetMs: number;
  /** Sequence numbers: of the last line that was read, that had its event, and that was cleared. */
  private read = -1;
  private reported = -1;
  private cleared = -1;
  private unsaved = false;
  private obstacle: Obstacle | undefined;
  private lookAt = 0;
  private stopFollowing: (() => void) | undefined;
  private restart: Timer | undefined;

  constructor(
    private readonly machine: Machine,
    private readonly id: string,
    private readonly rules: RuleSet,
    private readonly wake: () => void,
  ) {
    const { root, stateDir, files, clock } = machine;
    this.path = join(root, "dev/kmsg");
    this.sieve = recordSieve(rules.kernelBeginnings());
    this.memoryPath = stateDir && join(stateDir, `kernel-log-${id}.json`);
    this.bootId = files.read("proc/sys/kernel/random/boot_id")?.trim() ?? "";
    const uptime = Number.parseFloat(files.read("proc/uptime") ?? "");
    this.bootOffsetMs = (uptime || 0) * 1000 - clock.monotonic();

    const memory = this.memoryPath && recall(this.memoryPath, this.bootId);
    if (!memory) return;
    this.reported = memory.reported;
    this.cleared = memory.cleared;
    // Judged anew, since the rules may have changed.
    this.noteAgain(memory.lines);
  }

  /** Reads what is new, unless a child is following the log already. */
  look(): Obstacle | undefined {
    const now = this.machine.clock.monotonic();
    if (this.stopFollowing === undefined && now >= this.lookAt) {
      this.obstacle = this.catchUp();
      if (this.obstacle?.usual) this.lookAt = now + LOOK_AGAIN_MS;
      else if (this.obstacle === undefined && this.memoryPath !== undefined) this.follow();
    }
    this.save();
    return this.obstacle;
  }

  standing(): LogFault[] {
    return this.faults.standing(this.sinceBootMs());
  }

  blamedGpus(): string[] {
    const now = this.sinceBootMs();
    return [...this.gpuFaults].filter(([, faults]) => faults.standing(now).length > 0).map(([address]) => address);
  }

  clear(): void {
    this.keepOnly([]);
  }

  /** Other faults stand. */
  forgetGpus(addresses: readonly string[]): void {
    if (!addresses.some((address) => this.gpuFaults.has(address))) return;
    this.keepOnly(this.lines().filter(({ text }) => !addresses.includes(gpuIn(text) ?? "")));
    this.wake();
  }

  close(): void {
    this.restart?.cancel();
    this.stopFollowing?.();
    this.save();
  }

  private keepOnly(lines: readonly NotedLine[]): void {
    this.cleared = Math.max(this.read, this.reported);
    this.faults.clear();
    this.gpuFaults.clear();
    this.noteAgain(lines);
    this.unsaved = true;
    this.save();
  }

  /** In the order in which they were logged. */
  private lines(): NotedLine[] {
    const all = [this.faults, ...this.gpuFaults.values()].flatMap((faults) => faults.lines());
    return [...new Map(all.map((line) => [line.sequence, line])).values()].sort((a, b) => a.sequence - b.sequence);
  }

  private noteAgain(lines: readonly NotedLine[]): void {
    for (const line of lines) {
      const meaning = this.rules.match(KERNEL, line.text);
      if (meaning) this.note(meaning, line);
    }
  }

  private note(meaning: Meaning, line: NotedLine): LogFault | undefined {
    const gpu = gpuIn(line.text);
    if (gpu !== undefined) {
      const faults = this.gpuFaults.get(gpu) ?? new LogFaults();
      this.gpuFaults.set(gpu, faults);
      faults.note(meaning, line);
    }
    return this.faults.note(meaning, line);
  }

  private sinceBootMs(): number {
    return this.machine.clock.monotonic() + this.bootOffsetMs;
  }

  private catchUp(): Obstacle | undefined {
    let strange: string | undefined;
    try {
      const present = readKmsg(this.path, (lines) => {
        strange ??= lines.find((line) => line.trim() !== "");
        this.take(lines, false);
      });
      if (!present) return ABSENT;
    } catch (error) {
      const code = codeOf(error) ?? "";
      if (["EPERM", "EACCES"].includes(code)) return FORBIDDEN;
      if (["ENOENT", "ENOTDIR", "ENXIO", "ENODEV"].includes(code)) return ABSENT;
      return { usual: false, message: `cannot read ${this.path}: ${messageOf(error)}` };
    }
    if (this.read >= 0 || strange === undefined) return undefined;
    return { usual: false, message: `${this.path} holds no kernel records; it begins "${oneLine(strange, 60)}"` };
  }

  /** The child ends when the kernel overwrites a line that it has not read. While it cannot run, each round reads. */
  private follow(): void {
    const readBefore = this.read;
    const ended = (): void => {
      this.stopFollowing = undefined;
      if (this.read > readBefore) this.restart = this.machine.clock.after(RESTART_MS, () => this.follow());
    };
    try {
      this.stopFollowing ??= followKmsg(this.path, (lines) => this.take(lines, true), ended);
    } catch {
      ended();
    }
  }

  private reportLost(lost: number): void {
    const message = `the kernel overwrote ${plural(lost, "line")} of its log before they were read`;
    this.machine.shared(KernelEvents).report(this.read, "lines-lost", { severity: "warning", message });
  }

  private take(lines: readonly string[], live: boolean): void {
    const before = this.read;
    const span = spanOf(lines);
    if (span === undefined || span.last <= before) return;
    this.read = span.last;
    if (live && before >= 0 && span.first > before + 1) this.reportLost(span.first - before - 1);
    let news = false;
    for (const record of recordsAmong(lines, this.sieve)) {
      if (record.sequence > before) news = this.judge(record, live) || news;
    }
    // In a flood the rest waits for the next round.
    if (news) this.save();
  }

  /** True if it made an event. */
  private judge({ sequence, atMs, text }: KernelRecord, live: boolean): boolean {
    const meaning = this.rules.match(KERNEL, text);
    if (meaning === undefined) return false;
    // The kernel's stamps drift from the uptime, so they date only the lines that were not seen coming.
    const ageMs = live ? 0 : Math.max(this.sinceBootMs() - atMs, 0);
    const line = { sequence, atMs: this.sinceBootMs() - ageMs, text };
    const fault = sequence > this.cleared ? this.note(meaning, line) : undefined;
    if (fault && live) this.wake();
    this.unsaved = true;
    if (sequence <= this.reported) return false;
    this.reported = sequence;
    const age = ageMs >= MINUTE_MS ? ` (logged ${formatDuration(ageMs)} ago)` : "";
    // The event names the check only if the check's own message is about this line.
    const check = fault && fault === this.standing()[0] ? this.id : undefined;
    const occurrence = { severity: meaning.severity, message: describeLine(meaning, text) + age, check };
    return this.machine.shared(KernelEvents).report(sequence, meaning.reason, occurrence);
  }

  private save(): void {
    if (!this.unsaved || this.memoryPath === undefined) return;
    const { bootId, reported, cleared } = this;
    this.unsaved = !remember(this.memoryPath, { bootId, reported, cleared, lines: this.lines() });
  }
}

function gpuIn(text: string): string | undefined {
  const address = GPU_ADDRESS.exec(text)?.[1];
  return address && `${address.toLowerCase()}.0`;
}

// The matching lines that still count against one node.

import type { Meaning } from "./rule.ts";

export interface NotedLine {
  /** Grows with each line. */
  readonly sequence: number;
  readonly atMs: number;
  readonly text: string;
}

export interface LogFault {
  readonly meaning: Meaning;
  /** The latest ones, as many as the rule counts; oldest first. */
  readonly lines: readonly NotedLine[];
}

const MAX_FAULTS = 200;

export class LogFaults {
  private readonly faults = new Map<string, LogFault>();

  /** Gives the fault, if this line makes or renews one. A line that was noted before changes nothing. */
  note(meaning: Meaning, line: NotedLine): LogFault | undefined {
    if (meaning.lastsMs === 0 || meaning.severity === "info") return undefined;
    // A milder line with the same code must not hide a fatal one.
    const key = `${meaning.reason} ${meaning.severity}`;
    const earlier = this.faults.get(key)?.lines ?? [];
    if (line.sequence <= (earlier.at(-1)?.sequence ?? -1)) return undefined;
    if (earlier.length === 0 && this.faults.size >= MAX_FAULTS) return undefined;
    const fault = { meaning, lines: [...earlier, line].slice(-(meaning.count ?? 1)) };
    this.faults.set(key, fault);
    return remainingMs(fault, line.atMs) > 0 ? fault : undefined;
  }

  /** Critical ones first, and then in the order in which they began. */
  standing(nowMs: number): LogFault[] {
    const rank = ({ meaning }: LogFault): number => (meaning.severity === "critical" ? 0 : 1);
    return [...this.faults.values()].filter((fault) => remainingMs(fault, nowMs) > 0).sort((a, b) => rank(a) - rank(b));
  }

  /** Noting these again gives the same faults. */
  lines(): NotedLine[] {
    return [...this.faults.values()].flatMap(({ lines }) => lines);
  }

  clear(): void {
    this.faults.clear();
  }
}

export function remainingMs({ meaning, lines }: LogFault, nowMs: number): number {
  const [oldest] = lines;
  return oldest && lines.length >= (meaning.count ?? 1) ? oldest.atMs + meaning.lastsMs - nowMs : 0;
}

// What external plugins have said of their checks. A verdict counts only while its plugin works and keeps its pace.

import type { Clock } from "../base/clock.ts";
import { formatDuration } from "../base/units.ts";
import type { CheckResult } from "../contracts/health.ts";
import { checksOf, type VerdictSource } from "../contracts/plugins.ts";

type Verdict = Omit<CheckResult, "id">;

interface Said {
  readonly verdict: Verdict;
  readonly at: number;
  /** A run of the check has counted it. */
  counted: boolean;
  /** A round has begun since it came. */
  outlastedRound: boolean;
}

export class PluginVerdicts {
  private sources = new Map<string, VerdictSource>();
  private readonly said = new Map<string, Said>();
  private readonly watchers = new Map<() => void, string>();

  constructor(private readonly clock: Clock) {}

  setSources(sources: readonly VerdictSource[]): void {
    const before = this.sources;
    this.sources = new Map(sources.flatMap((source) => checksOf(source).map((id) => [id, source] as const)));
    for (const id of new Set([...before.keys(), ...this.sources.keys()])) {
      const source = this.sources.get(id);
      if (source && source.fault === undefined) continue;
      if (this.said.delete(id)) this.notify(id);
    }
  }

  take(id: string, verdict: Verdict): void {
    this.said.set(id, { verdict, at: this.clock.monotonic(), counted: false, outlastedRound: false });
    this.notify(id);
  }

  /** Gives the function that ends the watch. */
  watch(id: string, wake: () => void): () => void {
    this.watchers.set(wake, id);
    return () => void this.watchers.delete(wake);
  }

  /**
   * To be asked once a round. A verdict is one run of its check when it comes. One that stands until the next, since its
   * plugin is not periodic, is another for each whole round that it has stood.
   */
  isDueThisRound(id: string): boolean {
    const said = this.said.get(id);
    if (!said && this.sources.get(id)?.isArriving) return false;
    if (!said?.counted || this.whyNone(id) !== undefined) return true;
    const stoodWholeRound = said.outlastedRound;
    said.outlastedRound = true;
    return stoodWholeRound && this.sources.get(id)?.validMs === undefined;
  }

  verdictOf(id: string): Verdict {
    const said = this.said.get(id);
    const why = this.whyNone(id);
    if (!said || why !== undefined) return { status: "unknown", message: why ?? "" };
    said.counted = true;
    return said.verdict;
  }

  /** Has the plugin look afresh. Never rejects. */
  async refresh(id: string): Promise<void> {
    await this.sources
      .get(id)
      ?.refresh()
      .catch(() => this.said.delete(id));
  }

  private whyNone(id: string): string | undefined {
    const source = this.sources.get(id);
    if (!source) return "no plugin that gives this check runs here; only an agent runs plugins";
    if (source.fault !== undefined) return `the plugin ${source.name} ${source.fault}`;
    const said = this.said.get(id);
    if (!said) return `the plugin ${source.name} has given no result yet`;
    const { validMs = Infinity } = source;
    const stale = this.clock.monotonic() - said.at > validMs;
    return stale ? `the plugin ${source.name} has given no result for ${formatDuration(validMs)}` : undefined;
  }

  private notify(id: string): void {
    for (const [wake, watched] of this.watchers) {
      if (watched === id) wake();
    }
  }
}

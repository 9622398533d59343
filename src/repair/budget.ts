// How many nodes may be drained at once, or rebooted in a time. The site's limit also holds for each partition that has
// none of its own, so that a fault of all GPU nodes cannot empty their partition under cover of a large site.

import { plural } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import type { BatchNode } from "../contracts/batch.ts";
import type { Limit } from "./settings.ts";

export type LimitKey = "max_drained" | "max_reboots" | "max_power_cycles";

export interface Limits {
  readonly key: LimitKey;
  readonly site: Limit;
  ofPartition?(name: string): Limit | undefined;
  ofCheck?(id: string): Limit | undefined;
}

type Member = Pick<BatchNode, "partitions">;

interface Pool {
  readonly label: string;
  readonly limit: Limit;
  size: number;
  spent: number;
}

export class Budget {
  private readonly site: Pool;
  private readonly pools = new Map<string, Pool>();

  /** `countWith` gives the number of nodes that run a check, which a check's share is of. */
  constructor(
    private readonly limits: Limits,
    population: Iterable<BatchNode>,
    private readonly countWith: (check: string) => number = () => 0,
  ) {
    this.site = { label: "in the site", limit: limits.site, size: 0, spent: 0 };
    for (const node of population) {
      // Only a name so far: counting it would loosen the limit.
      if (node.state === "future") continue;
      for (const pool of this.poolsOf(node, [])) pool.size += 1;
    }
  }

  get usage(): { readonly used: number; readonly limit: number } {
    return { used: this.site.spent, limit: allowance(this.site) };
  }

  /** `ageMs`: how long ago it was done. */
  spend(node: Member, checks: readonly string[] = [], ageMs = 0): void {
    for (const pool of this.poolsOf(node, checks)) {
      if (ageMs < (pool.limit.withinMs ?? Infinity)) pool.spent += 1;
    }
  }

  /** Why one more node would be too many, or undefined. `isCounted`: what it asks for has been spent already. */
  whyExhausted(node: Member, checks: readonly string[] = [], isCounted = false): string | undefined {
    const more = isCounted ? 0 : 1;
    const full = this.poolsOf(node, checks).find((pool) => pool.spent + more > allowance(pool));
    if (!full) return undefined;
    const period = full.limit.withinMs === undefined ? "" : ` within ${formatDuration(full.limit.withinMs)}`;
    return `${this.limits.key} allows ${plural(allowance(full), "node")} ${full.label}${period}, and that is reached`;
  }

  private poolsOf(node: Member, checks: readonly string[]): Pool[] {
    const { limits } = this;
    const pools = node.partitions.map((name) =>
      this.pool(`in partition ${name}`, limits.ofPartition?.(name) ?? limits.site, () => 0),
    );
    for (const id of checks) {
      const limit = limits.ofCheck?.(id);
      if (limit) pools.push(this.pool(`for the check ${id}`, limit, () => this.countWith(id)));
    }
    return [this.site, ...pools];
  }

  private pool(label: string, limit: Limit, size: () => number): Pool {
    const pool = this.pools.get(label) ?? { label, limit, size: size(), spent: 0 };
    this.pools.set(label, pool);
    return pool;
  }
}

/** One node can always be drained. A rate of none forbids the step. */
function allowance({ limit, size }: Pool): number {
  const wanted = limit.kind === "count" ? limit.nodes : (size * limit.percent) / 100;
  return wanted === 0 && limit.withinMs !== undefined ? 0 : Math.max(1, Math.floor(wanted));
}

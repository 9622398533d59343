// How many nodes may be drained at once. A share holds for the site and for each partition, so that a fault
// of all GPU nodes cannot empty their partition under cover of a large site. It is never less than one node.

import { plural } from "../base/text.ts";
import type { BatchNode } from "../contracts/batch.ts";
import type { Limit } from "./settings.ts";

interface Pool {
  readonly label: string;
  size: number;
  drained: number;
}

export class Budget {
  private readonly site: Pool = { label: "the site", size: 0, drained: 0 };
  private readonly partitions = new Map<string, Pool>();

  constructor(
    private readonly setting: Limit,
    population: Iterable<BatchNode>,
  ) {
    for (const node of population) {
      // Only a name so far: counting it would loosen the limit.
      if (node.state === "future") continue;
      for (const pool of this.poolsOf(node)) pool.size += 1;
    }
  }

  get usage(): { readonly drained: number; readonly limit: number } {
    return { drained: this.site.drained, limit: this.limitOf(this.site) };
  }

  spend(node: BatchNode): void {
    for (const pool of this.poolsOf(node)) pool.drained += 1;
  }

  /** Why one more node would be too many, or undefined. */
  whyExhausted(node: BatchNode): string | undefined {
    const full = this.poolsOf(node).find((pool) => pool.drained >= this.limitOf(pool));
    return full && `max_drained allows ${plural(this.limitOf(full), "node")} in ${full.label}, and that is reached`;
  }

  private limitOf(pool: Pool): number {
    const { setting } = this;
    return Math.max(1, setting.kind === "count" ? setting.nodes : Math.floor((pool.size * setting.percent) / 100));
  }

  private poolsOf(node: BatchNode): Pool[] {
    const partitions = node.partitions.map((name) => {
      const pool = this.partitions.get(name) ?? { label: `partition ${name}`, size: 0, drained: 0 };
      this.partitions.set(name, pool);
      return pool;
    });
    return [this.site, ...partitions];
  }
}

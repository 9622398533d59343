// The nodes and metrics that have samples. Instances are not here but in the chunks, and go when those do.

import { inBatches } from "../../store/batches.ts";
import type { SampleStore } from "./tables.ts";
import { BLOCK_NODES } from "./tiers.ts";

export const MAX_NODES = 50_000;
export const MAX_METRICS = 20_000;
export const MAX_METRICS_A_NODE = 2000;

export interface CataloguedNode {
  readonly id: number;
  readonly name: string;
  readonly block: number;
  metricCount: number;
}

export class Metric {
  /** `nodes` has a bit for each node that has ever given it. */
  constructor(
    readonly id: number,
    readonly sensor: string,
    readonly name: string,
    public nodes: Buffer = Buffer.alloc(0),
  ) {}

  isOn({ id }: CataloguedNode): boolean {
    return ((this.nodes[id >> 3] ?? 0) & (1 << (id & 7))) !== 0;
  }

  putOn({ id }: CataloguedNode): void {
    if (id >> 3 >= this.nodes.length) this.nodes = Buffer.concat([this.nodes], (id >> 3) + BLOCK_NODES / 8);
    this.nodes[id >> 3] = (this.nodes[id >> 3] ?? 0) | (1 << (id & 7));
  }
}

export class Catalogue {
  /** By id. */
  readonly nodes: CataloguedNode[] = [];
  readonly metrics: Metric[] = [];
  private readonly nodesByName = new Map<string, CataloguedNode>();
  private readonly metricsByName = new Map<string, Metric[]>();
  private readonly changed = new Set<Metric>();
  private savedNodes = 0;

  private constructor(private readonly store: SampleStore) {}

  static async load(store: SampleStore): Promise<Catalogue> {
    const catalogue = new Catalogue(store);
    for (const { name } of await store.selectFrom("sample_nodes").select("name").orderBy("id").execute()) {
      catalogue.addNode(name);
    }
    catalogue.savedNodes = catalogue.nodes.length;
    for (const row of await store.selectFrom("sample_metrics").selectAll().orderBy("id").execute()) {
      const metric = catalogue.addMetric(new Metric(row.id, row.sensor, row.name, row.nodes));
      for (const node of catalogue.nodes) if (metric.isOn(node)) node.metricCount++;
    }
    return catalogue;
  }

  findNode(name: string): CataloguedNode | undefined {
    return this.nodesByName.get(name);
  }

  /** Undefined if it is new and there is no room. */
  node(name: string): CataloguedNode | undefined {
    return this.findNode(name) ?? (this.nodes.length < MAX_NODES ? this.addNode(name) : undefined);
  }

  /** Notes that the node gives these metrics. Undefined, with nothing noted, if that would be too many. */
  enter(node: CataloguedNode, sensor: string, names: readonly string[]): Metric[] | undefined {
    const known = names.map((name) => this.metricsByName.get(name)?.find((metric) => metric.sensor === sensor));
    if (this.metrics.length + known.filter((metric) => !metric).length > MAX_METRICS) return undefined;
    if (node.metricCount + known.filter((metric) => !metric?.isOn(node)).length > MAX_METRICS_A_NODE) return undefined;
    return names.map((name, at) => {
      const metric = known[at] ?? this.addMetric(new Metric(this.metrics.length, sensor, name));
      if (metric.isOn(node)) return metric;
      metric.putOn(node);
      node.metricCount++;
      this.changed.add(metric);
      return metric;
    });
  }

  /** By name, in alphabetical order. A name has several if more than one sensor gives it. */
  select(isWanted: (name: string) => boolean): [string, Metric[]][] {
    const names = [...this.metricsByName.keys()].filter(isWanted).sort();
    return names.map((name) => [name, this.metricsByName.get(name) ?? []]);
  }

  /** Must come before any chunk that uses what is new. Ids are saved in order, so that they have no holes. */
  async save(): Promise<void> {
    const nodes = this.nodes.slice(this.savedNodes).map(({ id, name }) => ({ id, name }));
    const metrics = [...this.changed].sort((a, b) => a.id - b.id);
    if (nodes.length + metrics.length === 0) return;
    const metricRows = metrics.map((metric) => ({ ...metric, nodes: Buffer.from(metric.nodes) }));
    this.changed.clear();
    try {
      await this.store.transaction().execute(async (transaction) => {
        for (const rows of inBatches(nodes)) {
          const insert = transaction.insertInto("sample_nodes").values(rows);
          await insert.onConflict((conflict) => conflict.doNothing()).execute();
        }
        for (const rows of inBatches(metricRows)) {
          await transaction
            .insertInto("sample_metrics")
            .values(rows)
            .onConflict((conflict) =>
              conflict.column("id").doUpdateSet(({ ref }) => ({ nodes: ref("excluded.nodes") })),
            )
            .execute();
        }
      });
      this.savedNodes += nodes.length;
    } catch (error) {
      for (const metric of metrics) this.changed.add(metric);
      throw error;
    }
  }

  private addNode(name: string): CataloguedNode {
    const id = this.nodes.length;
    const node = { id, name, block: Math.floor(id / BLOCK_NODES), metricCount: 0 };
    this.nodes.push(node);
    this.nodesByName.set(name, node);
    return node;
  }

  private addMetric(metric: Metric): Metric {
    this.metrics.push(metric);
    this.metricsByName.set(metric.name, [...(this.metricsByName.get(metric.name) ?? []), metric]);
    return metric;
  }
}

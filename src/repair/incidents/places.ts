// The site's racks and switches: those of the configuration, and the switches that the batch system knows.

import type { BatchSwitch } from "../../contracts/batch.ts";
import type { Place } from "./diagnose.ts";
import type { Cause } from "./incident.ts";
import type { TopologySettings } from "./settings.ts";

export class Places {
  private readonly byCause = new Map<string, Place>();
  private readonly byNode = new Map<string, Place[]>();

  constructor(topology: TopologySettings | undefined, fromBatch: readonly BatchSwitch[]) {
    for (const [name, nodes] of Object.entries(topology?.racks ?? {})) this.add("rack", name, nodes);
    for (const [name, nodes] of Object.entries(topology?.switches ?? {})) this.add("switch", name, nodes);
    if (topology?.from_batch === false) return;
    for (const { name, nodes } of fromBatch) this.add("switch", name, new Set(nodes));
  }

  of(node: string): readonly Place[] {
    return this.byNode.get(node) ?? [];
  }

  nodesIn({ kind, name }: Cause): ReadonlySet<string> {
    return this.byCause.get(`${kind} ${name.toLowerCase()}`)?.nodes ?? new Set();
  }

  /** The first of a name counts. The reader of YAML has put the configuration's in lower case. */
  private add(kind: "rack" | "switch", name: string, nodes: ReadonlySet<string>): void {
    const key = `${kind} ${name.toLowerCase()}`;
    if (this.byCause.has(key)) return;
    const place = { cause: { kind, name, title: `${kind} ${name}` }, nodes };
    this.byCause.set(key, place);
    for (const node of nodes) this.byNode.set(node, [...this.of(node), place]);
  }
}

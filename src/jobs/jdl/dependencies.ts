// The edges of a DAG. A missing node and a cycle are refused by name.

import type { Node } from "../../classad/syntax.ts";
import { type PassedFiles, WORKFLOW_LIMITS } from "../../contracts/workflow-graph.ts";
import { findCycle } from "../workflow/cycle.ts";
import type { Description } from "./description.ts";
import type { NodeJobs } from "./node-jobs.ts";
import type { Received } from "./received.ts";
import { fail, type Place } from "./source.ts";

export interface Dependency {
  readonly parent: string;
  readonly child: string;
  readonly files?: PassedFiles[];
}

/** Real files have them beside Nodes, and inside it. */
export function dependencyLists(dag: Description): Node[] {
  const nodes = dag.get("Nodes")?.value;
  const inside = nodes?.kind === "ad" ? nodes.definitions.filter(({ name }) => /^dependencies$/i.test(name)) : [];
  return [dag.get("Dependencies"), ...inside].flatMap((definition) => definition?.value ?? []);
}

export class Dependencies {
  private readonly edges = new Map<string, Required<Dependency> & { readonly place: Place }>();
  private count = 0;

  /** Begins with those that are written out. */
  constructor(dag: Description, jobs: NodeJobs) {
    const placeOf = (node: Node): Place => ({ source: dag.place.source, offset: node.start });
    const side = (node: Node): string[] => {
      if (node.kind === "list") return node.items.flatMap(side);
      const written = node.kind === "attribute" ? node.name : node.kind === "literal" && node.value;
      if (typeof written !== "string") fail(placeOf(node), "Dependencies: expected the name of a node");
      const named = jobs.named(written, placeOf(node)).jobs;
      dag.findings.work(placeOf(node), named.length);
      return named.map(({ name }) => name);
    };
    for (const pair of dependencyLists(dag).flatMap((list) => (list.kind === "list" ? list.items : [list]))) {
      const [parents, children, extra] = pair.kind === "list" ? pair.items : [];
      if (!parents || !children || extra)
        fail(placeOf(pair), "Dependencies: expected pairs, as in { {a, b}, {b, {c, d}} }");
      const later = side(children);
      for (const parent of side(parents)) for (const child of later) this.add(parent, child, placeOf(pair));
    }
  }

  /** A job comes after those whose files it takes. */
  addFiles(child: string, received: readonly Received[]): void {
    for (const { parent, files, place } of received) this.add(parent.name, child, place).push(files);
  }

  list(): Dependency[] {
    const edges = [...this.edges.values()];
    const cycle = findCycle(edges);
    if (cycle) fail(cycle.closedBy.place, cycle.message);
    return edges.map(({ parent, child, files }) => (files.length > 0 ? { parent, child, files } : { parent, child }));
  }

  /** Gives the files that the edge passes on. */
  private add(parent: string, child: string, place: Place): PassedFiles[] {
    const most = WORKFLOW_LIMITS.dependencies;
    if (++this.count > most) fail(place, `more than ${most} dependencies`);
    const key = `${parent}\0${child}`;
    const edge = this.edges.get(key) ?? { parent, child, place, files: [] };
    this.edges.set(key, edge);
    return edge.files;
  }
}

// The edges of a DAG. A missing node and a cycle are refused by name.

import { didYouMean } from "../../base/text.ts";
import type { Node } from "../../classad/syntax.ts";
import type { Description } from "./description.ts";
import type { DescribedNode } from "./nodes.ts";
import { fail, type Place, quote } from "./source.ts";

export interface Dependency {
  readonly parent: string;
  readonly child: string;
}

interface Edge extends Dependency {
  readonly place: Place;
}

export const MAX_DEPENDENCIES = 100_000;

/** Real files have them beside Nodes, and inside it. */
export function dependencyLists(dag: Description): Node[] {
  const nodes = dag.get("Nodes")?.value;
  const inside = nodes?.kind === "ad" ? nodes.definitions.filter(({ name }) => /^dependencies$/i.test(name)) : [];
  return [dag.get("Dependencies"), ...inside].flatMap((definition) => definition?.value ?? []);
}

export function readDependencies(dag: Description, nodes: readonly DescribedNode[]): Dependency[] {
  const names = new Map(nodes.map(({ name }) => [name.toLowerCase(), name]));
  const placeOf = (node: Node): Place => ({ source: dag.place.source, offset: node.start });
  const known = (name: string, place: Place): string =>
    names.get(name.toLowerCase()) ?? fail(place, `there is no node ${quote(name)}${didYouMean(name, names.values())}`);
  const side = (node: Node): string[] => {
    if (node.kind === "list") return node.items.flatMap(side);
    if (node.kind === "attribute") return [known(node.name, placeOf(node))];
    if (node.kind === "literal" && typeof node.value === "string") return [known(node.value, placeOf(node))];
    return fail(placeOf(node), "Dependencies: expected the name of a node");
  };

  const edges: Edge[] = [];
  const add = (edge: Edge): void => {
    if (edges.push(edge) > MAX_DEPENDENCIES) fail(edge.place, `more than ${MAX_DEPENDENCIES} dependencies`);
  };
  for (const pair of dependencyLists(dag).flatMap((list) => (list.kind === "list" ? list.items : [list]))) {
    const [parents, children, extra] = pair.kind === "list" ? pair.items : [];
    if (!parents || !children || extra)
      fail(placeOf(pair), "Dependencies: expected pairs, as in { {a, b}, {b, {c, d}} }");
    const later = side(children);
    for (const parent of side(parents)) for (const child of later) add({ parent, child, place: placeOf(pair) });
  }
  for (const { name, place, receives } of nodes) {
    for (const { node } of receives) add({ parent: known(node, place), child: name, place });
  }
  refuseCycle(edges);
  const distinct = new Map(edges.map(({ parent, child }) => [`${parent}\0${child}`, { parent, child }]));
  return [...distinct.values()];
}

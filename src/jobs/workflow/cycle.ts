// Finds a cycle among dependencies.

import { oneLine } from "../../base/text.ts";

interface Link {
  readonly parent: string;
  readonly child: string;
}

/** Depth first, with a stack of its own: a chain may be longer than the call stack. */
export function findCycle<L extends Link>(links: readonly L[]): { closedBy: L; message: string } | undefined {
  const unexplored = new Map<string, L[]>();
  for (const { parent } of links) unexplored.set(parent, []);
  for (const link of links.toReversed()) unexplored.get(link.parent)?.push(link);
  for (const start of unexplored.keys()) {
    const path = [start];
    const onPath = new Set(path);
    for (let last = path.at(-1); last !== undefined; last = path.at(-1)) {
      const link = unexplored.get(last)?.pop();
      if (link === undefined) {
        path.pop();
        onPath.delete(last);
      } else if (onPath.has(link.child)) {
        const cycle = [...path.slice(path.indexOf(link.child)), link.child];
        return { closedBy: link, message: `the dependencies form a cycle: ${oneLine(cycle.join(" -> "), 2000)}` };
      } else {
        path.push(link.child);
        onPath.add(link.child);
      }
    }
  }
  return undefined;
}

// A sweep that a head makes: the nodes that it has drained are tested again too, and the verdicts become conditions.

import { sortedByNodeName } from "../../base/hostlist.ts";
import type { SweepResult, SweptNode } from "../../contracts/probe-sweep.ts";
import type { Conditions } from "./conditions.ts";
import type { RepairProgress, Retests } from "./retests.ts";
import { type Findings, summarise } from "./summary.ts";
import type { SweepOrder } from "./sweep.ts";

interface Parts {
  readonly conditions: Conditions;
  readonly retests: Retests;
  progressOf(node: string): RepairProgress;
  examine(order: SweepOrder): Promise<Findings>;
}

export async function sweepWithRepairs(
  parts: Parts,
  order: SweepOrder & { readonly nodes: ReadonlySet<string> },
): Promise<SweepResult> {
  const { conditions, retests, progressOf } = parts;
  const { nodes, flavour, signal } = order;
  const named = conditions.all().filter(([node]) => nodes.has(node));
  const sameFlavour = named.filter(
    ([, condition]) => flavour === undefined || flavour === (condition.flavour ?? flavour),
  );
  const drained = sameFlavour
    .map(([node]) => node)
    .filter((node) => ["out", "testing"].includes(progressOf(node).state));
  if (drained.length > 0) order.onProgress?.(`testing ${drained.length} drained again`);
  const again = await Promise.all(drained.map((node) => retests.ask(node, signal)));

  const found = await parts.examine({
    ...order,
    nodes: new Set([...nodes].filter((node) => !drained.includes(node))),
    formerlyBad: new Set(sameFlavour.map(([node]) => node)),
    formerUsual: sameFlavour.find(([node]) => !drained.includes(node))?.[1].usual,
  });
  for (const verdict of found.nodes) conditions.take(verdict, found.flavour, progressOf(verdict.node).steps);

  const all = [found, ...again];
  const verdicts = all.flatMap((each) => each.nodes).map((verdict) => withCondition(verdict, parts));
  return summarise({
    flavour: all.find((each) => each.flavour !== undefined)?.flavour,
    rounds: Math.max(...all.map(({ rounds }) => rounds)),
    tests: all.reduce((sum, { tests }) => sum + tests, 0),
    nodes: sortedByNodeName(verdicts, ({ node }) => node),
    links: found.links,
  });
}

function withCondition(verdict: SweptNode, { conditions, progressOf }: Parts): SweptNode {
  const check = verdict.verdict === "untested" ? conditions.of(verdict.node)?.check : undefined;
  if (check === undefined) return verdict;
  const isHeld = progressOf(verdict.node).state === "held";
  const message = isHeld ? "it is held until `drover node release`" : verdict.message;
  return { ...verdict, message: `${message}; ${check} stands` };
}

// Answers a query: metric by metric and block by block, so that it holds little at a time.

import { compareNodeNames } from "../../base/hostlist.ts";
import { formatSize } from "../../base/units.ts";
import { Answer, tooLarge } from "./answer.ts";
import { type BlockQuery, BlockReader, type Shelving } from "./block-reader.ts";
import type { Catalogue, CataloguedNode } from "./catalogue.ts";
import { Cells } from "./cells.ts";
import { cellsAt, Gathering } from "./gathering.ts";
import { splitName } from "./layout.ts";
import { Points } from "./points.ts";
import type { QueryPlan } from "./query-plan.ts";
import type { SampleSeries } from "./sample-query.ts";
import { Slices } from "./slices.ts";
import { BLOCK_NODES, HOUR_MS, RAW } from "./tiers.ts";

const MAX_BYTES_READ = 256 << 20;
/** A query over fewer steps of its level, or a few hours of samples, is not measured beforehand. */
const SHORT_STEPS = 1000;
const SHORT_RAW_MS = 3 * HOUR_MS;

const points = new Points();
const fine = new Cells();
const coarse = new Cells();

export async function runQuery(plan: QueryPlan, catalogue: Catalogue, shelving: Shelving): Promise<SampleSeries[]> {
  const { level, since, until, stepMs } = plan;
  if (until <= since) return [];
  const { instance } = splitName(plan.name);
  const nodes = nodesNamed(catalogue, plan.nodes);
  const wanted = new Set(plan.nodes && nodes.map(({ id }) => id));
  const isNodeWanted = (id: number): boolean => !plan.nodes || wanted.has(id);
  const blocks = blocksOf(plan, catalogue, nodes, isNodeWanted);
  const readers = blocks.map((block) => ({ name: block.metric.name, reader: new BlockReader(shelving, plan, block) }));

  if (until - since > Math.max(SHORT_STEPS * level.stepMs, SHORT_RAW_MS)) {
    let bytes = 0;
    for (const { reader } of readers) {
      if (!reader.mayUseJoins) bytes += await reader.size();
      if (bytes > MAX_BYTES_READ) throw tooLarge(`the query would read more than ${formatSize(MAX_BYTES_READ)}`);
    }
  }

  const answer = new Answer(plan);
  const slices = new Slices();
  for (const { name, reader } of readers) {
    const gathering = new Gathering((node, own) => isNodeWanted(node) && (instance === "" || own === instance));
    await reader.read(gathering, answer);
    for (const series of gathering.all) {
      const node = catalogue.nodes[series.node]?.name ?? "";
      const metric = name + series.instance;
      let work = points.gather(series.samples).length;
      points.keepWithin(since, until);
      if (stepMs === undefined) {
        answer.addPoints(node, metric, points);
      } else if (level === RAW) {
        answer.addCells(node, metric, coarse.gather([]).addPoints(points, stepMs));
      } else {
        work += 4 * fine.gather(cellsAt(series, level)).addPoints(points, level.stepMs).reconcile().length;
        answer.addCells(node, metric, coarse.coarsen(fine, stepMs, since, until), reader.joinedSteps);
      }
      if (slices.isSpentAfter(work)) await slices.rest();
    }
  }
  return answer.series(compareNodeNames);
}

/** Default: all. */
export function nodesNamed(catalogue: Catalogue, names: ReadonlySet<string> | undefined): readonly CataloguedNode[] {
  return names ? [...names].flatMap((name) => catalogue.findNode(name) ?? []) : catalogue.nodes;
}

function blocksOf(
  { name }: QueryPlan,
  catalogue: Catalogue,
  nodes: readonly CataloguedNode[],
  isNodeWanted: (id: number) => boolean,
): BlockQuery[] {
  const { metric: asked, instance } = splitName(name);
  const below = `${asked}.`;
  const selected = catalogue.select((metric) => metric === asked || (instance === "" && metric.startsWith(below)));
  return selected.flatMap(([, namesakes]) => {
    const [metric] = namesakes;
    if (!metric) return [];
    const hasIt = (node: CataloguedNode): boolean => namesakes.some((namesake) => namesake.isOn(node));
    return [...new Set(nodes.filter(hasIt).map(({ block }) => block))].map((block) => {
      const members = catalogue.nodes.slice(block * BLOCK_NODES, (block + 1) * BLOCK_NODES);
      const isWhole = instance === "" && members.every((node) => isNodeWanted(node.id) || !hasIt(node));
      return { metric, namesakes, block, isWhole };
    });
  });
}

// Brings a workflow of any size down to a few bundles of like nodes, for the terminal and the dashboard.

/** A parent and a child, by their places in a list. */
export type Link = readonly [parent: number, child: number];

export interface Bundle {
  readonly label: string;
  /** From 0. Each parent of its nodes is in an earlier row, or in the bundle itself. */
  readonly row: number;
  /** Places in the list of nodes. */
  readonly members: readonly number[];
}

export interface Bundled {
  /** By row. */
  readonly bundles: readonly Bundle[];
  readonly links: readonly Link[];
}

export interface Room {
  readonly bundles: number;
  readonly inRow: number;
}

const MAX_RANGES = 8;

const withoutNumbers = (name: string): string => name.replace(/\d+(\.\d+)?/g, "*");
const firstWord = (name: string): string => name.split(/[^\p{L}]/u, 1)[0] ?? "";
/** What makes nodes alike, from the finest to the coarsest. */
const LIKENESSES: readonly ((name: string, place: number) => string | number)[] = [
  (_, place) => place,
  withoutNumbers,
  firstWord,
  () => "",
];

/** The links must form no cycle. */
export function bundle(names: readonly string[], links: readonly Link[], room: Room): Bundled {
  const stages = stagesOf(names.length, links);
  let bundles = bundleRanges(names, stages, Math.min(room.bundles, MAX_RANGES));
  for (let inRow = 1; inRow <= room.inRow; inRow++) {
    const finer = stages.flatMap((members, row) => bundleStage(names, members, row, inRow));
    if (finer.length > room.bundles) break;
    bundles = finer;
  }
  return { bundles, links: linksBetween(bundles, links) };
}

/** A node's stage is the length of the longest chain of parents before it. */
function stagesOf(count: number, links: readonly Link[]): number[][] {
  const nodes = Array.from({ length: count }, () => ({ openParents: 0, children: [] as number[] }));
  for (const [parent, child] of links) {
    nodes[parent]?.children.push(child);
    const node = nodes[child];
    if (node) node.openParents++;
  }
  const isFreed = (child: number): boolean => {
    const node = nodes[child];
    return node !== undefined && --node.openParents === 0;
  };
  const stages: number[][] = [];
  let stage = nodes.flatMap(({ openParents }, place) => (openParents === 0 ? place : []));
  while (stage.length > 0) {
    stages.push(stage.sort((one, other) => one - other));
    stage = stage.flatMap((place) => nodes[place]?.children.filter(isFreed) ?? []);
  }
  return stages;
}

function bundleStage(names: readonly string[], stage: readonly number[], row: number, most: number): Bundle[] {
  for (const likeness of LIKENESSES) {
    const alike = new Map<string | number, number[]>();
    for (const place of stage) {
      const key = likeness(names[place] ?? "", place);
      const members = alike.get(key) ?? [];
      members.push(place);
      if (alike.set(key, members).size > most) break;
    }
    if (alike.size > most) continue;
    return Array.from(alike.values(), (members) => ({ row, members, label: labelOf(names, members) }));
  }
  return [];
}

/** For a workflow with more stages than there is room for. */
function bundleRanges(names: readonly string[], stages: readonly (readonly number[])[], most: number): Bundle[] {
  const span = Math.ceil(stages.length / most);
  const bundles: Bundle[] = [];
  for (let first = 0; first < stages.length; first += span) {
    const members = stages.slice(first, first + span).flat();
    bundles.push({ row: bundles.length, members, label: rangeOf(names, members) });
  }
  return bundles;
}

/** Such as `solve_*`. */
function labelOf(names: readonly string[], members: readonly number[]): string {
  const all = members.map((place) => names[place] ?? "");
  const [first = ""] = all;
  if (all.length === 1) return first;
  const pattern = withoutNumbers(first);
  if (pattern !== "*" && all.every((name) => withoutNumbers(name) === pattern)) return pattern;
  const word = firstWord(first);
  return word !== "" && all.every((name) => firstWord(name) === word) ? `${word}*` : rangeOf(names, members);
}

function rangeOf(names: readonly string[], members: readonly number[]): string {
  const ends = new Set([members.at(0), members.at(-1)]);
  return Array.from(ends, (place) => names[place ?? 0]).join(" .. ");
}

function linksBetween(bundles: readonly Bundle[], links: readonly Link[]): Link[] {
  const homes = new Map(bundles.flatMap(({ members }, home) => members.map((place) => [place, home] as const)));
  const distinct = new Map<number, Link>();
  for (const [parent, child] of links) {
    const [from = 0, to = 0] = [homes.get(parent), homes.get(child)];
    if (from !== to) distinct.set(from * bundles.length + to, [from, to]);
  }
  return [...distinct.values()];
}

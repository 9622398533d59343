// Finds the sets of so many sites whose room adds up. Among a few sites it finds all; among hundreds it grows only the
// most promising, one site at a time, within a fixed number of judgements.

export interface Roomy {
  readonly site: string;
  readonly room: number;
}

export interface Search<M extends Roomy, S extends { readonly members: readonly M[] }> {
  /** Most room first. A site may have several. */
  readonly members: readonly M[];
  readonly wanted: number;
  /** Pairs that are worth a look whatever each is worth alone, such as those with a fast link. */
  readonly pairs: readonly (readonly M[])[];
  /** Also of a set that is not whole yet. Its members come in their order. */
  judge(members: readonly M[]): S;
  /** The better first. */
  compare(one: S, other: S): number;
}

export const MOST_SITES = 16;
const JUDGEMENTS_A_SIZE = 3000;

/** Undefined if not even the most sites that a set may have are enough. */
export function fewestSites(members: readonly Roomy[], wanted: number): number | undefined {
  const rooms = [...mostRoomBySite(members).values()].slice(0, MOST_SITES);
  let total = 0;
  for (const [index, room] of rooms.entries()) {
    total += room;
    if (total >= wanted) return index + 1;
  }
  return undefined;
}

/** Best first. None has a site that it could do without. */
export function setsOfSize<M extends Roomy, S extends { readonly members: readonly M[] }>(
  { members, wanted, pairs, judge, compare }: Search<M, S>,
  size: number,
): S[] {
  const order = new Map(members.map((member, index) => [member, index]));
  const placeOf = (member: M): number => order.get(member) ?? 0;
  const roomOf = (set: readonly M[]): number => set.reduce((total, { room }) => total + room, 0);
  const usable = members.filter(({ room }) => size === 1 || room < wanted);
  const roomiest = [...mostRoomBySite(usable)].slice(0, MOST_SITES);
  const canBeFilled = (set: readonly M[]): boolean => {
    const others = roomiest.filter(([site]) => !set.some((member) => member.site === site));
    return others.slice(0, size - set.length).reduce((total, [, room]) => total + room, roomOf(set)) >= wanted;
  };
  const hasNoSpare = (set: readonly M[]): boolean =>
    roomOf(set) - (set.length === size ? (set.at(-1)?.room ?? 0) : 0) < wanted;

  let sets: readonly (readonly M[])[] = [[]];
  let judged: S[] = [];
  for (let length = 1; length <= size; length++) {
    const grown = new Map<string, S>();
    const consider = (unsorted: readonly M[]): void => {
      const set = unsorted.toSorted((one, other) => placeOf(one) - placeOf(other));
      const key = set.map(placeOf).join();
      if (!grown.has(key) && hasNoSpare(set) && canBeFilled(set)) grown.set(key, judge(set));
    };
    for (const set of sets) {
      if (grown.size >= JUDGEMENTS_A_SIZE / size) break;
      for (const member of usable) if (!set.some(({ site }) => site === member.site)) consider([...set, member]);
    }
    if (length === 2) for (const pair of pairs) consider(pair);
    judged = [...grown.values()].sort(compare);
    sets = judged.slice(0, JUDGEMENTS_A_SIZE / size).map((set) => set.members);
  }
  return judged;
}

function mostRoomBySite(members: readonly Roomy[]): Map<string, number> {
  const rooms = new Map<string, number>();
  for (const { site, room } of members) if (!rooms.has(site)) rooms.set(site, room);
  return rooms;
}

// A queue that serves its groups in turn, so that one job does not wait behind a sweep of thousands.

type GroupTest<Item> = (first: Item, size: number) => boolean;

export class FairQueue<Item> {
  private readonly groups = new Map<string, Set<Item>>();

  get isEmpty(): boolean {
    return this.groups.size === 0;
  }

  add(group: string, item: Item): void {
    this.groups.set(group, (this.groups.get(group) ?? new Set<Item>()).add(item));
  }

  /** The first item of the group whose turn it is, among those that pass. */
  next(passes: GroupTest<Item>): Item | undefined {
    for (const items of this.groups.values()) {
      const [first] = items;
      if (first !== undefined && passes(first, items.size)) return first;
    }
    return undefined;
  }

  /** The group then comes last. */
  take(group: string, most: number): Item[] {
    const items = this.groups.get(group) ?? new Set<Item>();
    const taken: Item[] = [];
    for (const item of items) {
      if (taken.length >= most) break;
      items.delete(item);
      taken.push(item);
    }
    this.groups.delete(group);
    if (items.size > 0) this.groups.set(group, items);
    return taken;
  }

  all(): Item[] {
    return [...this.groups.values()].flatMap((items) => [...items]);
  }

  takeAll(): Item[] {
    const all = this.all();
    this.groups.clear();
    return all;
  }
}

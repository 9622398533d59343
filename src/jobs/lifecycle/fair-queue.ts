// A queue that serves its groups in turn, so that one job does not wait behind a sweep of thousands.

export class FairQueue<Item> {
  private readonly groups = new Map<string, Set<Item>>();

  get isEmpty(): boolean {
    return this.groups.size === 0;
  }

  add(group: string, item: Item): void {
    this.groups.set(group, (this.groups.get(group) ?? new Set<Item>()).add(item));
  }

  take(): Item | undefined {
    for (const [group, items] of this.groups) {
      this.groups.delete(group);
      if (items.size > 1) this.groups.set(group, items);
      for (const item of items) {
        items.delete(item);
        return item;
      }
    }
    return undefined;
  }

  takeAll(): Item[] {
    const all = [...this.groups.values()].flatMap((items) => [...items]);
    this.groups.clear();
    return all;
  }
}

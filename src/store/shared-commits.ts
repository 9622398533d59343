// Lets the writes that come at one moment share a transaction, and so one wait for the disk.

import type { Store } from "./store.ts";

interface Member<Write> {
  readonly write: Write;
  resolve(): void;
  reject(error: unknown): void;
}

/** Makes the writes, in order. What it gives is called once they are committed. */
type Perform<Write> = (transaction: Store, writes: readonly Write[]) => Promise<() => void>;

export class SharedCommits<Write> {
  private gathering: Member<Write>[] | undefined;
  private readonly underWay = new Set<Promise<void>>();

  constructor(
    private readonly store: Store,
    private readonly perform: Perform<Write>,
  ) {}

  /** One that fails does not fail the others, which are then performed a second time. */
  add(write: Write): Promise<void> {
    return new Promise((resolve, reject) => {
      const member = { write, resolve, reject };
      if (this.gathering) return void this.gathering.push(member);
      this.gathering = [member];
      const commit = this.commit(this.gathering).finally(() => this.underWay.delete(commit));
      this.underWay.add(commit);
    });
  }

  async settled(): Promise<void> {
    while (this.underWay.size > 0) await Promise.all(this.underWay);
  }

  /** The transaction takes its place in line at once, so that a later read sees the writes. */
  private async commit(group: Member<Write>[]): Promise<void> {
    const closeGroup = (): void => {
      if (this.gathering === group) this.gathering = undefined;
    };
    let isPerforming = false;
    try {
      const committed = await this.store.transaction().execute(async (transaction) => {
        // This comes when all promises that can go on have done so, and before any timer or socket.
        await new Promise((resolve) => process.nextTick(resolve));
        closeGroup();
        isPerforming = true;
        const then = await this.perform(
          transaction,
          group.map(({ write }) => write),
        );
        isPerforming = false;
        return then;
      });
      committed();
      for (const member of group) member.resolve();
    } catch (error) {
      closeGroup();
      // A commit that has failed may have taken effect all the same, so it is not repeated.
      if (isPerforming && group.length > 1) await Promise.all(group.map((member) => this.commit([member])));
      else for (const member of group) member.reject(error);
    }
  }
}

// The enrolled nodes as a running head has them, kept in step with the store.

import type { Enrolments } from "./enrolments.ts";

export class Membership {
  private current: ReadonlySet<string> | undefined;
  private revision = "";
  private refreshing: Promise<unknown> = Promise.resolve();

  /** `changed` gets every enrolled node: at the first refresh, and whenever they differ. */
  constructor(
    private readonly enrolments: Enrolments,
    private readonly changed: (nodes: readonly string[]) => void,
  ) {}

  nodes(): ReadonlySet<string> {
    return this.current ?? new Set();
  }

  refresh(): Promise<void> {
    const done = this.refreshing.then(() => this.read());
    this.refreshing = done.catch(() => {});
    return done;
  }

  async withdraw(node: string): Promise<void> {
    await this.enrolments.remove(node);
    await this.refresh();
  }

  private async read(): Promise<void> {
    const revision = await this.enrolments.revision();
    if (revision === this.revision) return;
    const nodes = await this.enrolments.nodes();
    const { current } = this;
    if (current?.size !== nodes.length || !nodes.every((node) => current.has(node))) this.changed(nodes);
    this.current = new Set(nodes);
    this.revision = revision;
  }
}

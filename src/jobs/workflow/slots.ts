// The limit on a workflow's running nodes. It must hold while the broker is away, so each node that is on its way to a
// site or there has a slot. A child cannot run beside its parent, so one child may share each parent's slot.

export class Slots {
  /** Each with the parent whose slot it shares. */
  private readonly holders = new Map<string, string | undefined>();
  private readonly shared = new Map<string, string>();

  most = Number.POSITIVE_INFINITY;

  /** False if there is none for it. */
  take(id: string, parents: readonly string[]): boolean {
    const hasRoom = this.holders.size - this.shared.size < this.most;
    if (!hasRoom && !this.holders.has(id) && this.sharerAmong(parents) === undefined) return false;
    this.occupy(id, parents);
    return true;
  }

  /** For a node that is at a site already. */
  occupy(id: string, parents: readonly string[]): void {
    if (this.holders.has(id)) return;
    const parent = this.sharerAmong(parents);
    this.holders.set(id, parent);
    if (parent !== undefined) this.shared.set(parent, id);
  }

  free(id: string): void {
    const parent = this.holders.get(id);
    if (parent !== undefined && this.shared.get(parent) === id) this.shared.delete(parent);
    this.shared.delete(id);
    this.holders.delete(id);
  }

  private sharerAmong(parents: readonly string[]): string | undefined {
    return parents.find((parent) => this.holders.has(parent) && !this.shared.has(parent));
  }
}

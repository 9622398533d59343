// Which InfiniBand ports have been active on this node. It tells a port that has failed from one that has no cable.

import { join } from "node:path";
import { readFileIfPresent, writeFileAtomic } from "../../../base/files.ts";
import { isActive, type Port } from "../../../sensors/node/fabric/infiniband-ports.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { critical, type Verdict } from "../../check-kind.ts";

export class UsedPorts {
  private readonly file: string | undefined;
  private names: readonly string[];

  constructor({ stateDir }: Machine) {
    this.file = stateDir === undefined ? undefined : join(stateDir, "infiniband-ports");
    const saved = this.file === undefined ? undefined : readFileIfPresent(this.file);
    this.names = saved?.match(/^[\w.-]+:\d+$/gm) ?? [];
  }

  /** None while as many are active as ever were: names can change at a boot, and a cable can be moved. */
  lost(ports: readonly Port[]): Verdict[] {
    const active = ports.filter(isActive).map(({ name }) => name);
    if (active.length >= this.names.length) this.remember(active);
    return this.names
      .filter((name) => !active.includes(name))
      .map((name) => {
        const port = ports.find((candidate) => candidate.name === name);
        const now = port === undefined ? "gone" : `${port.state} (${port.physicalState})`;
        return critical(`${name} was active and is now ${now}`);
      });
  }

  forget(): void {
    this.remember([]);
  }

  private remember(names: readonly string[]): void {
    if (names.join() === this.names.join()) return;
    this.names = names;
    try {
      if (this.file !== undefined) writeFileAtomic(this.file, `${names.join("\n")}\n`);
    } catch {
      // A full disk is another check's business; the names are still known until the agent stops.
    }
  }
}

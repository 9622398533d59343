// Sorts this host's processes into the batch job's, the guest's, and all the others.

import { ATTEMPT_MARK, batchJobOf, SHARING_MARK, STEP_MARK } from "../job-environment.ts";
import { environmentOf } from "../process-table.ts";
import type { Parties } from "./messages.ts";
import { listPids, offerToOomKiller, type ProcessState, stateOf } from "./proc.ts";

type Side = "batch" | "guest";
/** Without the runners. */
export type Sides = Readonly<Record<Side, readonly ProcessState[]>>;

export class Census {
  /** Once found, a process stays on its side, also when its parent has gone. */
  private readonly members = new Map<number, { readonly side: Side; readonly started: string }>();
  /** How often each of the others has been seen. */
  private strangers = new Map<number, number>();

  constructor(private readonly parties: Parties) {}

  take(): Sides {
    const sides: Record<Side, ProcessState[]> = { batch: [], guest: [] };
    const strangers = new Map<number, number>();
    const present = new Set(listPids());
    const { runners } = this.parties;
    for (const pid of this.members.keys()) if (!present.has(pid)) this.members.delete(pid);
    for (const pid of present) {
      if (pid === process.pid || pid === runners?.batch || pid === runners?.guest) continue;
      const seen = this.strangers.get(pid) ?? 0;
      // A process shows its own environment only once it has started its program. So it is asked again, ever more rarely.
      const state = (seen & (seen - 1)) === 0 ? stateOf(pid) : undefined;
      const side = state && this.sideOf(state);
      if (state && side) sides[side].push(state);
      else strangers.set(pid, seen + 1);
    }
    this.strangers = strangers;
    return sides;
  }

  private sideOf(process: ProcessState): Side | undefined {
    const known = this.members.get(process.pid);
    if (known?.started === process.started) return known.side;
    this.members.delete(process.pid);
    const side = this.members.get(process.parent)?.side ?? this.sideOfRoot(process);
    if (side) this.members.set(process.pid, { side, started: process.started });
    if (side === "guest") offerToOomKiller(process.pid);
    return side;
  }

  private sideOfRoot({ pid, parent, name }: ProcessState): Side | undefined {
    const { batchFolder, guestFolder, runners } = this.parties;
    if (parent === runners?.guest) return "guest";
    const environment = environmentOf(pid);
    // A batch job that one of the two has submitted inherits the mark, and may run on the same node.
    const job = batchJobOf(environment);
    if (job !== undefined && job !== batchJobOf(process.env) && batchJobOf(process.env) !== undefined) return undefined;
    const mark = environment[ATTEMPT_MARK] ?? environment[STEP_MARK];
    if (mark === guestFolder) return "guest";
    if (mark === batchFolder) return "batch";
    if (parent !== runners?.batch || environment[SHARING_MARK] === batchFolder) return undefined;
    // With its parent's name, it is not yet known what it will become.
    return name === stateOf(parent)?.name ? undefined : "batch";
  }
}

// What is wrong with nodes, as far as others could share it, and for how long the head has seen it.

import type { Cause } from "./incident.ts";

/** What like symptoms of different nodes have in common. `cause` is the widest that would explain it. */
export interface Complaint {
  readonly key: string;
  readonly cause: Cause;
}

export const SILENCE: Complaint = {
  key: "silence",
  cause: { kind: "silence", name: "site", title: "silence of many nodes" },
};

export function checkComplaint(id: string): Complaint {
  return { key: `check ${id}`, cause: { kind: "check", name: id, title: `check ${id}` } };
}

export interface Sign {
  readonly node: string;
  /** Undefined for silence. */
  readonly check: string | undefined;
  readonly complaint: Complaint;
  readonly message: string;
  /** False while it may be one bad round, or an agent that is about to connect. */
  readonly confirmed: boolean;
  /** The node is meant to be silent. */
  readonly expected?: boolean;
}

export interface Symptom extends Sign {
  /** When the head first saw it, or saw it confirmed, on its monotonic clock. */
  readonly since: number;
  /** It is evidence of no shared cause: it is expected, has stood alone for long, or has outlasted its incident. */
  own: boolean;
}

function idOf({ node, check }: Sign): string {
  return `${node} ${check ?? ""}`;
}

export class Symptoms {
  private present = new Map<string, Symptom>();
  private ownChanged = false;

  /** `stored` is what `takeOwn` gave last. */
  constructor(private stored: ReadonlySet<string> = new Set()) {}

  /** Takes all that is wrong now. */
  update(signs: Iterable<Sign>, now: number): Symptom[] {
    const next = new Map<string, Symptom>();
    for (const sign of signs) {
      const id = idOf(sign);
      const before = this.present.get(id);
      // A message changes, and a mount vanishes, while the fault stays the same.
      const complaint = before?.confirmed ? before.complaint : sign.complaint;
      // A check with `for: 30m` is bad for long before it counts.
      const since = before?.confirmed === sign.confirmed ? before.since : now;
      const symptom = { ...sign, complaint, since, own: before?.own ?? this.stored.has(id) };
      if (sign.expected && sign.confirmed && !before?.confirmed) this.disown(symptom);
      next.set(id, symptom);
    }
    for (const [id, { own }] of this.present) this.ownChanged ||= own && !next.has(id);
    this.present = next;
    this.stored = new Set();
    return [...next.values()];
  }

  disown(symptom: Symptom): void {
    this.ownChanged ||= !symptom.own;
    symptom.own = true;
  }

  /** What a restart must know, lest old faults look like a sudden outage. Undefined if it is as it was. */
  takeOwn(): string[] | undefined {
    if (!this.ownChanged) return undefined;
    this.ownChanged = false;
    return [...this.present].filter(([, { own }]) => own).map(([id]) => id);
  }
}

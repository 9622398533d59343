// Mends what events alone get wrong. A restarted agent announces no end of a warning, and a fault may have begun
// before notifications did. Pure.

import { type Happening, kindOf } from "./fault-kinds.ts";
import type { Topics } from "./topic.ts";

/** The events that would make the topics agree with the faults that the head holds, each under a lasting name. */
export function differences(topics: Topics, held: readonly Happening[], now: number): Map<string, Happening> {
  const subjectOf = ({ type, node, check }: Pick<Happening, "type" | "node" | "check">): string =>
    JSON.stringify([kindOf(type)?.ends, node, kindOf(type)?.ignoresCheck ? null : check]);
  const unseen = new Map(held.map((fault) => [subjectOf(fault), fault]));
  const found = new Map<string, Happening>();
  for (const fault of [...topics.values()].flatMap(({ faults }) => faults)) {
    if (fault.ended || fault.lapsesAt !== undefined) continue;
    const subject = subjectOf(fault);
    const truth = unseen.get(subject);
    const kind = kindOf(fault.type);
    if (truth?.type === fault.type || kind?.escalates) unseen.delete(subject);
    if (truth) continue;
    found.set(`end ${subject}`, {
      time: new Date(now).toISOString(),
      node: fault.node,
      check: fault.check,
      type: kind?.ends ?? fault.type,
      severity: "info",
      message: kind?.gone ?? `${fault.check ?? fault.type}: it is no longer reported`,
    });
  }
  for (const [subject, fault] of unseen) found.set(`${fault.type} ${subject}`, fault);
  return found;
}

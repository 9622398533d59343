// How many nodes and slots there are, how many of them can be used, and how many are free.

import { compressOrdered } from "../../base/hostlist.ts";
import type { Capacity } from "../../contracts/site-model.ts";
import type { Member } from "./members.ts";
import { sum } from "./statistics.ts";

/** `members` are in the order of their names. A queue may be allowed only some slots of each. */
export function capacityOf(members: readonly Member[], slotsPerNode = Number.POSITIVE_INFINITY): Capacity {
  const usable = members.filter((member) => member.usable);
  const total = (some: readonly Member[], key: "slots" | "freeSlots"): number =>
    sum(some.map((member) => Math.min(member[key], slotsPerNode)));
  return {
    hostlist: compressOrdered(members.map(({ name }) => name)),
    nodes: members.length,
    usableNodes: usable.length,
    freeNodes: usable.filter(({ isFree }) => isFree).length,
    slots: total(members, "slots"),
    usableSlots: total(usable, "slots"),
    freeSlots: total(usable, "freeSlots"),
  };
}

export function joinCapacities(hostlist: string, parts: readonly Capacity[]): Capacity {
  const total = (key: Exclude<keyof Capacity, "hostlist">): number => sum(parts.map((part) => part[key]));
  return {
    hostlist,
    nodes: total("nodes"),
    usableNodes: total("usableNodes"),
    freeNodes: total("freeNodes"),
    slots: total("slots"),
    usableSlots: total("usableSlots"),
    freeSlots: total("freeSlots"),
  };
}

// The `share` service: the second slot in a batch job's allocation. docs/time-sharing.md has the whole picture.
//
// Each message is a line of JSON. The host's runner sends `slot` when a channel opens and whenever it changes, so a new
// channel needs nothing of an old one. A guest runs on without any channel.
//
// A guest is an attempt like any other, in a folder beside its host's, which must be ready before `take`. Its own runner
// claims it, so `revoke` works as ever. If that runner dies, the host records the end. So a guest without a recorded
// end runs for as long as its host's batch job does, and no longer.

import * as z from "zod";
import { plural } from "../base/text.ts";
import { formatDuration, formatSize } from "../base/units.ts";
import { attemptId } from "./attempt.ts";
import { type Resources, ranksOf } from "./job-spec.ts";

/** A file of this name in a guest's folder ends it within a second, as `end` does. It is for when there is no channel. */
export const GUEST_CANCELLED = "cancelled";

export const MAX_SHARE_MESSAGE_BYTES = 65_536;
/** Of a larger allocation, only the first so many are shared and slowed. */
export const MAX_SHARED_HOSTS = 64;
/** For a guest that names no wall time. */
const LEAST_GUEST_SECONDS = 10;

const text = z.string().max(2000);
const count = z.number().int().min(0);

export const slotOffer = z.object({
  hosts: z
    .array(z.object({ name: z.string().max(256), cpus: count }))
    .min(1)
    .max(MAX_SHARED_HOSTS),
  performanceLoss: count.max(100).describe("The most that the batch job gives up"),
  freeMemoryBytes: count.describe("What a guest may use on each host"),
  secondsLeft: count.nullable().describe("For a guest, counted from when this was sent. null: no limit"),
});
export type SlotOffer = z.infer<typeof slotOffer>;

export const toSlot = z.discriminatedUnion("kind", [
  /** It may be repeated. The answer is `taken` also for a guest that runs here already, or has been claimed before. */
  z.object({ kind: z.literal("take"), id: attemptId }),
  z.object({ kind: z.literal("end"), id: attemptId }),
]);
export type ToSlot = z.infer<typeof toSlot>;

export const fromSlot = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("slot"),
    offer: slotOffer.nullable().describe("null: the batch job's payload has not started, or has ended"),
    guest: attemptId.nullable().describe("While there is one, no other is taken"),
  }),
  z.object({ kind: z.literal("taken"), id: attemptId, performanceLoss: count.max(100).describe("As agreed") }),
  /** Nothing of it has run, and its folder is as it was. */
  z.object({ kind: z.literal("refused"), id: attemptId, reason: text }),
  /** Its runner has gone, and the folder has all that it ever will. */
  z.object({ kind: z.literal("ended"), id: attemptId }),
]);
export type FromSlot = z.infer<typeof fromSlot>;

/** The lesser of what the batch job gives and what the guest asks for. */
export function agreedLoss(offered: number, asked: number | undefined): number {
  return Math.min(offered, asked ?? offered);
}

/** Why such a guest would be refused, as in "it has no memory to spare". Broker and host both ask this. */
export function whyGuestDoesNotFit(offer: SlotOffer, resources: Resources): string | undefined {
  const { memoryBytes, wallSeconds } = resources;
  const { freeMemoryBytes, secondsLeft } = offer;
  if (resources.gpus > 0) return "GPUs are not shared";
  if (resources.wholeNodes) return "a shared slot is not a whole node";
  if (placeGuest(offer, resources) === undefined) return lackOfCpus(offer, resources);
  if (freeMemoryBytes === 0) return "it has no memory to spare";
  if (memoryBytes !== null && memoryBytes > freeMemoryBytes) {
    return `it has ${formatSize(freeMemoryBytes)} of memory to spare, and the job asks for ${formatSize(memoryBytes)}`;
  }
  if (secondsLeft !== null && secondsLeft < (wallSeconds ?? LEAST_GUEST_SECONDS)) {
    const asked = wallSeconds === null ? "" : `, and the job asks for ${formatDuration(wallSeconds * 1000)}`;
    return `it has ${formatDuration(secondsLeft * 1000)} left${asked}`;
  }
  return undefined;
}

/** How many of the guest's ranks each host gets. The first host always has one, since the guest's runner is there. */
export function placeGuest({ hosts }: SlotOffer, resources: Resources): Map<string, number> | undefined {
  const { cpusAHost, cpusARank = 1 } = resources;
  const mostAHost = cpusAHost === null ? Number.POSITIVE_INFINITY : Math.ceil(cpusAHost / cpusARank);
  const rooms = hosts.map(({ name, cpus }) => ({ name, room: Math.min(Math.floor(cpus / cpusARank), mostAHost) }));
  const leastAHost = cpusAHost === null ? 1 : Math.min(mostAHost, ranksOf(resources));
  const [first, ...others] = rooms.filter(({ room }) => room >= leastAHost);
  if (first === undefined || first !== rooms[0]) return undefined;
  const largest = others.toSorted((a, b) => b.room - a.room).slice(0, (resources.hosts ?? rooms.length) - 1);
  const usable = [first, ...others.filter((host) => largest.includes(host))];
  if (usable.length < (resources.hosts ?? 1)) return undefined;

  const ranks = new Map<string, number>();
  let left = ranksOf(resources);
  for (const [index, { name, room }] of usable.entries()) {
    const later = usable.slice(index + 1);
    const laterRoom = later.reduce((sum, host) => sum + host.room, 0);
    // A number of hosts spreads the ranks evenly; without one they are kept together.
    const wish = resources.hosts === null ? left : Math.max(Math.ceil(left / (later.length + 1)), left - laterRoom);
    const here = Math.min(room, wish);
    if (here > 0) ranks.set(name, here);
    left -= here;
  }
  return left === 0 ? ranks : undefined;
}

function lackOfCpus({ hosts }: SlotOffer, resources: Resources): string {
  const cpus = hosts.reduce((sum, host) => sum + host.cpus, 0);
  const spread = resources.hosts === null ? "" : ` on ${plural(resources.hosts, "host")}`;
  const each = resources.cpusAHost === null ? "" : `, ${resources.cpusAHost} a host`;
  const asked = `${plural(resources.cpus, "CPU")}${spread}${each}`;
  return `it has ${plural(cpus, "CPU")} on ${plural(hosts.length, "host")}, and the job asks for ${asked}`;
}

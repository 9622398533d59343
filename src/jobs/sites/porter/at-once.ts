// Starts an attempt now or not at all: on free slots, or else as the guest that its order allows it to be.
// Only the site knows what is free at this moment, so it is the porter that chooses between the two.

import { lodgeGuest } from "./guests.ts";
import type { Post } from "./post.ts";
import { Busy, NoRoom } from "./refusals.ts";
import type { Launch, Lot } from "./scheduler.ts";

export function lotAtOnce(post: Post, launch: Launch): Lot {
  return { launches: [launch], submit: async () => ({ batchIds: [await startAtOnce(post, launch)] }) };
}

async function startAtOnce({ scheduler, workdir, settings }: Post, launch: Launch): Promise<string> {
  const { immediate, guestOf } = launch.order;
  try {
    const mayAsk = settings.habits?.interactive_start !== "queue";
    const started = mayAsk ? await scheduler.startNow?.(launch) : undefined;
    if (started !== undefined) return started;
    // The broker takes it back from the queue unless it starts soon.
    if (immediate?.looksFree || guestOf === undefined) return await scheduler.submit(launch);
  } catch (error) {
    if (!(error instanceof Busy || error instanceof NoRoom)) throw error;
    if (guestOf === undefined) throw new Busy(error.message);
  }
  return lodgeGuest(workdir, launch, guestOf);
}

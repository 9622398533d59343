// Revokes, cancels and removes attempts. One folder that fails holds up no other.

import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { ClaimHolder, LeftFolder } from "../../../contracts/attempt.ts";
import { keepCheckpoint } from "../../../runner/data/checkpoints.ts";
import type { AttemptRef } from "../job-site.ts";
import { cancelGuest } from "./guests.ts";
import type { Post } from "./post.ts";
import { withRecordedIds } from "./reports.ts";
import { forgetTask } from "./slurm-array.ts";
import type { Workdir } from "./workdir.ts";

/** Throws if no claim at all can be taken. */
export function revoke(workdir: Workdir, ids: readonly string[]): ClaimHolder[] {
  const holders = new Map<string, ClaimHolder>();
  const failures = tryEach(ids, (id) => holders.set(id, workdir.revoke(id)));
  if (holders.size === 0 && failures[0]) throw failures[0].error;
  return ids.map((id) => holders.get(id) ?? null);
}

/** The jobs are ended also where a full disk lets nothing be revoked. */
export async function cancel({ workdir, scheduler }: Post, attempts: readonly AttemptRef[]): Promise<void> {
  const ids = attempts.map(({ id }) => id);
  const [failure] = [...tryEach(ids, (id) => workdir.revoke(id)), ...tryEach(ids, (id) => cancelGuest(workdir, id))];
  await scheduler.cancel(withRecordedIds(workdir, attempts));
  if (failure) throw failure.error;
}

export function clean(workdir: Workdir, ids: readonly string[]): LeftFolder[] {
  const failures = tryEach(ids, (id) => {
    forgetTask(workdir, id);
    if (!workdir.isReplaced(id)) keepCheckpoint(workdir.folder(id));
    workdir.clean(id);
  });
  workdir.prune();
  return failures.map(({ id, error }) => ({ id, message: oneLine(messageOf(error), 1000) }));
}

function tryEach(ids: readonly string[], work: (id: string) => unknown): { id: string; error: unknown }[] {
  return ids.flatMap((id) => {
    try {
      work(id);
      return [];
    } catch (error) {
      return { id, error };
    }
  });
}

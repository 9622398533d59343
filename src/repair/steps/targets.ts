// Which of the processes that a check blames may be signalled. Some are spared, whoever names them.

import { DroverError } from "../../base/errors.ts";
import { readFileIfPresent } from "../../base/files.ts";
import { isRoot } from "../../base/home.ts";
import type { CheckSubject, Occupancy, ProcessId } from "../../contracts/step-site.ts";
import { type Attempt, notRoot } from "./attempt.ts";
import { describe, inspect, type Living, ownLineage, stillLiving } from "./living.ts";

export interface Targets {
  readonly chosen: readonly Living[];
  /** Why others are left alone. */
  readonly notes: readonly string[];
}

const USUAL_MAX_SYSTEM_UID = 999;
const NOBODY = 65_534;
const BATCH_DAEMON = /^(slurm(d|stepd|ctld|dbd|scriptd)|munged|pbs_(mom|server|sched|comm)(\.bin)?|trqauthd)$/;
const MOST_NOTES = 5;

/** Rejects if all that are alive are spared. */
export async function targetsAmong(
  named: readonly ProcessId[],
  { reaches = {} }: CheckSubject,
  { site }: Attempt,
): Promise<Targets> {
  const own = ownLineage();
  const lastSystemUid = maxSystemUid();
  const jobs = reaches.jobs ? undefined : liveJobsByPid(await site.occupancy());
  const whyOutOfReach = ({ pid, uid }: Living): string | undefined => {
    if (jobs?.has(pid)) return `it is in job ${jobs.get(pid)}`;
    const ofSystem = uid <= lastSystemUid || uid === NOBODY;
    return ofSystem && !reaches.system ? "it is a system account's, and the check does not name it" : undefined;
  };
  const chosen: Living[] = [];
  const notes: string[] = [];
  for (const one of stillLiving(named)) {
    const why = whySpared(one, own) ?? whyOutOfReach(one);
    if (why === undefined) chosen.push(one);
    else if (notes.length < MOST_NOTES) notes.push(`${describe([one])} is left alone: ${why}`);
  }
  if (chosen.length === 0 && notes.length > 0) throw new DroverError(notes.join("; "));
  return { chosen, notes };
}

/** Those of the processes that are alive, and that are not spared whoever names them. */
export function unspared(named: readonly ProcessId[]): Living[] {
  const own = ownLineage();
  return stillLiving(named).filter((one) => whySpared(one, own) === undefined);
}

/** Only a parent of the same user: another's is the sshd, cron or init that serves everyone. */
export function parentsOf(children: readonly ProcessId[]): ProcessId[] {
  const parents = new Map<number, Living>();
  for (const child of stillLiving(children)) {
    const parent = inspect(child.parent);
    if (parent?.uid === child.uid) parents.set(parent.pid, parent);
  }
  if (parents.size === 0) throw new DroverError("no process that the check names has a parent of the same user");
  return [...parents.values()];
}

export function maxSystemUid(): number {
  const firstUid = /^\s*UID_MIN\s+(\d+)/m.exec(readFileIfPresent("/etc/login.defs") ?? "")?.[1];
  return Math.max(USUAL_MAX_SYSTEM_UID, Number(firstUid ?? 0) - 1);
}

/** In doubt, every job is taken to be alive. */
function liveJobsByPid({ processes, present, owners, doubt }: Occupancy): Map<number, string> {
  const jobs = new Map<number, string>();
  for (const { pid, uid, job } of processes) {
    if (job !== undefined && (doubt !== undefined || (present.has(job) && owners.has(uid)))) jobs.set(pid, job);
  }
  return jobs;
}

function whySpared({ pid, name, uid, ofKernel }: Living, own: readonly ProcessId[]): string | undefined {
  if (pid === 1) return "it is the init process";
  if (ofKernel) return "it is a thread of the kernel";
  if (own.some((one) => one.pid === pid)) return "it is Drover, or started it";
  // Any user can give a process such a name.
  if (uid <= USUAL_MAX_SYSTEM_UID && BATCH_DAEMON.test(name)) return "it belongs to the batch system";
  return isRoot() || uid === process.getuid?.() ? undefined : `it is another user's, and ${notRoot()}`;
}

// Clears a node of what ended jobs, and users without a job, have left: processes, files and System V IPC.

import { DroverError } from "../../base/errors.ts";
import { readFileIfPresent } from "../../base/files.ts";
import { plural } from "../../base/text.ts";
import type { CheckSubject, Occupancy, Occupant } from "../../contracts/step-site.ts";
import { type Attempt, needRoot } from "./attempt.ts";
import { type ChooseUsers, removeLeftFiles } from "./left-files.ts";
import { ownLineage } from "./living.ts";
import { removePmixFiles } from "./pmix-files.ts";
import { endProcesses } from "./processes.ts";
import type { StepSettings } from "./settings.ts";
import { maxSystemUid, unspared } from "./targets.ts";

type Settings = NonNullable<StepSettings["clean_up"]>;

const USUAL_FOLDERS = ["/tmp", "/dev/shm"];
// systemd's dynamic users, then nobody.
const SERVICE_UIDS = { first: 61_184, count: 65_536 - 61_184 };
const IPC_KINDS = [
  { table: "shm", flag: "--shmem-id" },
  { table: "sem", flag: "--semaphore-id" },
  { table: "msg", flag: "--queue-id" },
];
const IPC_A_CALL = 500;
// A process may start others while it is being ended.
const SWEEPS = 3;

export async function cleanUp(settings: Settings, subject: CheckSubject, attempt: Attempt): Promise<string> {
  needRoot("clean up after users");
  const ordinary = ordinaryUsers(settings, subject, attempt);
  const survey = async (): Promise<Occupancy> => {
    const occupancy = await attempt.site.occupancy();
    if (occupancy.doubt !== undefined) throw new DroverError(occupancy.doubt);
    return occupancy;
  };
  const done = await sweep(attempt, async () => {
    const { processes, present, owners } = await survey();
    const left = processes.filter(({ uid, job }) => (job === undefined ? !owners.has(uid) : !present.has(job)));
    const users = await ordinary(left.map(({ uid }) => uid));
    return left.filter(({ uid }) => users.has(uid));
  });

  const before = attempt.clock.now();
  const objects = IPC_KINDS.flatMap(unusedIpc);
  const { processes, owners } = await survey();
  const active = new Set([...owners, ...processes.map(({ uid }) => uid)]);
  const absent: ChooseUsers = (uids) => ordinary(uids.filter((uid) => !active.has(uid)));
  done.push(...(await removeIpc(objects, absent, attempt)));
  for (const folder of settings.folders ?? USUAL_FOLDERS) {
    done.push(...(await removeLeftFiles(folder, absent, before, attempt)));
  }
  return done.length > 0 ? done.join("; ") : "found nothing that a job or user had left";
}

/** A job that was requeued may run here again under the same id, and is left alone. */
export async function clearJobs(jobs: readonly string[], attempt: Attempt): Promise<string> {
  let runningAgain: string[] = [];
  const done = await sweep(attempt, async () => {
    const { processes, running } = await attempt.site.occupancy();
    runningAgain = jobs.filter((job) => running.has(job));
    const left = processes.filter(({ job }) => job && jobs.includes(job) && !running.has(job));
    if (left.some(({ uid }) => uid !== 0 && uid !== process.getuid?.())) needRoot("end other users' processes");
    return left;
  });
  done.push(...(await removePmixFiles(jobs, attempt)));
  if (runningAgain.length > 0) done.push(`left alone, as running here: job ${runningAgain.join(", ")}`);
  return done.length > 0 ? done.join("; ") : "no process was left";
}

async function sweep(attempt: Attempt, find: () => Promise<Occupant[]>): Promise<string[]> {
  const done: string[] = [];
  for (;;) {
    const left = unspared(await find());
    if (left.length === 0) return done;
    if (done.length === SWEEPS) throw new DroverError(`new processes keep coming; ${done.join("; ")}`);
    done.push(await endProcesses({ chosen: left, notes: [] }, attempt));
  }
}

function ordinaryUsers(settings: Settings, { users }: CheckSubject, { site }: Attempt): ChooseUsers {
  const lastSystemUid = Math.max(settings.max_system_uid ?? maxSystemUid(), users?.maxSystemUid ?? 0);
  // A container's users stand for whoever started it, who may have a job.
  const lent = [...(readFileIfPresent("/etc/subuid") ?? "").matchAll(/^[^:\n]+:(\d+):(\d+)/gm)];
  const ranges = [SERVICE_UIDS, ...lent.map(([, first, count]) => ({ first: Number(first), count: Number(count) }))];
  const kept = new Set([...(settings.keep_users ?? []), ...(users?.allowed ?? [])]);
  // While the directory of users is down, one who has no name may be one of these.
  const keepsByName = [...kept].some((user) => !/^(\d+|root)$/.test(user));
  for (const { uid } of ownLineage()) kept.add(String(uid));
  return async (uids) => {
    const candidates = [...new Set(uids)].filter(
      (uid) => uid > lastSystemUid && !ranges.some(({ first, count }) => uid >= first && uid < first + count),
    );
    const nameOf = await site.userNames(candidates);
    const known = candidates.filter((uid) => !keepsByName || nameOf(uid) !== String(uid));
    return new Set(known.filter((uid) => !kept.has(nameOf(uid)) && !kept.has(String(uid))));
  };
}

interface IpcObject {
  /** As ipcrm takes it. */
  readonly option: string;
  readonly uid: number;
}

/** Those that nobody is attached to, and that still belong to their maker. */
function unusedIpc({ table, flag }: (typeof IPC_KINDS)[number]): IpcObject[] {
  const lines = (readFileIfPresent(`/proc/sysvipc/${table}`) ?? "").trim().split("\n");
  const [heading = [], ...rows] = lines.map((line) => line.trim().split(/\s+/));
  return rows.flatMap((row) => {
    const [uid, maker, attached = "0"] = ["uid", "cuid", "nattch"].map((column) => row[heading.indexOf(column)]);
    return uid === maker && attached === "0" ? [{ option: `${flag}=${row[1]}`, uid: Number(uid) }] : [];
  });
}

async function removeIpc(objects: readonly IpcObject[], absent: ChooseUsers, attempt: Attempt): Promise<string[]> {
  const users = await absent(objects.map(({ uid }) => uid));
  const options = objects.filter(({ uid }) => users.has(uid)).map(({ option }) => option);
  for (let from = 0; from < options.length; from += IPC_A_CALL) {
    await attempt.run(["ipcrm", ...options.slice(from, from + IPC_A_CALL)]);
  }
  return options.length > 0 ? [`removed ${plural(options.length, "System V object")}`] : [];
}

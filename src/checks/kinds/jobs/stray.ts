// Users' processes that no job accounts for.

import { choice, count, listOf, text } from "../../../base/config-values.ts";
import { plural } from "../../../base/text.ts";
import { type Census, CLEAN_UP_MS, NodeJobs } from "../../../sensors/node/jobs/node-jobs.ts";
import type { Process } from "../../../sensors/node/jobs/process-list.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { blaming, type CheckKind, checkKind, critical, ok, unknown } from "../../check-kind.ts";
import { type ListedJob, listedJobs } from "./listed-jobs.ts";
import { firstFew, HIDDEN_PROCESSES, Lookups } from "./lookups.ts";

type Rule = "user" | "lineage";

const NOBODY = 65_534;
const USUAL_MAX_SYSTEM_UID = 999;
const NONE = "no stray processes";

export const strayCheck: CheckKind = checkKind(
  "stray",
  () => ({
    by: choice(["user", "lineage"]).optional(),
    allow_users: listOf(text).optional(),
    max_system_uid: count.optional(),
  }),
  ({ by = "user", allow_users = [], max_system_uid = USUAL_MAX_SYSTEM_UID }) => ({
    pace: { everyMs: 60_000 },
    subject: {
      blames: "processes",
      reaches: { system: max_system_uid < USUAL_MAX_SYSTEM_UID },
      users: { allowed: allow_users, maxSystemUid: max_system_uid },
    },
    start:
      ({ machine }) =>
      async () => {
        const jobs = machine.shared(NodeJobs);
        const census = jobs.take();
        if (census.partial) return unknown(HIDDEN_PROCESSES);
        const own = machine.root === "/" ? ownLineage(census) : new Set();
        const suspects = [...census.processes.values()]
          .filter(({ uid, state, pid }) => uid > max_system_uid && uid !== NOBODY && state !== "Z" && !own.has(pid))
          .filter((one) => !jobs.isInJob(one) && !(by === "user" && jobs.hasJob(one.uid)));
        const nameOf = await machine.shared(Lookups).userNames(suspects.map(({ uid }) => uid));
        const unallowed = suspects.filter(
          ({ uid }) => !allow_users.includes(nameOf(uid)) && !allow_users.includes(String(uid)),
        );
        if (unallowed.length === 0) return ok(NONE);

        const excused = await excusedUsers(machine, census, by);
        const strays = unallowed.filter(({ uid }) => !excused.has(uid));
        if (strays.length === 0) return ok(NONE);
        return blaming(critical(describe(strays, by, nameOf)), () => ({ processes: strays }));
      },
  }),
);

/** Whoever runs `drover check` is not a fault. */
function ownLineage({ processes }: Census): Set<number> {
  const pids = new Set<number>();
  for (let pid: number | undefined = process.pid; pid && !pids.has(pid); pid = processes.get(pid)?.parent) {
    pids.add(pid);
  }
  return pids;
}

/** A job may hold this node and have no process on it, or have just ended. Throws where that cannot be known. */
async function excusedUsers(machine: Machine, census: Census, by: Rule): Promise<Set<number>> {
  const excuses = ({ phase, endsAt }: ListedJob): boolean => {
    if (phase === "running") return by === "user";
    return phase === "ending" || machine.clock.now() - endsAt < CLEAN_UP_MS;
  };
  return new Set((await listedJobs(machine, census)).filter(excuses).map(({ uid }) => uid));
}

function describe(strays: readonly Process[], by: Rule, nameOf: (uid: number) => string): string {
  const firstOfEach = strays.filter((one, index) => strays.findIndex(({ uid }) => uid === one.uid) === index);
  return firstFew(
    firstOfEach.map(({ uid, name, pid }) => {
      const many = plural(strays.filter((one) => one.uid === uid).length, "process", "processes");
      const fault = by === "user" ? "and no job here" : "outside any job";
      return `${nameOf(uid)} has ${many} ${fault}, such as ${name} (pid ${pid})`;
    }),
  );
}

// Users' processes that no job accounts for. They are reported, never killed.

import { hostname } from "node:os";
import { describeFailure } from "../../../base/command.ts";
import { choice, count, listOf, text } from "../../../base/config-values.ts";
import { DroverError } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { succeeded } from "../../../batch/commands.ts";
import { slurmEnvironment, unreadable } from "../../../batch/slurm/client.ts";
import { type Census, CLEAN_UP_MS, NodeJobs } from "../../../sensors/node/jobs/node-jobs.ts";
import { pbsJobIds } from "../../../sensors/node/jobs/pbs-tasks.ts";
import type { Process } from "../../../sensors/node/jobs/process-list.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { type CheckKind, checkKind, critical, ok, unknown } from "../../check-kind.ts";
import { firstFew, HIDDEN_PROCESSES, Lookups } from "./lookups.ts";

type Rule = "user" | "lineage";

const NOBODY = 65_534;
const NONE = "no stray processes";

export const strayCheck: CheckKind = checkKind(
  "stray",
  () => ({
    by: choice(["user", "lineage"]).optional(),
    allow_users: listOf(text).optional(),
    max_system_uid: count.optional(),
  }),
  ({ by = "user", allow_users = [], max_system_uid = 999 }) => ({
    pace: { everyMs: 60_000 },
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
        return strays.length === 0 ? ok(NONE) : critical(describe(strays, by, nameOf));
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
async function excusedUsers(machine: Machine, { batch, jobs }: Census, by: Rule): Promise<Set<number>> {
  const cannotTell = (cause: string): DroverError => new DroverError(`cannot tell who has a job here: ${cause}`);
  if (batch === undefined) throw cannotTell("neither slurmd nor pbs_mom is running");
  if (batch === "pbs") {
    const [unseen] = pbsJobIds(machine.root).filter((id) => !jobs.has(id));
    if (unseen !== undefined) throw cannotTell(`job ${unseen} has no process on this node`);
    return new Set();
  }
  // A recorded tree has no controller to ask.
  if (machine.root !== "/") return new Set();
  const [host] = hostname().split(".");
  const argv = ["squeue", "--all", "--noheader", "--states=all", `--nodelist=${host}`, "--format=%U %T %e"];
  const result = await machine.shared(Lookups).run(argv, undefined, slurmEnvironment());
  if (!succeeded(result)) throw cannotTell(describeFailure("squeue", result));
  const excused = new Set<number>();
  for (const line of result.stdout.split("\n").filter(Boolean)) {
    const [, uid, state = "", end] = /^(\d+) (\S+) (\S+)$/.exec(line) ?? [];
    if (uid === undefined) throw unreadable("jobs", "a field is malformed", line);
    const holdsNode = /^(RUNNING|SUSPENDED|STOPPED|CONFIGURING|SIGNALING|RESIZING)$/.test(state);
    const justEnded = state === "COMPLETING" || machine.clock.now() - Number(end) * 1000 < CLEAN_UP_MS;
    if (holdsNode ? by === "user" : justEnded) excused.add(Number(uid));
  }
  return excused;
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

// NFS: each server answers, and calls to it are seldom sent again or timed out.

import { posix } from "node:path";
import { count, flag, parsedValue } from "../../../base/config-values.ts";
import { plural } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { NFS_PACE_MS, type NfsCounters, NfsReader } from "../../../sensors/node/fabric/nfs.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import type { Mount } from "../../../sensors/node/mountinfo.ts";
import { PROBE_TIMEOUT_MS } from "../../../sensors/node/space.ts";
import { blaming, type CheckKind, checkKind, critical, notPresent, unknown, type Verdict } from "../../check-kind.ts";
import { timeout } from "../../limits.ts";
import { beyond, gravest, RecentGrowth, windowKey } from "./findings.ts";

const USUAL_MAX_RETRANSMISSIONS = 1000;
const USUAL_MAX_TIMEOUTS = 10;

export const nfsCheck: CheckKind = checkKind(
  "nfs",
  () => ({
    mount: parsedValue("an absolute path", (typed) =>
      typed.startsWith("/") ? posix.resolve(typed) : undefined,
    ).optional(),
    max_retransmissions: count.optional(),
    max_timeouts: count.optional(),
    window: windowKey(),
    timeout: timeout.optional(),
    optional: flag.optional(),
  }),
  ({ mount: path, max_retransmissions, max_timeouts, window, timeout: patience = PROBE_TIMEOUT_MS, optional }) => ({
    pace: { everyMs: NFS_PACE_MS },
    subject: path === undefined ? { blames: "mounts" } : { mount: { path, mayBeAbsent: optional } },
    start({ machine }, control) {
      const reader = machine.shared(NfsReader);
      const recent = new RecentGrowth(window);
      const silence = new Silence();
      control.onClear(() => recent.forget());
      control.onRepair(() => recent.forget());
      const limits = [
        {
          name: "retransmissions",
          noun: "retransmission",
          given: max_retransmissions,
          usual: USUAL_MAX_RETRANSMISSIONS,
        },
        { name: "timeouts", noun: "timeout", given: max_timeouts, usual: USUAL_MAX_TIMEOUTS },
      ] as const;
      const excesses = (mount: Mount, counters: NfsCounters): Verdict[] =>
        limits.flatMap(({ name, noun, ...limit }) => {
          const grown = recent.note(`${name} ${mount.path}`, counters[name], machine.clock.monotonic());
          return beyond(grown, { ...limit, windowMs: recent.windowMs }, `${label(mount)} had ${plural(grown, noun)}`);
        });

      return () => {
        const wanted = path === undefined ? undefined : machine.mounts.locate(path).path;
        const mounts = reader.mounts().filter((mount) => wanted === undefined || mount.path === wanted);
        if (mounts.length === 0) {
          return path === undefined || optional ? notPresent("NFS") : critical(`${path} is not an NFS mount`);
        }
        const all = reader.counters();
        const failing = new Set<string>();
        const noteFaults = (mount: Mount, verdicts: Verdict[]): Verdict[] => {
          if (verdicts.some(({ status }) => status !== "unknown")) failing.add(mount.path);
          return verdicts;
        };
        const findings = mounts.flatMap((mount) => {
          const counters = all?.get(mount.path);
          if (counters !== undefined) return noteFaults(mount, excesses(mount, counters));
          return optional ? [] : [unknown(`/proc/self/mountstats has no statistics of ${mount.path}`)];
        });
        const silent = silence.among(all ?? new Map());
        // Asking every mount would keep an automounter from ever letting one go.
        const asked = mounts.filter((mount) => silent.has(mount.path) || (!optional && (path || !mount.automounted)));
        const summary = path === undefined ? plural(mounts.length, "NFS mount") : `${path} answers`;
        const conclude = (faults: Verdict[]): Verdict =>
          blaming(gravest([...faults, ...findings], summary), () => ({ mounts: [...failing] }));
        if (asked.length === 0) return conclude([]);
        const answers = oneForEachServer(asked).map(async (mount) =>
          noteFaults(mount, await ask(machine, mount, patience, optional)),
        );
        return Promise.all(answers).then((faults) => conclude(faults.flat()));
      };
    },
  }),
);

/** The mounts that have tried to reach their server since its last reply. */
class Silence {
  private atLastReply = new Map<string, NfsCounters>();

  among(mounts: ReadonlyMap<string, NfsCounters>): Set<string> {
    const silent = new Set<string>();
    const marks = new Map<string, NfsCounters>();
    for (const [path, now] of mounts) {
      const earlier = this.atLastReply.get(path);
      const mark = earlier?.replies === now.replies ? earlier : now;
      if (now.attempts > mark.attempts) silent.add(path);
      marks.set(path, mark);
    }
    this.atLastReply = marks;
    return silent;
  }
}

/** A node with hundreds of home folders must not start hundreds of children. */
function oneForEachServer(mounts: readonly Mount[]): Mount[] {
  return [...new Map(mounts.map((mount) => [mount.source.replace(/:\/.*/, ""), mount])).values()];
}

async function ask(machine: Machine, mount: Mount, timeoutMs: number, optional?: boolean): Promise<Verdict[]> {
  const answer = await machine.space.probe(mount.path, timeoutMs);
  switch (answer.kind) {
    case "hung":
      return [critical(`the server of ${label(mount)} gave no answer within ${formatDuration(answer.afterMs)}`)];
    case "broken":
      return [critical(`${label(mount)} gives an error: ${answer.cause}`)];
    case "not-asked":
      return optional ? [] : [unknown(`${label(mount)} could not be asked: ${answer.cause}`)];
    case "missing":
      return optional ? [] : [unknown(`${label(mount)} is mounted, but its folder is gone`)];
    case "space":
      return [];
  }
}

function label({ path, source }: Mount): string {
  return `${path} (${source})`;
}

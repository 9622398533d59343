// Reads the accounting log of OpenPBS or TORQUE: `04/16/2025 10:19:48;E;41.server;user=ann queue=main ...`.

import { messageOf } from "../base/errors.ts";
import { expandHostlist } from "../base/hostlist.ts";
import { Hosts } from "../batch/pbs/hosts.ts";
import { endedJobs } from "../batch/pbs/jobs.ts";
import { OPENPBS } from "../batch/pbs/openpbs.ts";
import { TORQUE } from "../batch/pbs/torque.ts";
import type { AccountingReader, AccountingRecord } from "../contracts/jobs.ts";

export const PBS_LOG_LINE: RegExp = /^\d\d\/\d\d\/\d{4} \d\d:\d\d:\d\d(?:\.\d+)?;(\w);([^;]*);(.*)$/;

const ENDED = "E";
const RERUN = "R";

export const pbsLogReader: AccountingReader = {
  take(text, line) {
    if (text.trim() === "") return [];
    try {
      return [recordOf(text.trim())];
    } catch (error) {
      return [{ kind: "invalid", line, cause: messageOf(error) }];
    }
  },
};

function recordOf(text: string): AccountingRecord {
  const [, type, id = "", message = ""] = PBS_LOG_LINE.exec(text) ?? [];
  if (type === undefined) throw new Error("expected TIME;TYPE;ID;MESSAGE");
  if (type !== ENDED && type !== RERUN) return { kind: "skipped" };
  const fields = new Map<string, string>();
  for (const [, key = "", quoted, bare] of message.matchAll(/(?:^| )([\w.]+)=(?:"([^"]*)"|(\S*))/g)) {
    fields.set(key, quoted ?? bare ?? "");
  }
  // TORQUE says no more of a rerun than that it happened.
  if (type === RERUN && !fields.has("end")) return { kind: "skipped" };
  const required = (key: string, shape = /./): string => {
    const value = fields.get(key) ?? "";
    if (!shape.test(value)) throw new Error(`the record of job ${id} has no valid ${key}`);
    return value;
  };
  const end = required("end", /^\d{1,11}$/);
  if (!fields.has("exec_host") || fields.get("start") === "0") return { kind: "skipped" };

  // Under the names that qstat gives them, so that both are understood alike.
  const flavour = fields.has("exec_vnode") ? OPENPBS : TORQUE;
  const attributes = new Map([
    ...fields,
    ["job_state", "F"],
    ["Job_Name", fields.get("jobname") ?? ""],
    ["Job_Owner", required("user")],
    [flavour.keys.start, required("start", /^\d{1,11}$/)],
    [flavour.keys.exit, required("Exit_status", /^-?\d+$/)],
    ...flavour.keys.end.map((key) => [key, end] as const),
  ]);
  const [run] = endedJobs([{ name: id, attributes }], flavour, new Hosts([]));
  if (run === undefined) return { kind: "skipped" };
  const nodes = expandHostlist(run.nodes.join());
  const requeued = type === RERUN && run.outcome !== "node-failed";
  return { kind: "run", run: requeued ? { ...run, nodes, state: "requeued", outcome: "requeued" } : { ...run, nodes } };
}

// NHC's check_ps_* checks of users' processes: those that use too much, and those that no job accounts for.

import { InputError } from "../../../base/errors.ts";
import { isRange, regexSource } from "../../match-string.ts";
import {
  BRIEFLY,
  type Builtin,
  type Call,
  commandSteps,
  consequences,
  integer,
  parseOptions,
  required,
  size,
} from "../call.ts";
import { actionKeys } from "./processes.ts";

type Keys = Record<string, unknown>;

const USUAL_LAST_SYSTEM_UID = 999;

function runaway(id: string, limit: (threshold: string, call: Call) => Keys): Builtin {
  return (call) => {
    const { operands, one, has } = parseOptions(call.words, "0AKae:fklm:r:su:");
    const threshold = limit(required(operands[0], "the limit"), call);
    const owner = one("u") === "*" ? undefined : one("u");
    const isOneUser = owner === undefined || /^!?[\w.-]+$/.test(owner);
    if (!isOneUser) call.warn(`the pattern ${owner} cannot choose users, so this check watches all and only warns`);
    const users = {
      ...userKeys(isOneUser ? owner : undefined),
      max_system_uid: has("A") ? undefined : lastSystemUid(call),
    };
    const steps = [
      ...commandSteps(one("e")),
      // While the process lives, its parent can be found.
      ...(has("K") ? [{ step: "kill-parent", ...BRIEFLY }] : []),
      ...(has("k") ? ["kill-process"] : []),
      ...(has("r") && !has("k") ? [{ step: "renice-process", options: one("r") }] : []),
    ];
    const sought = { ...commandKeys(one("m")), full_command: has("f") || undefined, ...users, in_jobs: true };
    return [{ id, check: "runaway", ...threshold, ...sought, ...consequences(has("0") || !isOneUser, steps) }];
  };
}

function userKeys(owner: string | undefined): Keys {
  return owner?.startsWith("!") ? { except_user: owner.slice(1) } : { user: owner };
}

function lastSystemUid({ variables, warn }: Call): number {
  const given = integer(variables.get("MAX_SYS_UID"));
  if (given === undefined) warn(`system accounts end at uid ${USUAL_LAST_SYSTEM_UID}, whatever /etc/login.defs says`);
  return given ?? USUAL_LAST_SYSTEM_UID;
}

function commandKeys(pattern: string | undefined): Keys {
  if (pattern === undefined || pattern === "*") return {};
  const body = pattern.replace(/^!/, "");
  if (isRange(body)) throw new InputError(`the range ${body} cannot choose commands`);
  try {
    return { [body === pattern ? "match" : "except"]: regexSource(body) || "^" };
  } catch (error) {
    throw error instanceof SyntaxError ? new InputError(`${pattern}: ${error.message}`) : error;
  }
}

function cpuShare(threshold: string, { warn }: Call): Keys {
  warn("NHC judges a process's CPU use over its whole life; an agent judges it since the last run");
  return { max_cpu: `${integer(threshold.replace(/%$/, ""))}%` };
}

function residentSize(threshold: string, { variables }: Call): Keys {
  if (!threshold.endsWith("%")) return { max_resident: size(threshold) };
  const total = Number(variables.get("HW_RAM_TOTAL"));
  return { max_resident: `${Math.round(((integer(threshold.slice(0, -1)) ?? 0) * total) / 100)}K` };
}

function cpuTime(threshold: string): Keys {
  const parts = /^(?:(\d+)m)?(\d*)s?$/i.exec(threshold);
  if (parts === null) throw new InputError(`expected a time such as 90m or 3600, not "${threshold}"`);
  return { max_cpu_time: `${Number(parts[1] ?? 0) * 60 + Number(parts[2])}s` };
}

function stray(id: string, by: string): Builtin {
  return (call) => {
    const { operands, all, has } = parseOptions(call.words, "c:u:n:p:");
    if (has("c") || has("p")) call.warn("Drover excuses users, not commands or pids, so -c and -p are left out");
    const allowed = [call.variables.get("NHC_AUTH_USERS") ?? "", ...all("n"), ...all("u")].join(" ").match(/[^\s,]+/g);
    const maxSystemUid = lastSystemUid(call);
    if (!call.variables.has("NHC_AUTH_USERS")) call.warn("if NHC_AUTH_USERS is set elsewhere, copy it to allow_users");
    const keys = { by, allow_users: allowed ?? undefined, max_system_uid: maxSystemUid };
    return [{ id, check: "stray", ...keys, ...actionKeys(operands, call) }];
  };
}

export const USER_PROCESSES: Readonly<Record<string, Builtin>> = {
  check_ps_cpu: runaway("runaway-cpu", cpuShare),
  check_ps_mem: runaway("runaway-virtual", (threshold) => ({ max_virtual: size(threshold) })),
  check_ps_physmem: runaway("runaway-resident", residentSize),
  check_ps_time: runaway("runaway-time", cpuTime),
  check_ps_unauth_users: stray("users-without-jobs", "user"),
  check_ps_userproc_lineage: stray("processes-outside-jobs", "lineage"),
};

// What `drover doctor` says of other people: whether they can log in, whom the head trusts, and whether it can run their jobs.

import { readFileSync } from "node:fs";
import { describeFailure, runCommand } from "../base/command.ts";
import { messageOf } from "../base/errors.ts";
import { isRoot, userName } from "../base/home.ts";
import { plural } from "../base/text.ts";
import { helperCommand, helperInstructions, howToRenew } from "../batch/sudo-helper.ts";
import type { CheckStatus } from "../contracts/health.ts";
import { findAccount, firstUserId, whyNotAPerson } from "../identity/accounts.ts";
import { ForeignAuthority } from "../identity/foreign-authority.ts";
import { mungeDecode, mungeEncode } from "../identity/munge.ts";
import type { AuthorityEntry, UserSettings } from "../identity/settings.ts";
import { runnerScriptPath } from "../runner/script.ts";

type Finding = readonly [CheckStatus, string];

const HELPER_SETTINGS = "/etc/drover/helper.conf";
const SHOWN_FAULTS = 5;
const HELPER_DEADLINE_MS = 20_000;

export async function examineUsers(users: UserSettings, now: number): Promise<Finding> {
  const entries = users.authorities ?? [];
  const named = [users.tokens, ...entries.map(({ map }) => map)].flatMap((map) => Object.values(map ?? {}));
  const faults = users.login === "munge" ? await mungeFaults() : [];
  for (const entry of entries) faults.push(...(await authorityFaults(entry, now)));
  for (const name of new Set(named)) faults.push(...(await accountFaults(name)));
  if (faults.length > 0) {
    const more = faults.length > SHOWN_FAULTS ? [`and ${faults.length - SHOWN_FAULTS} more`] : [];
    return ["warning", [...faults.slice(0, SHOWN_FAULTS), ...more].join("; ")];
  }
  const login = users.login === "munge" ? "people log in with MUNGE" : "logging in with MUNGE is off";
  return ["ok", `${login}, and the head trusts ${plural(entries.length, "other authority", "other authorities")}`];
}

function mungeFaults(): Promise<string[]> {
  const tried = mungeEncode("drover doctor").then(mungeDecode);
  return tried.then(
    () => [],
    (error: unknown) => [`nobody can log in with MUNGE (${messageOf(error)}); start munged, or set users.login to off`],
  );
}

/** Throws if the authority admits nobody because a file cannot be read. */
async function authorityFaults(entry: AuthorityEntry, now: number): Promise<string[]> {
  const { issuers, gridMap, faults } = await ForeignAuthority.load(entry);
  const ofIssuers = await Promise.all(issuers.map((issuer) => issuer.fault(now)));
  const mapsOwn = [...gridMap.people.values()].some((one) => "account" in one && one.account === userName());
  return [...faults, ...ofIssuers.filter((fault) => fault !== undefined), ...(mapsOwn ? [ownAccountFault()] : [])];
}

async function accountFaults(name: string): Promise<string[]> {
  const account = await findAccount(name);
  if (!account) return [`someone is mapped to ${name}, but there is no such account`];
  const unfit = whyNotAPerson(account, firstUserId());
  if (unfit !== undefined) return [`someone is mapped to ${name}, but ${unfit}`];
  return name === userName() ? [ownAccountFault()] : [];
}

function ownAccountFault(): string {
  return `someone is mapped to ${userName()}, which runs the head, and so their jobs can read the authority's key`;
}

/** Whether root has told the helper whose jobs it may run. */
export function namesJobAccounts(settings = HELPER_SETTINGS): boolean {
  try {
    return /^\s*JOB_ACCOUNTS=[ \t]*\S/m.test(readFileSync(settings, "utf8"));
  } catch {
    // There is no such file, or it is for root alone.
    return false;
  }
}

/** `isWanted`: the settings speak of users, so it is a fault that their jobs cannot run. */
export async function examineGateway(helper: string | undefined, isWanted: boolean): Promise<Finding> {
  const lacking = (why: string): Finding =>
    isWanted
      ? ["warning", `the head cannot run other accounts' jobs: ${why}`]
      : ["ok", "the head runs no other account's jobs; docs/users.md says how it can"];
  const setUp = (): string => helperInstructions(userName(), helper, !isRoot()).join(" ");
  let argv: string[];
  try {
    argv = helperCommand(helper, ["porter-check"]);
  } catch {
    return lacking(setUp());
  }
  const result = await runCommand(argv, { timeoutMs: HELPER_DEADLINE_MS });
  if (result.kind !== "exited") return lacking(describeFailure("the helper", result));
  if (result.status === 1) return lacking(`${describeFailure("sudo", result)}. ${setUp()}`);
  if (result.stderr.includes("drover-helper: usage:")) return lacking(howToRenew(argv.at(-2) ?? ""));
  if (result.status !== 0) return lacking(result.stderr.trim());
  const [accounts, runner = ""] = result.stdout.split("\n");
  if (readFileSync(runner).equals(readFileSync(runnerScriptPath()))) {
    return ["ok", `the head can run the jobs of these accounts: ${accounts}`];
  }
  return ["warning", `${runner} is from another release of Drover; as root, replace it with ${runnerScriptPath()}`];
}

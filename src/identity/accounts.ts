// This machine's accounts, as its name service knows them, and which of them are people's.

import type { Clock } from "../base/clock.ts";
import { describeFailure, runCommand } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";
import { readFileIfPresent } from "../base/files.ts";
import { Memo } from "../base/memo.ts";

export interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly shell: string;
  /** By name. */
  readonly groups: readonly string[];
}

/** By name or by id; undefined if there is none. Rejects if the name service fails. */
export type FindAccount = (who: string | number) => Promise<Account | undefined>;

const LOOKUP = { timeoutMs: 10_000 };
const GETENT_NOT_FOUND = 2;
const RECHECK_MS = 30_000;
const NOBODY = [65_534, 65_535, 4_294_967_294];

async function getent(database: string, keys: readonly string[]): Promise<string[][]> {
  const result = await runCommand(["getent", database, "--", ...keys], LOOKUP);
  if (result.kind !== "exited" || ![0, GETENT_NOT_FOUND].includes(result.status)) {
    throw new DroverError(`accounts cannot be looked up: ${describeFailure("getent", result)}`);
  }
  return result.stdout.split("\n").flatMap((line) => (line === "" ? [] : [line.split(":")]));
}

export const findAccount: FindAccount = async (who) => {
  const [[name, , uid, gid, , , shell = ""] = []] = await getent("passwd", [String(who)]);
  if (name === undefined) return undefined;
  // By number, since the name of a group may have spaces.
  const ids = await runCommand(["id", "-G", "--", name], LOOKUP);
  if (ids.kind !== "exited" || ids.status !== 0) {
    throw new DroverError(`the groups of ${name} cannot be looked up: ${describeFailure("id", ids)}`);
  }
  const groups = (await getent("group", ids.stdout.trim().split(" "))).map(([group = ""]) => group);
  return { name, uid: Number(uid), gid: Number(gid), shell, groups };
};

/** Every request asks, so an answer is kept for a while. A failure is not. */
export function remembering(find: FindAccount, clock: Clock): FindAccount {
  const answers = new Memo((key) => find(JSON.parse(key)));
  let recheckAt = 0;
  return async (who) => {
    if (clock.monotonic() >= recheckAt) {
      answers.forget();
      recheckAt = clock.monotonic() + RECHECK_MS;
    }
    try {
      return await answers.of(JSON.stringify(who));
    } catch (error) {
      answers.forget();
      throw error;
    }
  };
}

/** The least id that this machine gives to a person. */
export function firstUserId(loginDefs = "/etc/login.defs"): number {
  const stated = /^[ \t]*UID_MIN[ \t]+(\d+)/m.exec(readFileIfPresent(loginDefs) ?? "")?.[1];
  return Math.max(100, Number(stated ?? 1000));
}

/** Undefined for an account that may be given jobs. The helper, which does not trust the head, checks the same. */
export function whyNotAPerson({ name, uid, gid, shell }: Account, firstId: number): string | undefined {
  if (uid === 0) return "root is refused; use an ordinary account";
  if (uid < firstId || gid === 0 || NOBODY.includes(uid)) return `${name} is a system account`;
  return /\/(nologin|false)$/.test(shell) ? `the account ${name} is disabled: its shell is ${shell}` : undefined;
}

// A machine's own rules for the plugins that it is sent: whether they run, as whom, and where their files go.

import { accessSync, constants } from "node:fs";
import { basename, join, resolve } from "node:path";
import { DroverError } from "../base/errors.ts";
import { isRoot } from "../base/home.ts";
import { account } from "../checks/command-policy.ts";
import type { Permit } from "../fleet/plugins/host.ts";
import { digestOf } from "../identity/keys.ts";
import type { Config } from "./config.ts";

export async function nodePermit({ agent }: Pick<Config, "agent">, stateDir: string): Promise<Permit> {
  if (agent.plugins === "refuse") {
    throw new DroverError("this node refuses plugins; see agent.plugins in the node's own drover.yaml");
  }
  return await permit(agent, stateDir, agent.plugins === "root");
}

/** The head's account holds the site's keys, so a plugin gets it only where the head's own file says so. */
export function whyHeadRefuses({ head_plugins: rule }: Config): string | undefined {
  if (rule === "refuse") return "the head refuses plugins; see head_plugins in its drover.yaml";
  if (rule === "own-account" || isRoot()) return undefined;
  return "a plugin would run as the head's own account, which holds the site's keys; to allow that, set `head_plugins: own-account` in its drover.yaml";
}

export async function headPermit(config: Config, home: string): Promise<Permit> {
  const refusal = whyHeadRefuses(config);
  if (refusal !== undefined) throw new DroverError(refusal);
  return await permit(config.agent, join(home, "state", "@head"), config.head_plugins === "own-account");
}

async function permit(agent: Config["agent"], stateDir: string, asSelf: boolean): Promise<Permit> {
  // Several daemons may share a machine, and several machines a folder.
  const own = `${basename(stateDir)}-${digestOf(resolve(stateDir)).slice(0, 8)}`;
  // Only root can change its user, and that user cannot enter DROVER_HOME.
  const parent = agent.plugin_dir ?? (isRoot() ? publicFolder() : undefined);
  const dir = parent === undefined ? resolve(stateDir, "plugins") : join(parent, own);
  if (asSelf || !isRoot()) return { dir, account: undefined };
  const [, , uid, gid, , home = "/"] = await account(agent.user, "plugins");
  return { dir, account: { name: agent.user, uid: Number(uid), gid: Number(gid), home } };
}

function publicFolder(): string {
  try {
    accessSync("/var/lib", constants.W_OK);
    return "/var/lib/drover-plugins";
  } catch {
    return "/run/drover-plugins";
  }
}

// What the user's own ssh configuration says about a host. ssh itself reads it.

import { describeFailure, runCommand } from "../../../base/command.ts";
import type { SshAddress } from "../../../contracts/ssh-address.ts";
import { SiteUnreachable } from "../job-site.ts";

const TIMEOUT_MS = 20_000;
const LONGEST_KEEPALIVE_S = 15;
const CONNECT_TIMEOUT_S = 15;

export interface UserConfig {
  /** Where a shared connection of the user's own would listen. */
  readonly controlPath: string | undefined;
  readonly keepaliveSeconds: number;
  readonly connectSeconds: number;
}

/** The last words before the command. */
export function destinationWords({ user, host, port }: SshAddress): string[] {
  return [...(user ? ["-l", user] : []), ...(port ? ["-p", String(port)] : []), "--", host];
}

export async function readUserConfig(address: SshAddress): Promise<UserConfig> {
  const result = await runCommand(["ssh", "-G", "-T", ...destinationWords(address)], { timeoutMs: TIMEOUT_MS });
  if (result.kind !== "exited" || result.status !== 0) throw new SiteUnreachable(describeFailure("ssh", result));
  const setting = (key: string): string | undefined => new RegExp(`^${key} (.*)$`, "m").exec(result.stdout)?.[1];
  const controlPath = setting("controlpath");
  return {
    controlPath: controlPath?.startsWith("/") ? controlPath : undefined,
    keepaliveSeconds: Math.min(Number(setting("serveraliveinterval")) || LONGEST_KEEPALIVE_S, LONGEST_KEEPALIVE_S),
    connectSeconds: Number(setting("connecttimeout")) || CONNECT_TIMEOUT_S,
  };
}

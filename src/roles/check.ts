// `drover check`: this node's checks, once, without a head.

import { systemClock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { localNodeName } from "../base/home.ts";
import { silentLog } from "../base/log.ts";
import { checkList, checksForNode } from "../checks/definitions.ts";
import { runChecksOnce } from "../checks/run-once.ts";
import type { CheckResult } from "../contracts/health.ts";
import { readEnrolment } from "../fleet/agent-home.ts";
import { agentStateDir, lastSettings } from "./agent-state.ts";
import { commandPolicy, loadConfig } from "./config.ts";

export interface CheckRun {
  readonly home: string;
  readonly configFile: string | undefined;
  /** Holds the proc and sys to read. */
  readonly root: string;
  readonly drain: boolean;
}

export interface Checked {
  readonly results: readonly CheckResult[];
  /** With --drain: what was done about the results, and whether that is all that was needed. */
  readonly handling?: { readonly handled: boolean; readonly message: string };
}

export async function checkNode({ home, configFile, root, drain }: CheckRun): Promise<Checked> {
  if (drain && root !== "/") throw new InputError("--drain acts on this node, so it cannot be used with --root");
  const config = loadConfig(home, configFile);
  const enrolment = readEnrolment(home);
  const stateDir = enrolment && agentStateDir(home, enrolment);
  if (drain && stateDir !== undefined) {
    const { askAgentToCheck } = await import("./agent-socket.ts");
    const results = await askAgentToCheck(stateDir).catch(() => undefined);
    if (results) return { results, handling: { handled: true, message: "handed to the agent; the head decides" } };
  }

  const node = enrolment?.kind === "node" ? enrolment.node : localNodeName();
  const fromHead = stateDir !== undefined && configFile === undefined ? lastSettings(stateDir, silentLog) : undefined;
  const definitions = fromHead
    ? checkList.parse(fromHead.checks)
    : checksForNode(config.checks, config.default_checks, node);
  const commands = fromHead ? commandPolicy(config) : ({ kind: "as-self" } as const);
  const results = await runChecksOnce(definitions, { root, clock: systemClock, commands });
  if (!drain) return { results };
  if (enrolment) {
    return {
      results,
      handling: { handled: true, message: "the agent does not answer, and only the head drains an enrolled node" },
    };
  }
  const { drainFromHook } = await import("./check-hook.ts");
  return { results, handling: await drainFromHook(home, config, node, definitions, results) };
}

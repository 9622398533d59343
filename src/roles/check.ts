// `drover check`: this node's checks, once, without a head.

import { systemClock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { localNodeName } from "../base/home.ts";
import { withoutDomain } from "../base/hostlist.ts";
import { silentLog } from "../base/log.ts";
import { type CheckDefinition, checkList, checksForNode, checksOnHost } from "../checks/definitions.ts";
import { kernelHostName } from "../checks/host-match.ts";
import { runChecksOnce } from "../checks/run-once.ts";
import type { CheckResult } from "../contracts/health.ts";
import { readEnrolment } from "../fleet/agent-home.ts";
import { agentStateDir, lastSettings } from "./agent-state.ts";
import { commandPolicy, loadConfig } from "./config.ts";

interface NhcFile {
  readonly file: string;
  readonly scripts: string | undefined;
  warn(message: string): void;
}

export interface CheckRun {
  readonly home: string;
  readonly configFile: string | undefined;
  /** Holds the proc and sys to read. */
  readonly root: string;
  readonly drain: boolean;
  /** Its checks take the place of all others. */
  readonly nhc?: NhcFile;
}

export interface Checked {
  readonly results: readonly CheckResult[];
  /** With --drain: what was done about the results, and whether that is all that was needed. */
  readonly handling?: { readonly handled: boolean; readonly message: string };
}

export async function checkNode({ home, configFile, root, drain, nhc }: CheckRun): Promise<Checked> {
  if (drain && root !== "/") throw new InputError("--drain acts on this node, so it cannot be used with --root");
  const config = loadConfig(home, configFile);
  const enrolment = readEnrolment(home);
  const stateDir = enrolment && agentStateDir(home, enrolment);
  if (drain && stateDir !== undefined && nhc === undefined) {
    const { askAgentToCheck } = await import("./agent-socket.ts");
    const results = await askAgentToCheck(stateDir).catch(() => undefined);
    if (results) return { results, handling: { handled: true, message: "handed to the agent; the head decides" } };
  }

  const hostName = kernelHostName(root);
  const ownName = root === "/" ? localNodeName() : process.env.DROVER_NODE || withoutDomain(hostName);
  const node = enrolment?.kind === "node" ? enrolment.node : ownName;
  const hasOwnList = (configFile ?? nhc) !== undefined;
  const fromHead = stateDir === undefined || hasOwnList ? undefined : lastSettings(stateDir, silentLog);
  const forNode = fromHead
    ? checkList.parse(fromHead.checks)
    : checksForNode(nhc ? await readNhcFile(nhc) : config.checks, !nhc && config.default_checks, node);
  const definitions = checksOnHost(forNode, hostName);
  const commands = fromHead ? commandPolicy(config) : ({ kind: "as-self" } as const);
  const results = await runChecksOnce(definitions, { root, clock: systemClock, commands });
  if (!drain) return { results };
  if (enrolment) {
    const cause = nhc ? "the agent does not run NHC's file" : "the agent does not answer";
    return { results, handling: { handled: true, message: `${cause}, and only the head drains an enrolled node` } };
  }
  const { drainFromHook } = await import("./check-hook.ts");
  return { results, handling: await drainFromHook(home, config, node, definitions, results) };
}

async function readNhcFile({ file, scripts, warn }: NhcFile): Promise<CheckDefinition[]> {
  const { definitionsOfFile } = await import("../checks/nhc/direct-run.ts");
  const { definitions, warnings } = definitionsOfFile(file, scripts);
  for (const warning of warnings) warn(warning);
  return definitions;
}

/** Reads no configuration, since the caller may be `nobody`. */
export async function checkNhcCall(words: readonly string[]): Promise<Checked> {
  const { definitionsOfCall } = await import("../checks/nhc/direct-run.ts");
  const options = { root: "/", clock: systemClock, commands: { kind: "as-self" } } as const;
  return { results: await runChecksOnce(definitionsOfCall(words), options) };
}

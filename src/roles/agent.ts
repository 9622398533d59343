// `drover agent`: watches this node, and reports to its head over NATS.

import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { DroverError, InputError, messageOf } from "../base/errors.ts";
import { localNodeName } from "../base/home.ts";
import { claimForThisProcess, forgetProcess } from "../base/process-record.ts";
import { type LinkOptions, reconnectDelay } from "../bus/nats/link.ts";
import { NatsNodeTransport } from "../bus/nats/node-transport.ts";
import { type Enrolment, readEnrolment } from "../fleet/agent-home.ts";
import { pkiFiles, readCredentials } from "../identity/pki-files.ts";
import { serveChecks } from "./agent-socket.ts";
import { agentRecordPath, agentStateDir, keepSettings, lastSettings } from "./agent-state.ts";
import { commandPolicy, loadConfig } from "./config.ts";
import type { Daemon, DaemonContext } from "./daemon.ts";
import { watchNode } from "./node-watch.ts";

interface NodeIdentity {
  readonly node: string;
  readonly credentials: LinkOptions["credentials"];
}

const REJOIN_AFTER_MS = 30_000;

export async function startAgent(context: DaemonContext): Promise<Daemon> {
  const { home, configFile, clock, log, closers } = context;
  const enrolment = readEnrolment(home);
  if (!enrolment) {
    throw new InputError(
      `${home} is not an agent's home; make one on the head with \`drover enroll\`, and name it in DROVER_HOME`,
    );
  }
  let config = loadConfig(home, configFile);
  const stateDir = agentStateDir(home, enrolment);
  claimState(context, stateDir);

  const { node, credentials } =
    enrolment.kind === "node" ? enrolled(home, enrolment.node) : await joined(context, enrolment);
  const { checks, plugins } = watchNode(context, {
    node,
    transport: new NatsNodeTransport(node, { url: enrolment.busUrl, credentials, clock, log }),
    stateDir,
    spoolBytes: config.agent.spool_size,
    commands: commandPolicy(config),
    steps: () => config.agent,
    config: () => config,
    memory: { last: lastSettings(stateDir, log), keep: (settings) => keepSettings(stateDir, settings, log) },
  });
  await serveChecks(stateDir, () => checks.runAsRound()).then(
    (stop) => closers.add(stop),
    (error: unknown) => log.warn(`\`drover check --drain\` cannot reach this agent: ${messageOf(error)}`),
  );
  return {
    readyLines: [`drover agent is ready: ${node} reports to ${enrolment.busUrl}`],
    reload() {
      config = loadConfig(home, configFile ?? config.path);
      checks.setCommandPolicy(commandPolicy(config));
      plugins.reload();
    },
  };
}

function claimState({ closers, log }: DaemonContext, stateDir: string): void {
  const path = agentRecordPath(stateDir);
  let holder: number | undefined;
  try {
    holder = claimForThisProcess(path);
  } catch (error) {
    // A node whose disk is full needs its agent most.
    log.warn(`cannot write ${path}: ${messageOf(error)}`);
    return;
  }
  if (holder !== undefined) throw new DroverError(`an agent is already running for this node, as process ${holder}`);
  closers.add(() => forgetProcess(path));
}

function enrolled(home: string, node: string): NodeIdentity {
  const files = pkiFiles(home, "node");
  // Fails now, rather than at each attempt to connect, if they cannot be read.
  readCredentials(files);
  return { node, credentials: () => readCredentials(files) };
}

/** Tries until the head admits the node, which may have booted before the head or the batch system. */
async function joined(context: DaemonContext, image: Extract<Enrolment, { kind: "image" }>): Promise<NodeIdentity> {
  const { home, clock, log, stopping } = context;
  const { joinHead } = await import("../fleet/join.ts");
  const ca = readFileSync(pkiFiles(home, "node").ca, "utf8");
  const ask = async () => ({
    ...(await joinHead({ url: image.headUrl, ca }, localNodeName(), image)),
    at: clock.monotonic(),
  });
  let lastFault = "";
  for (let failures = 0; ; failures++) {
    try {
      let grant = await ask();
      const credentials: NodeIdentity["credentials"] = async (refused) => {
        if (refused && clock.monotonic() - grant.at > REJOIN_AFTER_MS) grant = await ask();
        return { ca, cert: grant.certificate, key: grant.key };
      };
      return { node: grant.node, credentials };
    } catch (error) {
      if (messageOf(error) !== lastFault) log.warn(`cannot join yet: ${messageOf(error)}`);
      lastFault = messageOf(error);
      await pause(reconnectDelay(failures, Math.random()), undefined, { signal: stopping });
    }
  }
}

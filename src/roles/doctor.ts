// `drover doctor`: what is missing or misconfigured for the role that this home has, each with its fix.

import { X509Certificate } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { systemClock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { compressHostlist } from "../base/hostlist.ts";
import { silentLog } from "../base/log.ts";
import { recordedProcess } from "../base/process-record.ts";
import { findProgram } from "../base/programs.ts";
import { plural } from "../base/text.ts";
import type { BatchSystem } from "../batch/batch-system.ts";
import { openBatchSystem } from "../batch/open.ts";
import { PbsBatch } from "../batch/pbs/pbs-batch.ts";
import { checkPrivilege } from "../batch/slurm/helper.ts";
import { NatsLink } from "../bus/nats/link.ts";
import { NATS_MISSING } from "../bus/nats/server.ts";
import { Client } from "../client/client.ts";
import type { CheckResult, CheckStatus } from "../contracts/health.ts";
import { type Enrolment, readEnrolment } from "../fleet/agent-home.ts";
import { type PkiFiles, pkiFiles, readCredentials } from "../identity/pki-files.ts";
import { examineLdap } from "../info/ldap/examine.ts";
import { agentRecordPath, agentStateDir } from "./agent-state.ts";
import { type Config, loadConfig } from "./config.ts";
import { examineOvertaking } from "./doctor-overtaking.ts";
import { examineProbes } from "./doctor-probes.ts";
import { examineReboots, rebootSteps } from "./doctor-reboots.ts";
import { examineStore } from "./doctor-store.ts";
import { examineGateway, examineUsers, namesJobAccounts } from "./doctor-users.ts";
import { findHeadDetails } from "./head-details.ts";
import { repairAdvice } from "./repair-advice.ts";

type Finding = readonly [CheckStatus, string];
type Examinations = Record<string, () => Finding | Promise<Finding>>;

const EXPIRY_WARNING_MS = 90 * 86_400_000;
const CONNECT_TIMEOUT_MS = 3000;

export async function examine(home: string, configFile: string | undefined, now: number): Promise<CheckResult[]> {
  let config: Config;
  try {
    config = loadConfig(home, configFile);
  } catch (error) {
    return [{ id: "configuration", status: "critical", message: messageOf(error) }];
  }
  const enrolment = readEnrolment(home);
  const examinations: Examinations = {
    configuration: () => ["ok", config.path ?? "none, so the defaults hold"],
    ...(enrolment ? ofAgent(home, enrolment, now) : ofHead(home, config, now)),
  };
  const results = Object.entries(examinations).map(async ([id, run]): Promise<CheckResult> => {
    try {
      const [status, message] = await run();
      return { id, status, message };
    } catch (error) {
      return { id, status: "critical", message: messageOf(error) };
    }
  });
  return await Promise.all(results);
}

function ofAgent(home: string, enrolment: Enrolment, now: number): Examinations {
  const agent = (): Finding => {
    const pid = recordedProcess(agentRecordPath(agentStateDir(home, enrolment)));
    return pid === undefined ? ["warning", "not running; start `drover agent`"] : ["ok", `running as process ${pid}`];
  };
  if (enrolment.kind === "node") {
    const files = pkiFiles(home, "node");
    return {
      certificate: () => examineCertificate(files, now, "`drover enroll` on the head"),
      bus: () => examineAdmission(enrolment.busUrl, enrolment.node, files),
      agent,
    };
  }
  const lacksMunge = enrolment.method === "munge" && findProgram("munge") === undefined;
  return {
    joining: () =>
      lacksMunge ? ["critical", "this image joins by MUNGE; install munge"] : ["ok", `by ${enrolment.method}`],
    head: () => examinePort(enrolment.headUrl),
    bus: () => examinePort(enrolment.busUrl),
    agent,
  };
}

function ofHead(home: string, config: Config, now: number): Examinations {
  const open = (): Promise<BatchSystem> => openBatchSystem({ kind: config.batch, helper: config.repair.helper });
  const steps = rebootSteps(config);
  const { ldap, users, probes, overtake } = config;
  const common: Examinations = {
    store: () => examineStore(home, config),
    batch: async () => examineBatch(await open(), config),
    ...(steps.length > 0 && { reboot: async () => examineReboots(await open(), steps, ifRepairsFail(config)) }),
    ...(ldap && { ldap: async () => ["ok", await examineLdap(ldap)] as const }),
    ...(users && { users: () => examineUsers(users, now) }),
    ...(probes && { probes: () => examineProbes(home, config, probes) }),
    ...(overtake && { overtake: async () => examineOvertaking(await open(), overtake) }),
    head: () => examineRunningHead(config),
  };
  if (!findHeadDetails(home)) return common;
  return {
    certificate: () => examineCertificate(pkiFiles(home, "head"), now, "`drover init` again"),
    bus() {
      if (config.bus.url !== undefined) return examinePort(config.bus.url);
      const program = findProgram("nats-server");
      return program === undefined ? ["critical", NATS_MISSING] : ["ok", `the head runs ${program}`];
    },
    ...common,
    gateway: () => examineGateway(config.repair.helper, config.users !== undefined || namesJobAccounts()),
  };
}

function examineCertificate(files: PkiFiles, now: number, renewal: string): Finding {
  if ((statSync(files.key).mode & 0o077) !== 0) return ["warning", `others can read ${files.key}; chmod 600 it`];
  const { validFrom, validTo } = new X509Certificate(readFileSync(files.cert));
  const until = new Date(validTo).toISOString().slice(0, 10);
  if (Date.parse(validFrom) > now) return ["critical", "it is not valid yet; set this machine's clock"];
  const left = Date.parse(validTo) - now;
  if (left > EXPIRY_WARNING_MS) return ["ok", `valid until ${until}`];
  return [left > 0 ? "warning" : "critical", `valid only until ${until}; renew it with ${renewal}`];
}

/** While Drover only observes, nothing fails but what an operator asks for. */
function ifRepairsFail({ repair }: Config): CheckStatus {
  const scopes = [repair, ...(repair.checks?.values() ?? []), ...(repair.partitions?.values() ?? [])];
  return scopes.some(({ mode }) => mode === "act") ? "critical" : "warning";
}

async function examineBatch(batch: BatchSystem, config: Config): Promise<Finding> {
  if (batch.name === "local") return ["ok", "none here, so nodes are watched but not drained"];
  const isPbs = batch instanceof PbsBatch;
  const title = isPbs ? (await batch.flavour()).title : batch.name;
  const seen = `${title} has ${plural((await batch.nodes()).length, "node")}`;
  const refusal = await (isPbs ? batch.whyUnprivileged() : checkPrivilege(config.repair.helper));
  if (refusal !== undefined) return [ifRepairsFail(config), `${seen}, but ${refusal}`];
  const blindSpots = isPbs ? await batch.blindSpots() : [];
  const message = [`${seen}, and this account may drain them`, ...blindSpots].join("; ");
  return [blindSpots.length > 0 ? "warning" : "ok", message];
}

async function examineRunningHead(config: Config): Promise<Finding> {
  try {
    const client = new Client();
    const nodes = await client.nodes();
    const silent = nodes
      .filter(({ conditions }) => conditions.some(({ id }) => id === "agent"))
      .map(({ name }) => name);
    const unused = config.checks.filter((check) => check.nodes && !nodes.some(({ name }) => check.nodes?.has(name)));
    const faults = unused.map(({ id }) => `the check ${id} runs nowhere, since it names no node of this site`);
    const partitions = [...new Set(nodes.flatMap((node) => node.partitions))];
    faults.push(...repairAdvice(config, partitions.length > 0 ? partitions : undefined));
    if (silent.length > 0) faults.push(`it hears no agent on ${compressHostlist(silent)}; run \`drover doctor\` there`);
    if (faults.length > 0) return ["warning", faults.join("; ")];
    return ["ok", `it answers at ${client.connection.url}, and hears every node`];
  } catch (error) {
    return ["warning", messageOf(error)];
  }
}

/** Connects as the agent does, since an open port says nothing of certificates and enrolment. */
async function examineAdmission(url: string, node: string, files: PkiFiles): Promise<Finding> {
  const options = { url, credentials: () => readCredentials(files), clock: systemClock, log: silentLog };
  const link: NatsLink = new NatsLink(options, undefined, () => link.close());
  await link.open();
  await link.close();
  if (link.fault === undefined) return ["ok", `${url} admits this home as ${node}`];
  const fix = /authorization|certificate|altnames/i.test(link.fault)
    ? "enroll the node again on the head, and copy its new home here"
    : "is it running, and open in the firewall?";
  return ["critical", `${url} does not admit ${node} (${link.fault}); ${fix}`];
}

function examinePort(url: string): Promise<Finding> {
  const { hostname, port, protocol } = new URL(url);
  const usualPort = protocol === "https:" ? 443 : 4222;
  return new Promise((resolve) => {
    const socket = connect({
      host: hostname.replace(/^\[|\]$/g, ""),
      port: Number(port || usualPort),
      timeout: CONNECT_TIMEOUT_MS,
    });
    const finish = (finding: Finding): void => {
      socket.destroy();
      resolve(finding);
    };
    const fail = (cause: string): void =>
      finish(["critical", `${url} cannot be reached (${cause}); is it running, and open in the firewall?`]);
    socket.on("connect", () => finish(["ok", `${url} can be reached`]));
    socket.on("timeout", () => fail("no answer")).on("error", (error) => fail(error.message));
  });
}

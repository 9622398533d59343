// `drover enroll`: makes the homes of agents. A running head admits them within a second.

import { join } from "node:path";
import { InputError } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { JoinMethod } from "../contracts/join.ts";
import { writeAgentHome } from "../fleet/agent-home.ts";
import { Enrolments } from "../fleet/enrolments.ts";
import { Authority } from "../identity/authority.ts";
import { newKeyPair, newSecret } from "../identity/keys.ts";
import { pkiFiles } from "../identity/pki-files.ts";
import { loadConfig } from "./config.ts";
import { findHeadDetails, readHeadDetails } from "./head-details.ts";
import { openHeadStore, publicUrls } from "./head-home.ts";

export interface EnrolOptions {
  readonly home: string;
  readonly configFile: string | undefined;
  readonly out: string;
  readonly now: number;
}

/** Gives each node's home. */
export async function enrollNodes(
  options: EnrolOptions,
  nodes: readonly string[],
): Promise<{ node: string; home: string }[]> {
  const { urls, authority } = await issuer(options);
  const homes = nodes.map((node) => ({ node, home: agentHome(join(options.out, node)) }));
  for (const { node, home } of homes) {
    const { publicKey, privateKey } = newKeyPair();
    const cert = await authority.issue({ kind: "node", name: node }, publicKey, options.now);
    writeAgentHome(home, { kind: "node", node, ...urls }, { ca: authority.certificatePem, cert, key: privateKey });
  }
  await withEnrolments(options, (enrolments) => enrolments.add(nodes, "enroll", options.now));
  return homes;
}

/** Gives the method by which its nodes will join: MUNGE, unless that is absent or another is chosen. */
export async function enrollImage(
  options: EnrolOptions,
  chosen: JoinMethod | undefined,
  replace: boolean,
): Promise<JoinMethod> {
  const { urls, authority } = await issuer(options);
  const hasMunge = findProgram("unmunge") !== undefined;
  const method = chosen ?? (hasMunge ? "munge" : "token");
  if (method === "munge" && !hasMunge)
    throw new InputError("joining by MUNGE needs unmunge on the head; install it, or use --join token");
  const token = method === "token" ? newSecret() : undefined;
  writeAgentHome(agentHome(options.out), { kind: "image", method, token, ...urls }, { ca: authority.certificatePem });
  await withEnrolments(options, (enrolments) => enrolments.addImage(method, token, options.now, replace));
  return method;
}

async function issuer({
  home,
  configFile,
}: EnrolOptions): Promise<{ urls: ReturnType<typeof publicUrls>; authority: Authority }> {
  const urls = publicUrls(readHeadDetails(home), loadConfig(home, configFile));
  return { urls, authority: await Authority.load(pkiFiles(home, "head")) };
}

function agentHome(path: string): string {
  if (findHeadDetails(path)) throw new InputError(`${path} is a head's home, and holds its keys; choose another --out`);
  return path;
}

async function withEnrolments(
  { home, configFile }: EnrolOptions,
  use: (enrolments: Enrolments) => Promise<void>,
): Promise<void> {
  const store = await openHeadStore(home, loadConfig(home, configFile));
  try {
    await use(new Enrolments(store));
  } finally {
    await store.destroy();
  }
}

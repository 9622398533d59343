// The head's side of joining. A node proves that it belongs to the cluster, and calls from its own address there.

import { lookup } from "node:dns/promises";
import type { Clock } from "../base/clock.ts";
import { DroverError, messageOf } from "../base/errors.ts";
import { withoutDomain } from "../base/hostlist.ts";
import type { BatchNode } from "../contracts/batch.ts";
import { type JoinReply, type JoinRequest, mungeClaim } from "../contracts/join.ts";
import type { Authority } from "../identity/authority.ts";
import { mungeDecode } from "../identity/munge.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Enrolments } from "./enrolments.ts";

export class JoinRefused extends DroverError {}

export interface Admission {
  readonly enrolments: Enrolments;
  readonly authority: Authority;
  /** Undefined while the batch system cannot be read. */
  readonly batchNodes: () => ReadonlyMap<string, BatchNode> | undefined;
  readonly events: EventWriter;
  readonly clock: Clock;
}

export async function admit(admission: Admission, request: JoinRequest, from: string): Promise<JoinReply> {
  const { enrolments, authority, events, clock } = admission;
  await checkProof(enrolments, request);
  const node = findNode(admission.batchNodes(), request.name);
  await checkAddress(node, from.replace(/^::ffff:/, ""));
  const certificate = await authority
    .issue({ kind: "node", name: node.name }, request.publicKey, clock.now())
    .catch(() => {
      throw new JoinRefused("the public key is not a P-256 key in PEM");
    });
  await enrolments.add([node.name], request.method, clock.now());
  events.record({ type: "agent.joined", node: node.name, severity: "info", message: `joined by ${request.method}` });
  return { node: node.name, certificate };
}

async function checkProof(enrolments: Enrolments, request: JoinRequest): Promise<void> {
  if (request.method === "token") {
    if (await enrolments.hasImage("token", request.proof)) return;
    throw new JoinRefused("the join token is not valid; make a new image with `drover enroll --image`");
  }
  if (!(await enrolments.hasImage("munge", undefined))) {
    throw new JoinRefused("joining by MUNGE is off; `drover enroll --image --join munge` turns it on");
  }
  const { uid, payload } = await mungeDecode(request.proof).catch((error: unknown) => {
    throw new JoinRefused(`the MUNGE credential is not valid: ${messageOf(error)}`);
  });
  if (uid !== 0) throw new JoinRefused("only root may join by MUNGE");
  if (payload !== mungeClaim(request)) throw new JoinRefused("the MUNGE credential was made for something else");
}

function findNode(nodes: ReadonlyMap<string, BatchNode> | undefined, name: string): BatchNode {
  if (!nodes) throw new JoinRefused("the batch system cannot be read just now");
  const node = nodes.get(name) ?? [...nodes.values()].find(({ hostname }) => withoutDomain(hostname) === name);
  if (!node) throw new JoinRefused(`the batch system has no node called ${name}`);
  return node;
}

async function checkAddress(node: BatchNode, from: string): Promise<void> {
  const found = await lookup(node.address, { all: true }).catch(() => []);
  if (found.some(({ address }) => address === from)) return;
  throw new JoinRefused(`${node.name} is ${node.address} in the batch system, but the request came from ${from}`);
}

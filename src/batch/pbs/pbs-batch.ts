// OpenPBS, PBS Professional and TORQUE, through their commands. docs/pbs.md lists what is run.

import { type RunCommand, runCommand } from "../../base/command.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchJob, BatchNode, BatchPartition, EndedJob } from "../../contracts/batch.ts";
import { BatchError, type BatchSystem } from "../batch-system.ts";
import { type Change, inGroups, requirePlainReason, startDeadline } from "../commands.ts";
import { whyOutdated } from "../sudo-helper.ts";
import { Operator } from "./changes.ts";
import { PbsClient, type PbsRecord, unreadable } from "./client.ts";
import { endJobs } from "./end-jobs.ts";
import type { Flavour } from "./flavour.ts";
import { Hosts, toNode } from "./hosts.ts";
import { endedJobs, presentJobs } from "./jobs.ts";
import { OPENPBS } from "./openpbs.ts";
import { executionQueues, serverSettings, toPartition } from "./queues.ts";
import { TORQUE } from "./torque.ts";

// To PBS, ALL and names that start with @ or : mean many nodes.
const VNODE_NAME = /^(?!all$)\w[\w.[\]-]*$/i;
const VNODES_PER_COMMAND = 100;
// To qstop, no name or @server means every queue.
const QUEUE_NAME = /^[A-Za-z][\w.-]{0,127}$/;
const NO_SUCH_NODE = "drover-no-such-node";

export interface PbsOptions {
  readonly helper?: string;
  readonly run?: RunCommand;
}

export class PbsBatch implements BatchSystem {
  readonly name = "pbs";
  private readonly helper: string | undefined;
  private readonly run: RunCommand;
  private readonly client: PbsClient;
  private readonly operator: Operator;
  private detected: Flavour | undefined;
  /** As last read: what seldom changes is not asked for again with every listing that refers to it. */
  private hosts: Hosts | undefined;
  private queues: readonly PbsRecord[] | undefined;

  constructor(options: PbsOptions = {}) {
    this.helper = options.helper;
    this.run = options.run ?? runCommand;
    this.client = new PbsClient(this.run);
    this.operator = new Operator(this.run, this.helper);
  }

  async flavour(): Promise<Flavour> {
    this.detected ??= await detectFlavour(this.client);
    return this.detected;
  }

  async nodes(): Promise<BatchNode[]> {
    const hosts = await this.readHosts();
    this.queues ??= await executionQueues(this.client);
    const members = [...(await this.members(this.queues, hosts))];
    return [...hosts.vnodes].map(([name, vnodes]) => {
      const partitions = members.filter(([, nodes]) => nodes.has(name)).map(([queue]) => queue.name);
      return toNode(name, vnodes, partitions);
    });
  }

  async partitions(): Promise<BatchPartition[]> {
    const [queues, server] = await Promise.all([executionQueues(this.client), serverSettings(this.client)]);
    this.queues = queues;
    const members = await this.members(queues, await this.knownHosts());
    return [...members].map(([queue, nodes]) => toPartition(queue, nodes.size, server));
  }

  async version(): Promise<string | undefined> {
    return (await serverSettings(this.client)).get("pbs_version");
  }

  async jobs(): Promise<BatchJob[]> {
    const flavour = await this.flavour();
    return presentJobs(await flavour.jobs(this.client), flavour, await this.knownHosts());
  }

  async endedJobs(since: number): Promise<EndedJob[]> {
    const flavour = await this.flavour();
    const ended = endedJobs(await flavour.recentJobs(this.client, since), flavour, await this.knownHosts());
    return ended.filter(({ endedAt }) => endedAt >= since);
  }

  async drain(nodes: readonly string[], reason: string): Promise<void> {
    requirePlainReason(reason);
    await this.change("drain", nodes, reason);
  }

  async resume(nodes: readonly string[]): Promise<void> {
    await this.change("resume", nodes, undefined);
  }

  endJobs(ids: readonly string[], how: "requeue" | "cancel"): Promise<void> {
    return endJobs(this.operator, () => this.jobs(), ids, how);
  }

  async setPartition(name: string, state: "up" | "down"): Promise<void> {
    const failure = (cause: string): BatchError =>
      new BatchError(`cannot set the queue "${oneLine(name, 80)}" ${state}: ${cause}`);
    if (!QUEUE_NAME.test(name)) throw failure("that is not a queue's name");
    const change = { helper: ["pbs-queue", name, state], direct: [state === "up" ? "qstart" : "qstop", name] };
    const refusal = await this.operator.attempt(change, startDeadline());
    if (refusal) throw failure(refusal.cause);
  }

  /** Why this process could not drain or repair a node, or undefined if it could. Changes nothing. */
  async whyUnprivileged(): Promise<string | undefined> {
    // The server looks at who asks before it looks for the node.
    const refusal = await this.operator.attempt(await this.marking([NO_SUCH_NODE], undefined), startDeadline());
    if (refusal && !/Unknown node/i.test(refusal.cause)) return refusal.cause;
    return refusal?.byHelper ? whyOutdated(this.run, this.helper) : undefined;
  }

  /** The server's settings that hide jobs from this process, each with its fix. */
  async blindSpots(): Promise<string[]> {
    const [flavour, server] = await Promise.all([this.flavour(), serverSettings(this.client)]);
    const spots: string[] = [];
    const add = (effect: string, setting: string): void =>
      void spots.push(`${effect}: qmgr -c 'set server ${setting}'`);
    if (server.get("query_other_jobs") !== "True") add("only operators see all jobs", "query_other_jobs = True");
    if (flavour === OPENPBS && server.get("job_history_enable") !== "True") {
      add("ended jobs are not kept", "job_history_enable = True");
    }
    if (flavour === TORQUE && !(Number(server.get("keep_completed")) > 0)) {
      add("ended jobs are not kept", "keep_completed = 300");
    }
    return spots;
  }

  private async readHosts(): Promise<Hosts> {
    const vnodes = await (await this.flavour()).vnodes(this.client);
    if (vnodes.length === 0) throw unreadable("nodes", "no node is listed");
    this.hosts = new Hosts(vnodes);
    return this.hosts;
  }

  private async knownHosts(): Promise<Hosts> {
    return this.hosts ?? (await this.readHosts());
  }

  private async members(queues: readonly PbsRecord[], hosts: Hosts): Promise<Map<PbsRecord, Set<string>>> {
    const flavour = await this.flavour();
    const nodesOf = (queue: PbsRecord): string[] =>
      flavour.vnodesOf(queue, hosts.all).map(({ name }) => hosts.nameOf(name));
    return new Map(queues.map((queue) => [queue, new Set(nodesOf(queue))]));
  }

  private async change(verb: string, nodes: readonly string[], reason: string | undefined): Promise<void> {
    if (nodes.length === 0) return;
    const timeLeft = startDeadline();
    const hosts = await this.knownHosts();
    const vnodes = nodes.flatMap((node) => {
      const names = hosts.vnodes.get(node)?.map(({ name }) => name);
      if (names === undefined) throw new BatchError(`cannot ${verb}: PBS has no node called "${oneLine(node, 80)}"`);
      const bad = names.find((name) => !VNODE_NAME.test(name));
      if (bad !== undefined) throw new BatchError(`cannot ${verb}: "${oneLine(bad, 80)}" is not a plain node name`);
      return names;
    });
    for (const some of inGroups(vnodes, VNODES_PER_COMMAND)) {
      const refusal = await this.operator.attempt(await this.marking(some, reason), timeLeft);
      if (refusal) throw new BatchError(`cannot ${verb} ${oneLine(some.join(), 80)}: ${refusal.cause}`);
    }
  }

  /** Marks them as offline for this reason, or without one clears both. */
  private async marking(vnodes: readonly string[], reason: string | undefined): Promise<Change> {
    const flavour = await this.flavour();
    const list = vnodes.join();
    if (reason === undefined) return { helper: [`${flavour.id}-resume`, list], direct: flavour.resumeCommand(vnodes) };
    return { helper: [`${flavour.id}-drain`, list, reason], direct: flavour.drainCommand(vnodes, reason) };
  }
}

/** Asks the client alone, so a server that is down makes no difference. */
async function detectFlavour(client: PbsClient): Promise<Flavour> {
  const { stdout, stderr } = await client.output(["pbsnodes", "--version"]);
  if (/^pbs_version = /m.test(stdout)) return OPENPBS;
  if (/^version: /im.test(stdout + stderr)) return TORQUE;
  throw unreadable("version", "pbsnodes is neither OpenPBS's nor TORQUE's", stdout + stderr);
}

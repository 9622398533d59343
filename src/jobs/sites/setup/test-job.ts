// The job that proves a new site: it goes the way of every job, and brings a random text back from a compute node.

import { createHash, randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { DroverError } from "../../../base/errors.ts";
import type { AttemptOrder, AttemptReport } from "../../../contracts/attempt.ts";
import type { BatchPartition } from "../../../contracts/batch.ts";
import { type JobSite, SiteRefused } from "../job-site.ts";
import type { Description } from "../porter/protocol.ts";

export interface TestOutcome {
  /** waiting: the batch system has taken it, and had not started it when the time was up. */
  readonly state: "passed" | "waiting";
  readonly queue: string;
  readonly batchId: string;
  readonly host: string | null;
  readonly detail: string;
}

export interface TestWish {
  readonly site: JobSite;
  /** Tried in turn while the job is refused. */
  readonly queues: readonly string[];
  /** How long it may wait in the queue. */
  readonly waitMs: number;
  readonly signal?: AbortSignal;
  onWaiting?(line: string): void;
}

export class WorkdirUnseen extends DroverError {}

/** What a poll says when the node could not even write the batch log there. */
const NO_LOG = /left no batch\.log/;
const WALL_SECONDS = 120;
const MOST_QUEUES = 3;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;

/** Those that are open to the account, the likeliest to start it soon first. */
export function queuesForTest({ partitions, nodes }: Description["batch"], account: string | undefined): string[] {
  const isOpen = ({ state, allowedAccounts, deniedAccounts }: BatchPartition): boolean => {
    if (state !== "up") return false;
    return (
      account === undefined || ((allowedAccounts?.includes(account) ?? true) && !deniedAccounts?.includes(account))
    );
  };
  const merit = ({ name, isDefault }: BatchPartition): number => {
    const usable = nodes.filter((node) => node.partitions.includes(name) && !node.down && !node.drain);
    const hasRoom = usable.some((node) => node.allocatedCpus < node.cpus && !node.machine?.gpus);
    return 4 * Number(hasRoom) + 2 * Number(isDefault) + Number(/debug|test|dev|short/i.test(name));
  };
  const ranked = partitions.filter(isOpen).sort((a, b) => merit(b) - merit(a));
  return ranked.slice(0, MOST_QUEUES).map(({ name }) => name);
}

export async function runTestJob(wish: TestWish): Promise<TestOutcome> {
  const refusals: SiteRefused[] = [];
  for (const queue of wish.queues) {
    try {
      return await runIn(queue, wish);
    } catch (error) {
      if (!(error instanceof SiteRefused)) throw error;
      refusals.push(new SiteRefused(`${queue}: ${error.message}`, error.fault));
    }
  }
  const [first] = refusals;
  if (first === undefined)
    throw new DroverError("no queue is up and open to this account; try later, or add the site with --no-test");
  throw new SiteRefused(
    `the test job was refused by ${refusals.map(({ message }) => message).join("; ")}`,
    first.fault,
  );
}

/** Whatever happens, it leaves neither a job nor a folder. */
async function runIn(queue: string, wish: TestWish): Promise<TestOutcome> {
  const { site } = wish;
  const token = `${randomBytes(16).toString("hex")}\n`;
  const order = testOrder(queue, token);
  const { id } = order;
  let batchId: string | null = null;
  let report: AttemptReport | undefined;
  try {
    const [receipt] = await site.submit([order], () => Readable.from([Buffer.from(token)]));
    if (receipt?.kind === "refused") throw new SiteRefused(receipt.message, receipt.fault);
    if (receipt?.kind !== "accepted") throw new DroverError(`the test job was not taken: ${receipt?.message}`);
    batchId = receipt.batchId;
    report = await follow(order, batchId, wish);
    const { record, detail } = report;
    if (report.batch === "pending") return { state: "waiting", queue, batchId, host: null, detail };
    const job = `the test job (${batchId} in ${queue})`;
    const isUnseen = NO_LOG.test(detail) || (report.claim === "none" && report.batch === "absent" && detail === "");
    if (isUnseen) throw new WorkdirUnseen(`${job} has left no trace, so its node does not see the workdir`);
    if (report.claim !== "runner") {
      const advice = "if the nodes need another Node.js than the login node, give it with --node or --site-node";
      throw new DroverError(`${job} did not begin on its node: ${detail || report.batch}; ${advice}`);
    }
    if (record?.end?.kind === "failed") throw new DroverError(`${job} has failed: ${record.end.reason}`);
    if (record?.end?.exitCode !== 0) throw new DroverError(`${job} has failed: ${detail || report.batch}`);
    if ((await text(await site.readOutput(id, "answer"))) !== token) {
      throw new DroverError(`${job} has not brought back what it was given`);
    }
    return { state: "passed", queue, batchId, host: record.hosts, detail: "" };
  } finally {
    const mayLive = report === undefined || report.batch === "pending" || report.batch === "running";
    // What has gone wrong before matters more.
    if (mayLive) await site.cancel([{ id, batchId }]).catch(() => {});
    await site.clean([id]).catch(() => {});
  }
}

async function follow({ id, queue }: AttemptOrder, batchId: string, wish: TestWish): Promise<AttemptReport> {
  const { site, signal, waitMs } = wish;
  const began = performance.now();
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS)) {
    await pause(pauseMs, undefined, { signal });
    const [report] = await site.poll([{ id, batchId }]);
    if (report === undefined) throw new DroverError("the site says nothing of the test job");
    // One that runs is ended by its time limit.
    const goesOn = report.batch === "running" || (report.batch === "pending" && performance.now() - began < waitMs);
    if (!goesOn) return report;
    wish.onWaiting?.(`test job ${batchId} is ${report.batch} in ${queue}${report.detail && `: ${report.detail}`}`);
  }
}

function testOrder(queue: string, token: string): AttemptOrder {
  const jobId = `test${randomBytes(6).toString("hex")}`;
  const sha256 = createHash("sha256").update(token).digest("hex");
  return {
    id: `${jobId}-1`,
    jobId,
    name: "site test",
    queue,
    subCluster: null,
    hostlist: null,
    vo: null,
    resources: {
      cpus: 1,
      hosts: null,
      cpusAHost: null,
      wholeNodes: false,
      wallSeconds: WALL_SECONDS,
      memoryBytes: null,
      gpus: 0,
      gpuModel: null,
      account: null,
    },
    payload: {
      executable: "/bin/sh",
      arguments: ["-c", "cat question >answer"],
      launch: "once",
      environment: [],
      stdin: null,
      stdout: null,
      stderr: null,
      prologue: null,
      epilogue: null,
      outputs: ["answer"],
    },
    inputs: [{ path: "question", bytes: token.length, sha256, executable: false }],
  };
}

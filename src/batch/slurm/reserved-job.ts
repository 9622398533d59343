// Runs one job on a whole reserved node, as this account. srun carries the output, so no file system is shared.

import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type CommandResult, describeFailure, type RunCommand } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import { NODE_NAME } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchNode, BatchPartition } from "../../contracts/batch.ts";
import { BATCH_DEADLINE_MS, BatchError, type ReservedJob } from "../batch-system.ts";
import { query, slurmEnvironment } from "./client.ts";
import { NODES_COMMAND, parseNodes, parseUsableResources } from "./nodes.ts";
import { PARTITIONS_COMMAND, parsePartitions } from "./partitions.ts";

// Slurm looks at every waiting job once a minute, unless it is told otherwise.
const MAX_WAIT_MS = 75_000;
const POLL_MS = 1000;
const CANCEL_TRIES = 5;
// A node that was just resumed is "not available" until it has answered a ping.
const PASSING_REASON = /^(None|Resources|Priority|Prolog|Cleaning|Reservation|ReqNodeNotAvail|Nodes required|Sched)/;
const NAMES_A_PARTITION = /^(-p|--partition(=|$))/;
const NAMES_CPUS = /^(-[cn]|--(ntasks|cpus-per-|threads-per-core|hint))/;
const NAMES_GPUS = /^(-G|--(gres(=|$)|gpus))/;

export async function runReservedJob(run: RunCommand, job: ReservedJob): Promise<CommandResult> {
  const causes = new Set<string>();
  try {
    const { node, record } = await readNode(run, job.node);
    const whole = { ...job, options: [...wholeNodeOptions(record, job.options), ...job.options] };
    for (const partition of await partitionsToTry(run, job, node)) {
      if (job.signal.aborted) return aborted();
      const result = await new Submission(run, whole, partition).finish();
      if (result.kind !== "not-started") return result;
      causes.add(partition ? `in the partition ${partition.name}, ${result.cause}` : result.cause);
    }
  } catch (error) {
    causes.add(messageOf(error));
  }
  return { kind: "not-started", cause: `Slurm starts no job on ${oneLine(job.node, 128)}: ${[...causes].join("; ")}` };
}

/** Only Slurm knows which of them admit this account. Undefined stands for the one that the job's options name. */
async function partitionsToTry(
  run: RunCommand,
  job: ReservedJob,
  node: BatchNode,
): Promise<(BatchPartition | undefined)[]> {
  if (node.drain || node.down) throw new BatchError(`it is ${node.state} (${node.reason ?? "no reason given"})`);
  if (job.options.some((option) => NAMES_A_PARTITION.test(option))) return [undefined];

  const all = parsePartitions(await query(run, PARTITIONS_COMMAND));
  const own = all.filter(({ name }) => node.partitions.includes(name));
  if (own.length === 0) throw new BatchError("it is in no partition");
  const up = own.filter(({ state }) => state === "up");
  if (up.length === 0)
    throw new BatchError(own.map(({ name, state }) => `the partition ${name} is ${state}`).join(", "));
  const isLongEnough = ({ maxSeconds }: BatchPartition): boolean => (maxSeconds ?? Infinity) * 1000 >= job.timeoutMs;
  const rank = (partition: BatchPartition): number => (isLongEnough(partition) ? 2 : 0) + Number(partition.isDefault);
  return up.sort((a, b) => rank(b) - rank(a));
}

async function readNode(run: RunCommand, name: string): Promise<{ node: BatchNode; record: string }> {
  if (!NODE_NAME.test(name)) throw new BatchError("that is not a node name");
  const record = await query(run, [...NODES_COMMAND, name]);
  const node = parseNodes(record).find((each) => each.name === name);
  if (node === undefined) throw new BatchError("there is no such node");
  return { node, record };
}

/** --exclusive keeps others off the node, but srun's task still gets only what it asks for: one CPU, and no GPU. */
function wholeNodeOptions(record: string, given: readonly string[]): string[] {
  const { cpus, gpus } = parseUsableResources(record);
  const options: string[] = [];
  if (cpus > 0 && !given.some((option) => NAMES_CPUS.test(option))) options.push(`--cpus-per-task=${cpus}`);
  if (gpus > 0 && !given.some((option) => NAMES_GPUS.test(option))) options.push(`--gres=gpu:${gpus}`);
  return options;
}

function aborted(): CommandResult {
  return { kind: "signalled", signal: "SIGTERM", stdout: "", stderr: "", truncated: false };
}

/** One srun. Its job is known by a name of its own, so it can be cancelled before Slurm has told its id. */
class Submission {
  private readonly name = `drover-${randomBytes(6).toString("hex")}`;
  private readonly selection = [`--name=${this.name}`, `--user=${process.getuid?.()}`];
  private readonly srun: Promise<CommandResult>;
  private result: CommandResult | undefined;

  constructor(
    private readonly run: RunCommand,
    private readonly job: ReservedJob,
    partition: BatchPartition | undefined,
  ) {
    // Only for an srun that outlives its cancelled job.
    const timeoutMs = 2 * MAX_WAIT_MS + job.timeoutMs;
    this.srun = run(this.command(partition), { env: slurmEnvironment(), cwd: "/", timeoutMs }).then((result) => {
      this.result = result;
      return result;
    });
  }

  async finish(): Promise<CommandResult> {
    const { signal, timeoutMs } = this.job;
    const reason = await this.awaitStart();
    // The time in the queue is not the node's fault.
    const endsAt = performance.now() + timeoutMs;
    while (reason === undefined && this.goesOn() && performance.now() < endsAt) await this.pause();
    const ended = this.result;
    // A job outlives an srun that was killed.
    if (ended?.kind !== "exited") await this.cancel();
    if (signal.aborted && ended === undefined) return aborted();
    if (ended !== undefined) return this.interpret(ended);
    if (reason !== undefined) return { kind: "not-started", cause: `the job waits for: ${reason}` };
    return this.overdue();
  }

  /** What the job printed comes with srun's end. */
  private async overdue(): Promise<CommandResult> {
    while (this.goesOn()) await this.pause();
    const cancelled = this.result;
    if (cancelled === undefined) return aborted();
    if (cancelled.kind === "not-started") return cancelled;
    const { stdout, stderr, truncated } = cancelled;
    const afterMs = this.job.timeoutMs;
    return this.interpret({ kind: "timed-out", afterMs, gone: Promise.resolve(), stdout, stderr, truncated });
  }

  /** Undefined once the job has its node. Otherwise why it was still waiting. */
  private async awaitStart(): Promise<string | undefined> {
    const giveUpAt = performance.now() + MAX_WAIT_MS;
    let reason: string | undefined = "None";
    while (reason !== undefined && PASSING_REASON.test(reason) && performance.now() < giveUpAt) {
      await this.pause();
      if (!this.goesOn()) break;
      reason = await this.whyPending(reason);
    }
    return reason;
  }

  private goesOn(): boolean {
    return this.result === undefined && !this.job.signal.aborted;
  }

  private command(partition: BatchPartition | undefined): string[] {
    // The two time limits end the job even if this process dies.
    const minutes = Math.min(Math.ceil(this.job.timeoutMs / 60_000) + 1, (partition?.maxSeconds ?? Infinity) / 60);
    return [
      ...["srun", "--quiet", `--time=${Math.floor(minutes)}`, `--immediate=${(2 * MAX_WAIT_MS) / 1000}`],
      ...["--exclusive", "--mem=0", "--ntasks=1", "--mpi=none", "--input=none", "--chdir=/tmp"],
      // The rest of the head's environment may hold its secrets.
      "--export=PATH,HOME,USER,LOGNAME",
      ...(partition ? [`--partition=${partition.name}`] : []),
      ...this.job.options,
      ...[`--job-name=${this.name}`, `--reservation=${this.job.reservation}`, `--nodelist=${this.job.node}`],
      ...["--nodes=1", "/bin/sh", "-c", 'echo "$0 began" >&2; exec "$@"', this.name, ...this.job.argv],
    ];
  }

  /** srun's own failures and the job's share the exit statuses. The line that the job prints first tells them apart. */
  private interpret(ended: CommandResult): CommandResult {
    if (ended.kind === "not-started") return ended;
    const firstLine = `${this.name} began\n`;
    if (ended.stderr.includes(firstLine)) {
      const stderr = ended.stderr.replaceAll(firstLine, "").replace(/^srun: error: \S+: task 0: Exited .*\n/m, "");
      return ended.kind === "timed-out" ? { ...ended, stderr, afterMs: this.job.timeoutMs } : { ...ended, stderr };
    }
    return { kind: "not-started", cause: describeFailure("srun", ended) };
  }

  /** Undefined once the job has its node. While Slurm does not list it or does not answer, the last reason stands. */
  private async whyPending(last: string): Promise<string | undefined> {
    const argv = ["squeue", "--all", "--local", "--noheader", "--format=%T %r", ...this.selection];
    const line = (await query(this.run, argv).catch(() => "")).trim();
    if (line === "") return last;
    return /^PENDING (.*)/.exec(line)?.[1];
  }

  private async cancel(): Promise<void> {
    // The first try can come before srun has submitted the job.
    for (let tries = 0; tries < CANCEL_TRIES; tries++) {
      const options = { env: slurmEnvironment(), timeoutMs: BATCH_DEADLINE_MS / CANCEL_TRIES };
      await this.run(["scancel", ...this.selection], options);
      await Promise.race([this.srun, sleep(POLL_MS)]);
      if (this.result !== undefined) return;
    }
  }

  private async pause(): Promise<void> {
    await Promise.race([this.srun, sleep(POLL_MS, undefined, { signal: this.job.signal }).catch(() => {})]);
  }
}

// Idle nodes in one allocation of this account, with steps run in it. salloc lasts only as long as its input, so the
// nodes go back at once even if this process is killed.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandResult, RunCommand } from "../../base/command.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import { BATCH_DEADLINE_MS, BatchError, type BorrowedNodes, type Borrowing } from "../batch-system.ts";
import { parseNodeList, query, slurmEnvironment } from "./client.ts";

// While users' jobs wait, only backfill starts this one, and by default it looks every 30 s.
const MAX_WAIT_SECONDS = 45;
// Behind every user's job. Backfill then starts it only where it delays none of them.
const NICE = 1_000_000;
const POLL_MS = 200;
const MAX_OUTPUT_BYTES = 1 << 16;
const GRANTED = /^drover-granted (\d+) (\S+)\n/m;
const HOLDER = ["/bin/sh", "-c", 'echo "drover-granted $SLURM_JOB_ID $SLURM_JOB_NODELIST"; exec cat >/dev/null'];

// To a launcher, the step looks like the batch script of a job on just these nodes, with a task on each.
const AS_OWN_JOB = `hosts=$1 count=$2
shift 2
for name in $(env | sed -n 's/^\\(SLURM_[A-Z_]*\\)=.*/\\1/p'); do
  case $name in SLURM_CONF* | SLURM_JOB_ID | SLURM_JOBID | SLURM_CLUSTER_NAME | SLURM_JWT) ;; *) unset "$name" ;; esac
done
export SLURM_JOB_NODELIST="$hosts" SLURM_NODELIST="$hosts" SLURM_JOB_NUM_NODES="$count" SLURM_NNODES="$count"
export SLURM_TASKS_PER_NODE="1(x$count)" SLURM_JOB_CPUS_PER_NODE="1(x$count)"
exec "$@"`;

export async function borrowNodes(run: RunCommand, request: Borrowing): Promise<BorrowedNodes> {
  request.signal.throwIfAborted();
  const name = `drover-sweep-${randomBytes(4).toString("hex")}`;
  // In a session of its own: Ctrl-C must not take the nodes away before they are tidied.
  const salloc = spawn("salloc", sallocWords(name, request), { env: slurmEnvironment(), cwd: "/", detached: true });
  salloc.stdin.on("error", () => {});
  const selection = [`--name=${name}`, `--user=${process.getuid?.()}`];
  try {
    const [, id = "", hostlist = ""] = await awaitGrant(salloc, request.signal);
    return new Allocation(run, request, { salloc, selection }, id, new Set(parseNodeList("allocation", hostlist)));
  } catch (error) {
    salloc.kill("SIGTERM");
    await giveBack(run, { salloc, selection });
    throw error;
  }
}

function sallocWords(name: string, { nodes, others, partition, reservation, options, forMs }: Borrowing): string[] {
  const minutes = Math.max(1, Math.min(Math.ceil(forMs / 60_000), Math.floor((partition.maxSeconds ?? Infinity) / 60)));
  return [
    ...["--quiet", "--no-bell", `--immediate=${MAX_WAIT_SECONDS}`, `--time=${minutes}`, `--nice=${NICE}`],
    ...["--exclusive", "--mem=0", "--no-kill", ...options, `--job-name=${name}`, `--partition=${partition.name}`],
    // With --nodelist, one node that a user has just been given would hold up all the rest.
    `--nodes=${Math.min(2, nodes.length)}-${nodes.length}`,
    ...(others.length > 0 ? [`--exclude=${compressHostlist(others)}`] : []),
    ...(reservation === undefined ? [] : [`--reservation=${reservation}`]),
    ...HOLDER,
  ];
}

function awaitGrant(salloc: ChildProcessWithoutNullStreams, stop: AbortSignal): Promise<RegExpExecArray> {
  const signal = AbortSignal.any([stop]);
  let timer: NodeJS.Timeout | undefined;
  return new Promise<RegExpExecArray>((resolve, reject) => {
    let [printed, said] = ["", ""];
    const fail = (cause: string): void => reject(new BatchError(`Slurm gives no nodes: ${oneLine(cause, 300)}`));
    salloc.stdout.setEncoding("utf8").on("data", (text: string) => {
      printed += text;
      const granted = GRANTED.exec(printed);
      if (granted) resolve(granted);
    });
    salloc.stderr.setEncoding("utf8").on("data", (text: string) => {
      said = (said + text).slice(-MAX_OUTPUT_BYTES);
    });
    salloc.once("error", (error) => fail(error.message));
    salloc.once("close", () => fail(said.replaceAll("salloc: error: ", "") || "salloc ended without a word"));
    signal.addEventListener("abort", () => fail("it was stopped"));
    // A prolog that hangs keeps salloc waiting after the grant.
    timer = setTimeout(() => fail("the nodes did not get ready"), 4 * MAX_WAIT_SECONDS * 1000);
  }).finally(() => clearTimeout(timer));
}

interface Job {
  readonly salloc: ChildProcessWithoutNullStreams;
  readonly selection: readonly string[];
}

/** Empty once the job is gone, and undefined while Slurm does not answer. */
async function stateOf(run: RunCommand, { selection }: Job): Promise<string | undefined> {
  const argv = ["squeue", "--all", "--local", "--noheader", "--format=%T", ...selection];
  return (await query(run, argv).catch(() => undefined))?.trim();
}

/** Waits for the epilogs, since until then the nodes count as busy. */
async function giveBack(run: RunCommand, job: Job): Promise<void> {
  job.salloc.stdin.end();
  const giveUpAt = performance.now() + BATCH_DEADLINE_MS;
  for (let pauseMs = POLL_MS; performance.now() < giveUpAt; pauseMs *= 1.5) {
    await sleep(pauseMs);
    if (!(await stateOf(run, job))) return;
  }
  job.salloc.kill("SIGTERM");
  await run(["scancel", ...job.selection], { env: slurmEnvironment(), timeoutMs: BATCH_DEADLINE_MS });
}

class Allocation implements BorrowedNodes {
  private readonly interrupt = (): void => {
    const options = { env: slurmEnvironment(), timeoutMs: BATCH_DEADLINE_MS };
    // Again and again, since a step may be just about to begin.
    void this.run(["scancel", "--signal=TERM", this.id], options).then(async () => {
      await sleep(5 * POLL_MS);
      if (this.stepsUnderWay > 0) this.interrupt();
    });
  };
  private stepsUnderWay = 0;

  constructor(
    private readonly run: RunCommand,
    private readonly request: Borrowing,
    private readonly job: Job,
    private readonly id: string,
    readonly nodes: ReadonlySet<string>,
  ) {
    request.signal.addEventListener("abort", this.interrupt);
  }

  async runOnFirst(nodes: readonly string[], argv: readonly string[], timeoutMs: number): Promise<CommandResult> {
    if (this.request.signal.aborted) return { kind: "not-started", cause: "it was stopped" };
    const place = ["--nodes=1", "--ntasks=1", `--nodelist=${nodes[0]}`];
    const wrapper = ["/bin/sh", "-c", AS_OWN_JOB, "sh", nodes.join(","), String(nodes.length)];
    this.stepsUnderWay++;
    const result = await this.step([...place, ...wrapper, ...argv], timeoutMs);
    this.stepsUnderWay--;
    return result;
  }

  runOnEach(argv: readonly string[], timeoutMs: number): Promise<CommandResult> {
    return this.step([`--nodes=${this.nodes.size}`, "--ntasks-per-node=1", "--no-kill", ...argv], timeoutMs);
  }

  async isHeld(): Promise<boolean> {
    return (await stateOf(this.run, this.job)) === "RUNNING";
  }

  release(): Promise<void> {
    this.request.signal.removeEventListener("abort", this.interrupt);
    return giveBack(this.run, this.job);
  }

  private step(words: readonly string[], timeoutMs: number): Promise<CommandResult> {
    const argv = [
      ...["srun", `--jobid=${this.id}`, "--quiet", "--overlap", "--whole", "--cpu-bind=none", "--mpi=none"],
      // The rest of a head's environment may hold its secrets.
      `--export=${this.request.keepsEnvironment ? "ALL" : "PATH,HOME,USER,LOGNAME"}`,
      ...["--input=none", "--chdir=/tmp", ...words],
    ];
    return this.run(argv, { env: slurmEnvironment(), cwd: "/", timeoutMs, maxOutputBytes: MAX_OUTPUT_BYTES });
  }
}

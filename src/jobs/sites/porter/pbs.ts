// Attempts as jobs of OpenPBS, PBS Professional or TORQUE.

import { describeFailure, type RunCommand, runCommand } from "../../../base/command.ts";
import { DroverError, messageOf } from "../../../base/errors.ts";
import { userName } from "../../../base/home.ts";
import { expandHostlist } from "../../../base/hostlist.ts";
import { BATCH_DEADLINE_MS } from "../../../batch/batch-system.ts";
import { causeApartFrom, inGroups, succeeded } from "../../../batch/commands.ts";
import { PbsClient, type PbsRecord, unreadable } from "../../../batch/pbs/client.ts";
import { ENDED_OR_ENDING } from "../../../batch/pbs/end-jobs.ts";
import type { Flavour } from "../../../batch/pbs/flavour.ts";
import { DELIMITER, readDelimitedJobs } from "../../../batch/pbs/formats.ts";
import { Hosts } from "../../../batch/pbs/hosts.ts";
import { findPbsProgram } from "../../../batch/pbs/installation.ts";
import { endedJobs } from "../../../batch/pbs/jobs.ts";
import { PbsBatch } from "../../../batch/pbs/pbs-batch.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import { readBatchState } from "../../../info/model/batch-state.ts";
import type { BatchState } from "../../../info/model/inputs.ts";
import { type AttemptRef, SiteRefused } from "../job-site.ts";
import { jobEnvironment } from "./environment.ts";
import { type Candidate, needsCandidates, qsubOptions } from "./pbs-request.ts";
import { submissionError } from "./refusals.ts";
import {
  type BatchSighting,
  jobName,
  type Launch,
  liveJobsOf,
  type NamedJob,
  type Scheduler,
  sightingsOf,
} from "./scheduler.ts";

const JOB_ID = /^\d+(\.[\w.-]+)?$/;
const WAITING = /^[QHWT]$/;
const IDS_IN_A_COMMAND = 2000;

export class PbsScheduler implements Scheduler {
  private readonly batch: PbsBatch;
  private readonly client: PbsClient;

  constructor(private readonly run: RunCommand = runCommand) {
    this.batch = new PbsBatch({ run });
    this.client = new PbsClient(run);
  }

  state(): Promise<BatchState> {
    return readBatchState(this.batch);
  }

  async submit({ order, folder, script }: Launch): Promise<string> {
    const [flavour, candidates] = await Promise.all([this.batch.flavour(), this.candidates(order)]).catch((cause) => {
      throw new SiteRefused(messageOf(cause), "site", { cause });
    });
    const argv = [findPbsProgram("qsub") ?? "qsub", ...qsubOptions(flavour.id, order, candidates)];
    // qsub takes PWD for the folder in which it runs.
    const env = { ...jobEnvironment(), PWD: folder };
    const result = await this.run(argv, { cwd: folder, env, input: script, timeoutMs: BATCH_DEADLINE_MS });
    if (!succeeded(result)) throw submissionError("qsub", result, order);
    const ids = result.stdout.split(/\r?\n/).filter((line) => JOB_ID.test(line));
    const batchId =
      ids.length === 1 ? ids[0] : (await this.look([{ id: order.id, batchId: null }])).get(order.id)?.batchId;
    if (batchId === undefined) throw unreadable("answer to qsub", "no job id", result.stdout);
    return batchId;
  }

  async look(attempts: readonly AttemptRef[]): Promise<Map<string, BatchSighting>> {
    const listed = sightingsOf(attempts, await this.listed(attempts));
    const gone = attempts.filter(({ id }) => !listed.has(id));
    return new Map([...sightingsOf(gone, await this.remembered(gone).catch(() => [])), ...listed]);
  }

  async cancel(attempts: readonly AttemptRef[]): Promise<void> {
    const ids = liveJobsOf(attempts, await this.listed(attempts)).map(({ batchId }) => batchId);
    for (const some of inGroups(ids, IDS_IN_A_COMMAND)) {
      const result = await this.client.run(["qdel", ...some], BATCH_DEADLINE_MS);
      if (succeeded(result)) continue;
      const said = result.kind === "exited" ? result.stderr : "";
      const cause = causeApartFrom(ENDED_OR_ENDING, { said, cause: describeFailure("qdel", result) });
      if (cause !== undefined) throw new DroverError(cause);
    }
  }

  private async candidates(order: AttemptOrder): Promise<Candidate[]> {
    if (!needsCandidates(order)) return [];
    const matched = order.hostlist === null ? undefined : new Set(expandHostlist(order.hostlist));
    return (await this.batch.nodes())
      .filter(({ name, partitions }) => partitions.includes(order.queue) && (matched?.has(name) ?? true))
      .map(({ hostname, cpus, allocatedCpus, drain, down }) => ({
        host: hostname,
        cpus,
        freeCpus: cpus - allocatedCpus,
        usable: !drain && !down,
      }));
  }

  private async listed(attempts: readonly AttemptRef[]): Promise<NamedJob[]> {
    const flavour = await this.batch.flavour();
    return namedJobs(await flavour.jobs(this.client), attempts, flavour);
  }

  /** OpenPBS lists a job that has ended or moved only when asked for it, and only if the server keeps a history. */
  private async remembered(attempts: readonly AttemptRef[]): Promise<NamedJob[]> {
    const flavour = await this.batch.flavour();
    const ids = attempts.flatMap(({ batchId }) => (batchId !== null && JOB_ID.test(batchId) ? batchId : []));
    if (flavour.id !== "openpbs" || ids.length === 0) return [];
    const argv = ["qstat", "-x", "-f", "-E", "-F", "dsv", "-D", DELIMITER, ...ids.slice(0, IDS_IN_A_COMMAND)];
    // It fails if it has forgotten one of them, and prints the others all the same.
    const result = await this.client.run(argv, BATCH_DEADLINE_MS);
    if (result.kind !== "exited") return [];
    const wholeLines = result.stdout.slice(0, result.stdout.lastIndexOf("\n") + 1);
    return namedJobs(readDelimitedJobs(wholeLines), attempts, flavour);
  }
}

/** Anyone can give a job any name, so only this account's count. */
function namedJobs(records: readonly PbsRecord[], attempts: readonly AttemptRef[], flavour: Flavour): NamedJob[] {
  const names = new Set(attempts.map(({ id }) => jobName(id)));
  const account = `${userName()}@`;
  return records.flatMap((record) => {
    const attribute = (key: string): string => record.attributes.get(key) ?? "";
    const name = attribute("Job_Name");
    if (!names.has(name) || !attribute("Job_Owner").startsWith(account) || !JOB_ID.test(record.name)) return [];
    const [ended] = endedJobs([record], flavour, new Hosts([]));
    const present = WAITING.test(attribute("job_state")) ? "pending" : "running";
    // A job that must not be rerun has failed where PBS would rerun it.
    const batch = ended?.outcome === "requeued" ? "node-failed" : (ended?.outcome ?? present);
    return { name, batchId: record.name, batch, detail: batch === "running" ? "" : attribute("comment") };
  });
}

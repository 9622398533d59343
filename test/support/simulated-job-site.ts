// A site with a batch system, folders and runners, on an injected clock. It keeps the promises of JobSite and no more:
// asked twice for one attempt it queues two batch jobs, and it counts every start of a payload.

import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { Clock } from "../../src/base/clock.ts";
import type { AttemptOrder, AttemptReport, Receipt, RunRecord } from "../../src/contracts/attempt.ts";
import { bundle } from "../../src/jobs/sites/file-bundle.ts";
import { type JobSite, SiteRefused, SiteUnreachable } from "../../src/jobs/sites/job-site.ts";
import { travellingInputs } from "../../src/jobs/sites/travelling-inputs.ts";
import { arrivalsOf } from "../../src/runner/passed-files.ts";

/** What becomes of a batch job. */
export type Fate =
  | "runs"
  | "stays-queued"
  | "vanishes"
  | "no-runner"
  | "hangs"
  | "prologue-fails"
  | "node-fails-early"
  | "node-fails"
  | "times-out";

interface Folder {
  order?: AttemptOrder;
  claim: AttemptReport["claim"];
  record: RunRecord | null;
  stdout: string;
  files: Map<string, Buffer>;
}

interface BatchJob {
  readonly id: string;
  readonly name: string;
  state: AttemptReport["batch"];
}

export interface Run {
  readonly jobId: string;
  readonly began: number;
  ended?: number;
  completed?: true;
}

export const sha256 = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");

/** A payload's arguments are its exit code and its seconds. It writes its inputs, joined, to `out`. */
export class SimulatedSite implements JobSite {
  readonly folders = new Map<string, Folder>();
  readonly batchJobs: BatchJob[] = [];
  readonly runs: Run[] = [];
  readonly calls: string[] = [];
  private readonly removed = new Map<string, Folder["claim"]>();
  fate: (order: AttemptOrder) => Fate = () => "runs";
  refusal: (order: AttemptOrder) => SiteRefused | undefined = () => undefined;
  down: "all" | "batch" | undefined;
  queueMs = 1000;
  /** Whether a job whose parent has failed is cancelled, or stays queued. */
  dropsOrphans = true;
  /** Attempts whose runners did not find what they were to take from their parents. */
  readonly turnedBack: string[] = [];
  /** That may wait or run at once. */
  mostJobs: number | undefined;
  /** How long after the end of a batch job its last record shows, as on NFS. */
  recordLagMs = 0;

  constructor(
    readonly name: string,
    private readonly clock: Clock,
  ) {}

  async submit(orders, open): Promise<Receipt[]> {
    this.enter("submit", "files");
    const arrived = new Map<string, Buffer>();
    for (const input of travellingInputs(orders)) arrived.set(input.sha256, await buffer(open(input)));
    return orders.map((order) => {
      if (this.mostJobs !== undefined && this.aliveJobs.length >= this.mostJobs && this.claimOf(order.id) === "none") {
        return { kind: "deferred", full: true, message: "AssocMaxSubmitJobLimit" };
      }
      try {
        return { kind: "accepted", batchId: this.take(order, arrived) };
      } catch (error) {
        const { message, fault } = error;
        return error instanceof SiteRefused ? { kind: "refused", fault, message } : { kind: "failed", message };
      }
    });
  }

  private take(order: AttemptOrder, arrived: ReadonlyMap<string, Buffer>) {
    const refusal = this.refusal(order);
    if (refusal) throw refusal;
    const contents = [];
    for (const input of order.inputs) {
      contents.push(arrived.get(input.sha256));
      if (sha256(contents.at(-1)) !== input.sha256) throw new SiteRefused(`${input.path} has a wrong checksum`, "job");
    }
    if (this.claimOf(order.id) === "revoked") throw new SiteRefused("it has been revoked", "job");
    Object.assign(this.folder(order.id), { order, files: new Map([["out", Buffer.concat(contents)]]) });
    if (this.down) throw new SiteUnreachable("the batch system does not answer");
    const job: BatchJob = { id: String(this.batchJobs.length + 1), name: order.id, state: "pending" };
    this.batchJobs.push(job);
    const fate = this.fate(order);
    this.clock.after(this.queueMs, () => this.start(job, order, fate));
    return job.id;
  }

  async poll(attempts) {
    this.enter("poll", "batch");
    const known = new Map(this.batchJobs.filter(({ state }) => state !== "absent").map((job) => [job.name, job]));
    return attempts.map(({ id }): AttemptReport => {
      const job = known.get(id);
      const record = structuredClone(this.folders.get(id)?.record ?? null);
      const detail = job?.state === "pending" ? "Priority" : "";
      return { id, batchId: job?.id ?? null, batch: job?.state ?? "absent", detail, claim: this.claimOf(id), record };
    });
  }

  async revoke(ids) {
    this.enter("revoke", "files");
    return ids.map((id) => this.takeClaim(id));
  }

  async cancel(attempts) {
    this.enter("cancel", "batch");
    const ids = new Set<string>(attempts.map(({ id }) => id));
    for (const id of ids) this.takeClaim(id);
    for (const job of this.aliveJobs) if (ids.has(job.name)) job.state = "cancelled";
  }

  async readLog(id, stream, offset) {
    this.enter("readLog", "files");
    return Readable.from([
      Buffer.from(stream === "stdout" ? (this.folders.get(id)?.stdout ?? "") : "").subarray(offset),
    ]);
  }

  async readOutput(id, path) {
    this.enter("readOutput", "files");
    return this.openOutput(id, path).stream;
  }

  async readFiles(files) {
    this.enter("readFiles", "files");
    return bundle(files, (file) => {
      const folder = this.folders.get(file.id);
      if ("path" in file) return this.openOutput(file.id, file.path);
      const content = Buffer.from(file.stream === "stdout" ? (folder?.stdout ?? "") : "");
      return { bytes: content.length, stream: Readable.from([content]) };
    });
  }

  openOutput(id: string, path: string) {
    const content = this.folders.get(id)?.files.get(path);
    if (!content) throw new SiteRefused(`${path} is gone`, "job");
    return { bytes: content.length, stream: Readable.from([content]) };
  }

  async clean(ids) {
    this.enter("clean", "files");
    for (const id of ids) {
      this.removed.set(id, this.takeClaim(id));
      this.folders.delete(id);
    }
    return [];
  }

  get aliveJobs() {
    return this.batchJobs.filter(({ state }) => state === "pending" || state === "running");
  }

  count(call: string) {
    return this.calls.filter((name) => name === call).length;
  }

  private enter(call: string, needs: "files" | "batch") {
    this.calls.push(call);
    if (this.down === "all") throw new SiteUnreachable("no route to the site");
    if (this.down === needs) throw new SiteUnreachable("the batch system does not answer");
  }

  private folder(id: string): Folder {
    if (!this.folders.has(id)) this.folders.set(id, { claim: "none", record: null, stdout: "", files: new Map() });
    return this.folders.get(id);
  }

  private claimOf(id: string) {
    return this.removed.get(id) ?? this.folders.get(id)?.claim ?? "none";
  }

  private takeClaim(id: string) {
    if (this.claimOf(id) === "none") this.folder(id).claim = "revoked";
    return this.claimOf(id) as "runner" | "revoked";
  }

  private start(job: BatchJob, order: AttemptOrder, fate: Fate) {
    if (job.state !== "pending" || fate === "stays-queued") return;
    if (order.after && !this.mayFollowParents(job, order, fate)) return;
    const withoutRunner = { vanishes: "absent", "no-runner": "failed", hangs: "running" }[fate];
    job.state = withoutRunner ?? (this.claimOf(order.id) === "none" ? "running" : "failed");
    if (withoutRunner || job.state === "failed") return;
    const record: RunRecord = {
      hosts: `${this.name}1`,
      payloadStarted: false,
      stages: order.after ? [{ stage: "stage-in", status: "ok", message: "", time: "2030-01-01T00:00:00Z" }] : [],
      end: null,
      outputs: [],
      warnings: [],
    };
    const folder = Object.assign(this.folder(order.id), { claim: "runner", record });
    if (fate === "prologue-fails") record.end = { kind: "failed", reason: "the prologue exited with 1" };
    if (fate === "prologue-fails") job.state = "failed";
    else if (fate === "node-fails-early") job.state = "node-failed";
    else this.runPayload(job, order, folder, fate);
  }

  /** As Slurm's afterok, and then as the runner's own check. */
  private mayFollowParents(job: BatchJob, order: AttemptOrder, fate: Fate) {
    const states = order.after.flatMap(({ batchId }) => this.batchJobs[Number(batchId) - 1]?.state ?? []);
    const parents = order.after.map((parent) => ({ ...parent, folder: this.folders.get(parent.id) }));
    const isDoomed = states.some((state) => !["pending", "running", "completed"].includes(state));
    if (isDoomed && this.dropsOrphans) job.state = "cancelled";
    if (isDoomed) return false;
    if (states.some((state) => state !== "completed") || parents.some(({ folder }) => folder?.record?.end === null)) {
      this.clock.after(100, () => this.start(job, order, fate));
      return false;
    }
    if (this.claimOf(order.id) !== "none") return true;
    try {
      const givers = parents.map((parent) => ({ ...parent, outputs: parent.folder.record.outputs }));
      const taken = arrivalsOf(givers, order).map(({ from, output }) => from.folder.files.get(output.path));
      const { files } = this.folder(order.id);
      files.set("out", Buffer.concat([files.get("out"), ...taken]));
    } catch (error) {
      this.turnedBack.push(`${order.id}: ${error.message}`);
      this.takeClaim(order.id);
    }
    return true;
  }

  private runPayload(job: BatchJob, order: AttemptOrder, folder: Folder, fate: Fate) {
    const [exitCode = 0, seconds = 5] = order.payload.arguments.map(Number);
    const run: Run = { jobId: order.jobId, began: this.clock.monotonic() };
    this.runs.push(run);
    folder.record.payloadStarted = true;
    folder.stdout = `begun ${order.id}\n`;
    this.clock.after(seconds * 1000, () => {
      run.ended = this.clock.monotonic();
      if (job.state !== "running") return;
      job.state =
        { "node-fails": "node-failed", "times-out": "timed-out" }[fate] ?? (exitCode ? "failed" : "completed");
      if (fate !== "runs") return;
      run.completed = true;
      folder.stdout += "ended\n";
      const outputs = order.payload.outputs.map((path) => {
        const content = folder.files.get(path);
        return { path, bytes: content.length, sha256: sha256(content), executable: false };
      });
      this.clock.after(this.recordLagMs, () =>
        Object.assign(folder.record, { outputs, end: { kind: "exited", exitCode } }),
      );
    });
  }
}

// The calls that the broker makes to one site for one owner, each with what it then tells the book.

import { withDeadline } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { AttemptOrder, AttemptReport, ClaimHolder, Receipt } from "../../contracts/attempt.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import { type AttemptRef, type JobSite, SiteRefused } from "../sites/job-site.ts";
import { travellingInputs } from "../sites/travelling-inputs.ts";
import type { BrokerContext } from "./context.ts";
import type { AttemptNews } from "./decide.ts";
import { DiskFull, OverQuota } from "./file-area.ts";
import { type Attempt, type Job, transferKeyOf } from "./job.ts";
import type { Packed } from "./parcel.ts";
import { BrokenOff, bytesOf } from "./result-files.ts";

/** For a call that moves no files. One that takes effect later all the same does no harm. */
export const CALL_DEADLINE_MS = 3 * 60_000;
/** Of a transfer from a site that otherwise answers. After them the results stay where they are. */
const COLLECT_TRIES = 5;
const BYTES_A_FILE = 32 << 10;
const NO_RECEIPT: Receipt = { kind: "failed", message: "the site has not answered for it" };

/** The site did not do what it was asked. Any other failure of an errand is the broker's own. */
export class CallFailed extends DroverError {
  get isRefusalOfOwner(): boolean {
    return this.cause instanceof SiteRefused && this.cause.fault === "owner";
  }
}

export class Errands {
  constructor(
    private readonly context: BrokerContext,
    private readonly siteName: string,
    private readonly owner: Owner,
  ) {}

  /** Commits the attempts, and only then submits them. `onFull` hears of a limit before the book does. */
  async send(jobs: readonly Packed[], onFull: (why: string) => void): Promise<Map<string, Receipt>> {
    const { book } = this.context;
    const placed = await Promise.all(
      jobs.map(({ jobId, placement, resubmission }) => book.tell(jobId, { kind: "placed", placement, resubmission })),
    );
    const orders = jobs.filter((_, index) => placed[index] !== undefined).map(({ order }) => order);
    return orders.length === 0 ? new Map() : await this.submit(orders, onFull);
  }

  /** Their attempts are committed. */
  async submit(orders: readonly AttemptOrder[], onFull?: (why: string) => void): Promise<Map<string, Receipt>> {
    const { inputs: files, transfers } = this.context;
    const jobIds = orders.map(({ id, jobId, span }) => (span?.index ? id : jobId));
    const receipts = await transfers
      .run(jobIds, { direction: "in", totalBytes: bytesOf(travellingInputs(orders)) }, async (transfer) => {
        const open = ({ sha256 }: SandboxFile) => transfer.watch(files.open(this.owner, sha256));
        const advance = (bytes: number): void => transfer.advance(bytes);
        const consignment = { site: this.siteName, owner: this.owner, open, advance };
        return await this.site().submit(await this.context.data.furnish(orders, consignment), open);
      })
      .catch((error) => orders.map(() => receiptOfFailure(error)));
    const full = receipts.find((receipt) => receipt.kind === "deferred" && receipt.full);
    if (full?.kind === "deferred") onFull?.(full.message);
    const byAttempt = new Map(orders.map(({ id }, index) => [id, receipts[index] ?? NO_RECEIPT]));
    await Promise.all([...byAttempt].map(([id, receipt]) => this.tell([id], newsOf(receipt))));
    return byAttempt;
  }

  ask(ids: readonly string[]): Promise<AttemptReport[]> {
    return this.call((site) => site.poll(this.refsOf(ids)));
  }

  async hear(reports: readonly AttemptReport[]): Promise<void> {
    const limits = this.context.settings();
    if (reports.some(({ record }) => record?.end)) this.context.data.holdings.outdate(this.siteName, this.owner);
    await Promise.all(reports.map((report) => this.tell([report.id], { kind: "reported", report, limits })));
  }

  async revoke(ids: readonly string[]): Promise<void> {
    const holders = await this.call((site) => site.revoke(ids));
    const tell = (id: string, holder: ClaimHolder | undefined) => holder && this.tell([id], { kind: "claim", holder });
    await Promise.all(ids.map((id, index) => tell(id, holders[index])));
  }

  async cancel(ids: readonly string[]): Promise<void> {
    await this.call((site) => site.cancel(this.refsOf(ids)));
    await this.tell(ids, { kind: "told" });
  }

  isClaimed(id: string): boolean {
    return this.find(id)?.attempt.claimed === true;
  }

  /** How much there is to fetch, but for the logs. Each file counts for something, so that their list has a bound too. */
  outputBytesOf(id: string): number {
    const outputs = this.find(id)?.attempt.outputs ?? [];
    return bytesOf(outputs) + outputs.length * BYTES_A_FILE;
  }

  async collect(ids: readonly string[], failuresOf: (id: string) => number): Promise<void> {
    const { results, transfers } = this.context;
    const ended = ids.flatMap((id) => this.find(id) ?? []);
    const jobIds = ended.map(({ job, attempt }) => transferKeyOf(job, attempt));
    const totalBytes = bytesOf(ended.flatMap(({ attempt }) => attempt.outputs));
    const outcomes = new Map<string, Error | null>();
    try {
      await transfers.run(jobIds, { direction: "out", totalBytes }, (transfer) =>
        results.collect(this.site(), ended, transfer, (id, failure) => outcomes.set(id, failure)),
      );
    } catch (cause) {
      // Where it has broken off, only the attempt that was on its way may be the cause.
      const rest = ids.filter((id) => !outcomes.has(id));
      const suspects = cause instanceof BrokenOff ? [cause.attemptId] : rest;
      for (const id of suspects) outcomes.set(id, new DroverError(messageOf(cause), { cause }));
    }
    const isHopeless = (id: string, failure: Error): boolean =>
      failure instanceof OverQuota || failure instanceof DiskFull || failuresOf(id) + 1 >= COLLECT_TRIES;
    const settled = [...outcomes].filter(([id, failure]) => failure === null || isHopeless(id, failure));
    const [, cause] = [...outcomes].find(([id, failure]) => failure !== null && !isHopeless(id, failure)) ?? [];
    await Promise.all(
      settled.map(([id, failure]) => this.tell([id], { kind: "collected", leftBecause: failure?.message ?? null })),
    );
    if (cause) throw new CallFailed(cause.message, { cause });
  }

  async clean(ids: readonly string[]): Promise<void> {
    const left = await this.call((site) => site.clean(ids));
    const leftIds = new Set(left.map(({ id }) => id));
    await this.tell(
      ids.filter((id) => !leftIds.has(id)),
      { kind: "cleaned" },
    );
    if (left[0]) throw new DroverError(left[0].message);
  }

  async tell(ids: readonly string[], news: AttemptNews): Promise<void> {
    const telling = ids.map(partsOf).map(({ jobId, number }) => {
      return this.context.book.tell(jobId, { ...news, attempt: number });
    });
    await Promise.all(telling);
  }

  private site(): JobSite {
    return this.context.sites.open(this.siteName, this.owner);
  }

  private async call<T>(work: (site: JobSite) => Promise<T>): Promise<T> {
    try {
      return await withDeadline(this.context.clock, CALL_DEADLINE_MS, work(this.site()));
    } catch (cause) {
      throw new CallFailed(messageOf(cause), { cause });
    }
  }

  private find(id: string): { job: Job; attempt: Attempt } | undefined {
    const { jobId, number } = partsOf(id);
    const job = this.context.book.get(jobId);
    const attempt = job?.attempts[number - 1];
    return job && attempt && { job, attempt };
  }

  private refsOf(ids: readonly string[]): AttemptRef[] {
    return ids.map((id) => ({ id, batchId: this.find(id)?.attempt.batchId ?? null }));
  }
}

function partsOf(attemptId: string): { jobId: string; number: number } {
  const [jobId = "", number] = attemptId.split("-");
  return { jobId, number: Number(number) };
}

function receiptOfFailure(error: unknown): Receipt {
  const message = messageOf(error);
  return error instanceof SiteRefused ? { kind: "refused", fault: error.fault, message } : { kind: "failed", message };
}

function newsOf(receipt: Receipt): AttemptNews {
  switch (receipt.kind) {
    case "accepted":
      return receipt;
    case "busy":
      return { kind: "busy", reason: receipt.message };
    case "refused":
      return { kind: "refused", fault: receipt.fault, reason: receipt.message };
    case "deferred":
      return { kind: "deferred", full: receipt.full, reason: receipt.message };
    case "failed":
      return { kind: "send-failed", reason: receipt.message };
  }
}

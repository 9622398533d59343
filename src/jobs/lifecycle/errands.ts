// The calls that the broker makes to one site for one owner, each with what it then tells the book.

import { withDeadline } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { AttemptOrder, AttemptReport } from "../../contracts/attempt.ts";
import type { Owner } from "../../contracts/broker.ts";
import { specAt } from "../../contracts/job-habits.ts";
import type { Placement } from "../matching/placement.ts";
import { type AttemptRef, type JobSite, SiteRefused } from "../sites/job-site.ts";
import type { BrokerContext } from "./context.ts";
import type { AttemptNews } from "./decide.ts";
import { DiskFull, OverQuota } from "./file-area.ts";
import type { Attempt, Job } from "./job.ts";
import { bytesOf } from "./result-files.ts";

/** For a call that moves no files. One that takes effect later all the same does no harm. */
export const CALL_DEADLINE_MS = 3 * 60_000;
/** Of a transfer from a site that otherwise answers. After them the results stay where they are. */
const COLLECT_TRIES = 5;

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

  /** Commits the attempt, and only then submits it. Throws CallFailed if it is not known what the site has done. */
  async send(jobId: string, number: number, placement: Placement): Promise<void> {
    const { book, inputs: files, transfers } = this.context;
    const { spec, inputs: own } = await book.order(jobId);
    const inputs = [...own, ...(placement.received ?? [])];
    const lost = inputs.find(({ sha256, bytes }) => files.renew(this.owner, sha256) !== bytes);
    if (lost) {
      await book.tell(jobId, { kind: "impossible", reason: `the broker's copy of ${lost.path} is gone` });
      return;
    }
    if (!(await book.tell(jobId, { kind: "placed", placement }))) return;
    const { name, vo, resources, payload } = specAt(spec, placement.site);
    const { queue, subCluster, hostlist } = placement;
    const id = `${jobId}-${number}`;
    const order: AttemptOrder = {
      id,
      jobId,
      name,
      queue,
      subCluster,
      hostlist,
      vo,
      resources,
      payload,
      inputs,
      after: placement.after,
    };
    const news = await transfers
      .run(jobId, { direction: "in", totalBytes: bytesOf(inputs) }, (transfer) =>
        this.site().submit(order, ({ sha256 }) => transfer.watch(files.open(this.owner, sha256))),
      )
      .then((batchId): AttemptNews => ({ kind: "accepted", batchId }), newsOfFailedSend);
    await this.tell([id], news);
    if (news.kind === "send-failed") throw new CallFailed(news.reason);
  }

  ask(ids: readonly string[]): Promise<AttemptReport[]> {
    return this.call((site) => site.poll(this.refsOf(ids)));
  }

  async hear(reports: readonly AttemptReport[]): Promise<void> {
    const limits = this.context.settings();
    await Promise.all(reports.map((report) => this.tell([report.id], { kind: "reported", report, limits })));
  }

  async revoke(id: string): Promise<void> {
    await this.tell([id], { kind: "claim", holder: await this.call((site) => site.revoke(id)) });
  }

  async cancel(ids: readonly string[]): Promise<void> {
    await this.call((site) => site.cancel(this.refsOf(ids)));
    await this.tell(ids, { kind: "told" });
  }

  async collect(id: string, failures: number): Promise<void> {
    const { results, transfers } = this.context;
    const found = this.find(id);
    if (found === undefined) return;
    const { job, attempt } = found;
    let leftBecause: string | null = null;
    try {
      await transfers.run(job.id, { direction: "out", totalBytes: bytesOf(attempt.outputs) }, (transfer) =>
        results.collect(this.site(), job, attempt, transfer),
      );
    } catch (cause) {
      const isHopeless = cause instanceof OverQuota || cause instanceof DiskFull || failures + 1 >= COLLECT_TRIES;
      if (!isHopeless) throw new CallFailed(messageOf(cause), { cause });
      leftBecause = messageOf(cause);
    }
    await this.tell([id], { kind: "collected", leftBecause });
  }

  async clean(ids: readonly string[]): Promise<void> {
    await this.call((site) => site.clean(ids));
    await this.tell(ids, { kind: "cleaned" });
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

function newsOfFailedSend(error: unknown): AttemptNews {
  const reason = messageOf(error);
  return error instanceof SiteRefused
    ? { kind: "refused", fault: error.fault, reason }
    : { kind: "send-failed", reason };
}

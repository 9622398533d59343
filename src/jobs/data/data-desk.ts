// Answers `drover data`: what an owner has at the sites, staging ahead of jobs, and removal.

import type { Readable } from "node:stream";
import { type Clock, DeadlineError, withDeadline } from "../../base/clock.ts";
import { DroverError, InputError, messageOf, NotFoundError } from "../../base/errors.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import type { DataListing, RemovalRequest, Removals, StageProgress, StageRequest } from "../../contracts/site-data.ts";
import type { InputFiles } from "../lifecycle/input-files.ts";
import { Transfer } from "../lifecycle/transfers.ts";
import type { JobSites } from "../sites/job-site.ts";
import { askData } from "./ask-data.ts";
import { keyOf } from "./holdings.ts";
import { largeAmong, type SiteData, totalBytes } from "./site-data.ts";

export interface DataDeskParts {
  readonly clock: Clock;
  readonly sites: JobSites;
  readonly data: SiteData;
  readonly inputs: Pick<InputFiles, "renew" | "open">;
}

const ANSWER_WITHIN_MS = 25_000;
const PROGRESS_EVERY_MS = 500;
/** How long an outcome waits for a client that may have gone. */
const OUTCOME_KEPT_MS = 10_000;

export class DataDesk {
  private readonly stagings = new Map<string, { readonly transfer: Transfer; readonly work: Promise<void> }>();

  constructor(
    private readonly parts: DataDeskParts,
    private readonly siteNames: () => readonly string[],
  ) {}

  get isIdle(): boolean {
    return this.stagings.size === 0;
  }

  list(owner: Owner, only: string | undefined): Promise<DataListing> {
    return this.atEach<Omit<DataListing[number], "site" | "error">>(
      owner,
      only,
      { holdings: [], cacheBytes: null },
      async (site) => {
        const answer = await askData(this.parts.sites.open(site, owner), { ask: "list" });
        this.parts.data.holdings.take(site, owner, answer.holdings);
        return answer;
      },
    );
  }

  remove(owner: Owner, { site: only, names }: RemovalRequest): Promise<Removals> {
    return this.atEach(owner, only, { removed: [], inUse: [] }, async (site) => {
      const answer = await askData(this.parts.sites.open(site, owner), { ask: "remove", names });
      this.parts.data.holdings.drop(site, owner, answer.removed);
      return answer;
    });
  }

  /** The same request again joins the transfer that is under way. */
  async stage(owner: Owner, request: StageRequest): Promise<StageProgress> {
    const { clock } = this.parts;
    const site = this.named(owner, request.site);
    const files = largeAmong(request.files);
    const key = [keyOf(site, owner), ...files.map(({ sha256 }) => sha256)].join(" ");
    let staging = this.stagings.get(key);
    if (staging === undefined) {
      const transfer = new Transfer(clock, { direction: "in", totalBytes: totalBytes(files) }, () => {});
      staging = { transfer, work: transfer.run(() => this.send(site, owner, files, transfer)) };
      this.stagings.set(key, staging);
      const started = staging;
      const forget = (): unknown => this.stagings.get(key) === started && this.stagings.delete(key);
      void staging.work.catch(() => {}).then(() => clock.after(OUTCOME_KEPT_MS, forget));
    }
    const outcome = staging.work.then(() => true);
    const done = await withDeadline(clock, PROGRESS_EVERY_MS, outcome.catch(asFailure)).catch((error: unknown) => {
      if (error instanceof DeadlineError) return false;
      this.stagings.delete(key);
      throw error;
    });
    if (done) this.stagings.delete(key);
    const { bytes: sentBytes, totalBytes: total } = staging.transfer.progress;
    return { done, sentBytes, totalBytes: total };
  }

  close(): void {
    for (const { transfer } of this.stagings.values()) transfer.stop(new DroverError("the broker is stopping"));
  }

  private async send(site: string, owner: Owner, files: readonly SandboxFile[], transfer: Transfer): Promise<void> {
    const { inputs, data } = this.parts;
    const unsent = files.find(({ sha256, bytes }) => inputs.renew(owner, sha256) !== bytes);
    if (unsent) throw new InputError(`${unsent.path} has not been sent to the broker`);
    const open = ({ sha256 }: SandboxFile): Readable => transfer.watch(inputs.open(owner, sha256));
    const present = await data.supply(files, { site, owner, open, advance: (bytes) => transfer.advance(bytes) }, true);
    const missing = files.filter(({ sha256 }) => !present.has(sha256));
    if (missing.length === 0) return;
    const advice = "remove some with `drover data remove`, or raise the site's cache:";
    throw new DroverError(`${site} has no room for ${formatSize(totalBytes(missing))} more; ${advice}`);
  }

  private atEach<Answer>(owner: Owner, only: string | undefined, none: Answer, ask: (site: string) => Promise<Answer>) {
    const sites = only === undefined ? this.openTo(owner) : [this.named(owner, only)];
    const outcomeAt = (site: string) =>
      withDeadline(this.parts.clock, ANSWER_WITHIN_MS, ask(site)).then(
        (answer) => ({ site, error: null, ...answer }),
        (error: unknown) => ({ site, error: oneLine(messageOf(error)), ...none }),
      );
    return Promise.all(sites.map(outcomeAt));
  }

  private openTo(owner: Owner): string[] {
    return this.siteNames().filter((site) => this.parts.sites.whyNot(site, owner) === undefined);
  }

  private named(owner: Owner, typed: string): string {
    const site = this.siteNames().find((name) => name.toLowerCase() === typed.toLowerCase());
    if (site === undefined) {
      const hint = didYouMean(typed, this.siteNames()) || "; `drover site list` has them";
      throw new NotFoundError(`there is no site ${oneLine(typed, 100)}${hint}`);
    }
    const why = this.parts.sites.whyNot(site, owner);
    if (why !== undefined) throw new InputError(`${site} takes no data: ${why}`);
    return site;
  }
}

/** The site's own deadline must not be taken for the end of one wait. */
function asFailure(cause: unknown): never {
  throw cause instanceof DeadlineError ? new DroverError(`the site gave ${cause.message}`, { cause }) : cause;
}

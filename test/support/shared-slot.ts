// A batch job with a second slot, spoken to as a broker does: through the site's relay.

import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Duplex, Readable } from "node:stream";
import { systemClock } from "../../src/base/clock.ts";
import type { Owner } from "../../src/contracts/broker.ts";
import { type FromSlot, fromSlot, type SlotOffer, type ToSlot } from "../../src/contracts/share.ts";
import type { SiteEntry } from "../../src/contracts/site-list.ts";
import type { JobSite } from "../../src/jobs/sites/job-site.ts";
import { createJobSites } from "../../src/jobs/sites/job-sites.ts";
import { Trunks } from "../../src/jobs/sites/relay/trunks.ts";
import { AttemptFolder } from "../../src/runner/attempt-folder.ts";
import { listen, say } from "../../src/runner/share/messages.ts";
import { orderFor, prepareAttempt, type Wish } from "./attempts.ts";
import { eventually } from "./wait.ts";

const BROKER_OWNER: Owner = { key: "own", name: "own", account: "own", runsBroker: true };

export class SharingSite {
  readonly site: JobSite;
  private readonly trunks: Trunks;
  private attempts = 0;

  constructor(private readonly entry: SiteEntry & { readonly workdir: string }) {
    const sites = createJobSites({ home: "/nowhere", config: () => ({ name: "here", sites: [entry] }) });
    this.site = sites.open(entry.name, BROKER_OWNER);
    this.trunks = new Trunks(sites, systemClock);
  }

  /** Returns once its slot is on offer. */
  async startHost(wish: Omit<Wish, "files">): Promise<Host> {
    const order = { ...orderFor(wish), ...this.newIds() };
    const [receipt] = await this.site.submit([order], () => Readable.from([]));
    if (receipt?.kind !== "accepted") throw new Error(`the batch job is not accepted: ${JSON.stringify(receipt)}`);
    const connect = () =>
      this.trunks.open(this.entry.name, BROKER_OWNER, order.id, "share", AbortSignal.timeout(70_000));
    const host = new Host(new Attempt(this.entry.workdir, order.id), receipt.batchId, connect);
    await host.connect();
    await host.offer();
    return host;
  }

  prepareGuest(wish: Wish): Attempt {
    const { workdir } = this.entry;
    const ids = this.newIds();
    const folder = prepareAttempt(join(workdir, ids.id), wish);
    folder.writeOrder({ ...orderFor(wish), ...ids });
    const { uid, gid } = statSync(workdir);
    execFileSync("chown", ["-R", `${uid}:${gid}`, folder.path]);
    return new Attempt(workdir, ids.id);
  }

  close(): void {
    this.trunks.close();
  }

  private newIds(): { id: string; jobId: string } {
    const jobId = `shared${++this.attempts}`;
    return { id: `${jobId}-1`, jobId };
  }
}

export class Attempt extends AttemptFolder {
  constructor(
    workdir: string,
    readonly id: string,
  ) {
    super(join(workdir, id));
  }

  said(stream: "stdout" | "stderr" = "stdout"): string {
    return readFileSync(this.log(stream), "utf8");
  }

  untilSaid(pattern: RegExp, stream?: "stdout" | "stderr"): Promise<RegExpExecArray> {
    return eventually(() => present(pattern.exec(this.said(stream)), `${this.id} has not said ${pattern}`));
  }

  untilEnded() {
    return eventually(() => present(this.readRecord()?.end, `${this.id} has not ended`));
  }
}

export class Host {
  private heard: FromSlot[] = [];
  private channel: Duplex | undefined;

  constructor(
    readonly attempt: Attempt,
    readonly batchId: string,
    private readonly open: () => Promise<Duplex>,
  ) {}

  /** Breaks the channel that it had. */
  async connect(): Promise<void> {
    this.channel?.destroy();
    this.channel = await this.open();
    this.heard = [];
    listen(this.channel, fromSlot, (message) => this.heard.push(message));
  }

  slot() {
    return this.heard.findLast((message) => message.kind === "slot");
  }

  offer(): Promise<SlotOffer> {
    return eventually(() => present(this.slot()?.offer, "nothing is offered"));
  }

  /** Gives the answer. */
  take({ id }: Pick<Attempt, "id">): Promise<FromSlot> {
    const from = this.heard.length;
    say<ToSlot>(this.channel, { kind: "take", id });
    const isAnswer = (message: FromSlot) =>
      (message.kind === "taken" || message.kind === "refused") && message.id === id;
    return eventually(() => present(this.heard.slice(from).find(isAnswer), `no answer about ${id}`));
  }

  end({ id }: Attempt): void {
    say<ToSlot>(this.channel, { kind: "end", id });
  }

  async untilGone({ id }: Attempt): Promise<void> {
    const isEnd = (message: FromSlot) => message.kind === "ended" && message.id === id;
    await eventually(() => present(this.heard.find(isEnd), `${id} has not gone`));
  }
}

function present<T>(value: T | null | undefined, otherwise: string): T {
  if (value === null || value === undefined) throw new Error(otherwise);
  return value;
}

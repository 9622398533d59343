// The parts of a spanning job at real sites, with the test in the broker's place on the channel `span`.

import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { systemClock } from "../../src/base/clock.ts";
import type { RunRecord } from "../../src/contracts/attempt.ts";
import type { Payload, Resources } from "../../src/contracts/job-spec.ts";
import type { SiteEntry } from "../../src/contracts/site-list.ts";
import { type PartState, partState, type SpanCommand, type SpanPart } from "../../src/contracts/span.ts";
import type { JobSite, JobSites } from "../../src/jobs/sites/job-site.ts";
import { createJobSites } from "../../src/jobs/sites/job-sites.ts";
import { Trunks } from "../../src/jobs/sites/relay/trunks.ts";
import { BROKER_OWNER, reportOn, shellOrder, submitOne } from "./job-site.ts";
import { eventually } from "./wait.ts";

export interface PartWish {
  readonly site: string;
  readonly hostlist?: string;
  readonly resources?: Partial<Resources>;
  readonly payload?: Partial<Payload>;
  readonly files?: Readonly<Record<string, string | Buffer>>;
  readonly waitSeconds?: number;
}

let jobs = 0;

export class SpanStand {
  private readonly sites: JobSites;
  private readonly trunks: Trunks;

  constructor(sites: readonly SiteEntry[]) {
    this.sites = createJobSites({ home: "/nowhere", config: () => ({ name: "here", sites }) });
    this.trunks = new Trunks(this.sites, systemClock);
  }

  submit(wishes: readonly PartWish[]): Promise<StandPart[]> {
    const jobId = `spanning${++jobs}`;
    const submitting = wishes.map(async ({ site, payload, waitSeconds = 100, ...rest }, index) => {
      const id = `${jobId}-${index + 1}`;
      const [plain, open] = shellOrder("", { id, ...rest });
      const span = { index, parts: wishes.length, site, waitSeconds };
      const order = { ...plain, jobId, span, payload: { ...plain.payload, launch: "mpi" as const, ...payload } };
      const jobSite = this.sites.open(site, BROKER_OWNER);
      const channel = () => this.trunks.open(site, BROKER_OWNER, id, "span", new AbortController().signal);
      const part = new StandPart(jobSite, id, channel);
      const connected = part.connect().catch(() => {});
      part.batchId = await submitOne(jobSite, order, open);
      await connected;
      return part;
    });
    return Promise.all(submitting);
  }

  /** As if the broker had died. */
  close(): void {
    this.trunks.close();
  }
}

export class StandPart {
  batchId = "";
  state: PartState | undefined;
  private channel: Duplex | undefined;

  constructor(
    private readonly site: JobSite,
    readonly id: string,
    private readonly open: () => Promise<Duplex>,
  ) {}

  /** Also anew, as a broker that knows nothing. */
  async connect(): Promise<void> {
    this.disconnect();
    this.channel = await this.open();
    createInterface(this.channel)
      .on("error", () => {})
      .on("line", (line) => {
        this.state = partState.parse(JSON.parse(line));
      });
  }

  disconnect(): void {
    this.channel?.destroy();
    this.state = undefined;
  }

  send(command: SpanCommand): void {
    this.channel?.write(`${JSON.stringify(command)}\n`);
  }

  /** Fails at once if it has ended in another way. */
  async until(phase: PartState["phase"]): Promise<PartState> {
    const state = await eventually(() => {
      if (this.state && [phase, "failed", "ended"].includes(this.state.phase)) return this.state;
      throw new Error(`${this.id} is ${this.state?.phase}, not ${phase}`);
    });
    expect(state, JSON.stringify(state)).toMatchObject({ phase });
    return state;
  }

  async told(): Promise<SpanPart> {
    const state = await this.until("up");
    if (!("part" in state)) throw new Error(`${this.id} tells nothing of itself`);
    return state.part;
  }

  record(): Promise<RunRecord> {
    return eventually(async () => {
      const { record } = await reportOn(this.site, this.id);
      if (!record?.end) throw new Error(`${this.id} has not ended: ${JSON.stringify(record)}`);
      return record;
    });
  }

  async log(stream: "stdout" | "stderr" = "stdout"): Promise<string> {
    return text(await this.site.readLog(this.id, stream, 0));
  }
}

/** Waits until all are up. */
export async function sendPlan(parts: readonly StandPart[], change = (plan: SpanPart[]) => plan): Promise<void> {
  const plan = change(await Promise.all(parts.map((part) => part.told())));
  for (const part of parts) part.send({ kind: "plan", parts: plan });
}

export async function passBarrier(parts: readonly StandPart[]): Promise<void> {
  await sendPlan(parts);
  await parts[0].until("checked");
  parts[0].send({ kind: "go" });
}

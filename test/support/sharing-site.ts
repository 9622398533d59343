// A simulated site that counts its CPUs, starts interactive jobs at once, and whose batch jobs offer second slots.

import { Duplex } from "node:stream";
import type { AttemptOrder, AttemptReport, Receipt } from "../../src/contracts/attempt.ts";
import type { FromSlot, ToSlot } from "../../src/contracts/share.ts";
import { buildSiteModel } from "../../src/info/model/build.ts";
import { asGuest } from "../../src/jobs/sites/porter/guests.ts";
import { batchNode, partition } from "./batch-state.ts";
import { knownSite } from "./matching.ts";
import { SimulatedSite } from "./simulated-job-site.ts";

export const CPUS = 4;

export class SharingSite extends SimulatedSite {
  /** CPUs that other people's jobs have. */
  taken = 0;
  /** What its ads say, whatever is true. */
  publishedFree = CPUS;
  overtakes = false;
  /** False: like PBS, it can only queue a job. */
  answersAtOnce = true;
  refusesGuests: string | undefined;
  isDeaf = false;
  readonly channels = new Map<string, Duplex>();
  private readonly hostOf = new Map<string, string>();
  private readonly guestOf = new Map<string, string>();
  private readonly said = new WeakMap<Duplex, string>();

  constructor(name: string, clock) {
    super(name, clock);
    this.queueMs = 100;
    this.fate = (order) => (order.queue === "main" && this.free < order.resources.cpus ? "stays-queued" : "runs");
    const tick = () => {
      for (const host of this.channels.keys()) this.announce(host);
      clock.after(100, tick);
    };
    tick();
  }

  get free(): number {
    const own = this.aliveJobs.filter(({ name, state }) => state === "running" && !this.hostOf.has(name));
    return own.reduce((left, { name }) => left - this.orderOf(name).resources.cpus, CPUS - this.taken);
  }

  known() {
    const nodes = [
      batchNode("n1", { cpus: CPUS, allocatedCpus: CPUS - this.publishedFree, partitions: ["main", "urgent"] }),
    ];
    const partitions = [partition({ name: "main" }), partition({ name: "urgent", isDefault: false, hidden: true })];
    const overtaking = this.overtakes ? { partition: "urgent", maxSeconds: 600 } : undefined;
    const batch = { system: "slurm", nodes, partitions, jobs: [] };
    return knownSite(this.name, (model) =>
      Object.assign(model, buildSiteModel({ name: this.name, time: 0, batch, overtaking })),
    );
  }

  override async submit(orders: AttemptOrder[], open): Promise<Receipt[]> {
    const [order] = orders;
    const isFull = order.immediate && order.queue === "main" && this.free < order.resources.cpus;
    if (!isFull || (!this.answersAtOnce && (order.immediate.looksFree || !order.guestOf)))
      return super.submit(orders, open);
    if (order.guestOf === undefined) return [{ kind: "busy", message: "nodes are busy" }];
    this.hostOf.set(order.id, order.guestOf);
    this.folders.set(order.id, { order, claim: "none", record: null, stdout: "", files: new Map() });
    return [{ kind: "accepted", batchId: this.jobOf(order.guestOf).id, asGuest: true }];
  }

  override async poll(attempts): Promise<AttemptReport[]> {
    return (await super.poll(attempts)).map((report) => {
      const host = this.jobOf(this.hostOf.get(report.id));
      if (host === undefined) return report;
      const seen = { batchId: host.id, batch: host.state, detail: "" };
      return asGuest({ ...report, ...seen }, seen);
    });
  }

  /** Ends the batch job, and its guest with it. */
  endHost(id: string, state: AttemptReport["batch"]): void {
    for (const name of [id, this.guestOf.get(id)]) Object.assign(this.jobOf(name) ?? {}, { state });
  }

  openSlot(host: string): Duplex {
    const channel = new Duplex({
      read() {},
      write: (line, _, done) => {
        if (!this.isDeaf) this.obey(host, JSON.parse(line));
        done();
      },
    });
    this.channels.set(host, channel);
    channel.on("close", () => this.channels.get(host) === channel && this.channels.delete(host));
    this.announce(host);
    return channel;
  }

  private obey(host: string, { kind, id }: ToSlot): void {
    const present = this.guestOf.get(host);
    if (kind === "end") {
      this.jobOf(id).state = "cancelled";
      this.folders.get(id).record.end = { kind: "failed", reason: "it was cancelled" };
      return;
    }
    const reason = this.refusesGuests ?? (present !== undefined && present !== id ? "it has a guest" : undefined);
    if (reason !== undefined) {
      this.say(host, { kind: "refused", id, reason });
      return;
    }
    if (this.jobOf(id) === undefined) {
      const job = { id: "guest", name: id, state: "pending" as const };
      this.batchJobs.push(job);
      this.guestOf.set(host, id);
      this.start(job, this.orderOf(id), "runs");
    }
    this.say(host, { kind: "taken", id, performanceLoss: this.orderOf(host).payload.performanceLoss });
  }

  private announce(host: string): void {
    const guest = this.guestOf.get(host);
    if (guest !== undefined && this.jobOf(guest).state !== "running") {
      this.guestOf.delete(host);
      this.say(host, { kind: "ended", id: guest });
    }
    if (this.jobOf(host)?.state !== "running") return;
    const { resources, payload } = this.orderOf(host);
    const hosts = [{ name: "n1", cpus: resources.cpus }];
    const offer = { hosts, performanceLoss: payload.performanceLoss, freeMemoryBytes: 2 ** 30, secondsLeft: null };
    const message = { kind: "slot", offer, guest: this.guestOf.get(host) ?? null } as const;
    const channel = this.channels.get(host);
    if (this.said.get(channel) !== JSON.stringify(message)) this.say(host, message);
    this.said.set(channel, JSON.stringify(message));
  }

  private say(host: string, message: FromSlot): void {
    this.channels.get(host)?.push(`${JSON.stringify(message)}\n`);
  }

  private jobOf(id: string | undefined) {
    return this.batchJobs.find(({ name }) => name === id);
  }

  private orderOf(id: string): AttemptOrder {
    return this.folders.get(id).order;
  }
}

// The second slot of a batch job: what it offers to the broker, and whom it takes.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import type { RunnerRelay } from "../../contracts/relay.ts";
import {
  agreedLoss,
  type FromSlot,
  placeGuest,
  type SlotOffer,
  toSlot,
  whyGuestDoesNotFit,
} from "../../contracts/share.ts";
import { AttemptFolder } from "../attempt-folder.ts";
import { ATTEMPT_MARK, SHARING_MARK } from "../job-environment.ts";
import type { Recorder } from "../recorder.ts";
import { sharedAllocation } from "./allocation.ts";
import { Census } from "./census.ts";
import { LEAVING_MS } from "./deadlines.ts";
import { measureRoom, SHARING_BYTES } from "./memory.ts";
import { listen, say } from "./messages.ts";
import { TimeLeft } from "./time-left.ts";
import { type Guest, type Hosting, Visit } from "./visit.ts";

/** A program mostly takes its memory as it starts, so the offer is looked at again soon, and then ever more rarely. */
const FIRST_REVIEW_MS = 1000;
const LONGEST_REVIEW_MS = 15_000;
/** For a guest whose batch job has ended. The allocation lasts that much longer at most, and the result does not wait. */
const PARTING_MS = 2000;

export interface SlotSetting {
  readonly folder: AttemptFolder;
  readonly order: AttemptOrder;
  readonly recorder: Recorder;
  readonly relay: RunnerRelay;
  readonly scratch: string | undefined;
  readonly clock: Clock;
}

export class Slot {
  private readonly channels = new Set<Duplex>();
  /** While guests are welcome. */
  private hosting: Hosting | undefined;
  private isClosed = false;
  private visit: Visit | undefined;
  private review: Timer | undefined;

  constructor(
    private readonly setting: SlotSetting,
    private readonly performanceLoss: number,
  ) {
    setting.relay.serve("share", (channel) => this.serve(channel));
  }

  /** Nothing that goes wrong with the slot may harm the batch job. */
  open(): void {
    this.prepare().catch((error) => this.setting.recorder.warn(`it offers no second slot: ${messageOf(error)}`));
  }

  /** Returns at once; `vacated` says when the guest has gone. */
  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.hosting = undefined;
    this.review?.cancel();
    this.visit?.end(`the batch job ${this.setting.order.jobId}, whose allocation it shared, has ended`, PARTING_MS);
    this.announce();
  }

  async vacated(): Promise<void> {
    await this.visit?.over;
  }

  private async prepare(): Promise<void> {
    const { folder, order, scratch, clock } = this.setting;
    if (!existsSync("/proc/self/stat")) throw new DroverError("sharing needs Linux");
    const env = { ...process.env, [SHARING_MARK]: folder.path, [ATTEMPT_MARK]: undefined };
    const allocation = sharedAllocation(env, order.resources);
    const timeLeft = new TimeLeft(env, order.resources.wallSeconds, clock);
    await timeLeft.refresh();
    if (this.isClosed) return;
    this.hosting = { folder, allocation, timeLeft, env, scratch, clock };
    // The end of a suspension, which has moved the limit.
    process.on("SIGCONT", () => void (this.isClosed || timeLeft.refresh()));
    this.keepAnnouncing(FIRST_REVIEW_MS);
  }

  private keepAnnouncing(pauseMs: number): void {
    this.announce();
    const next = Math.min(2 * pauseMs, LONGEST_REVIEW_MS);
    this.review = this.setting.clock.after(pauseMs, () => this.keepAnnouncing(next));
  }

  private serve(channel: Duplex): void {
    this.channels.add(channel);
    channel.on("close", () => this.channels.delete(channel)).on("end", () => channel.end());
    say(channel, this.state());
    listen(channel, toSlot, ({ kind, id }) => {
      if (kind === "take") say(channel, this.take(id));
      else if (this.visit?.guest.order.id === id) this.visit.end("the job was cancelled");
      else say<FromSlot>(channel, { kind: "ended", id });
    });
  }

  private take(id: string): FromSlot {
    try {
      const folder = new AttemptFolder(join(dirname(this.setting.folder.path), id));
      const present = this.visit?.guest;
      if (present?.order.id === id) return { kind: "taken", id, performanceLoss: present.performanceLoss };
      const order = folder.readOrder();
      if (order?.id !== id) throw new DroverError(`its node does not see the folder ${folder.path}`);
      const performanceLoss = agreedLoss(this.performanceLoss, order.payload.performanceLoss);
      const claimant = folder.claimant();
      if (claimant === "revoked") throw new DroverError("the broker has withdrawn the job");
      if (claimant === "none") this.admit({ folder, order, performanceLoss });
      return { kind: "taken", id, performanceLoss };
    } catch (error) {
      this.announce();
      return { kind: "refused", id, reason: oneLine(messageOf(error), 1000) };
    }
  }

  private admit(guest: Omit<Guest, "ranks">): void {
    const { hosting } = this;
    if (this.visit) throw new DroverError(`it has the guest ${this.visit.guest.order.jobId}`);
    if (!hosting) throw new DroverError(`its batch job ${this.isClosed ? "has ended" : "has not started yet"}`);
    const { id, resources } = guest.order;
    const offer = this.offer(hosting);
    const ranks = placeGuest(offer, resources);
    const misfit = whyGuestDoesNotFit(offer, resources);
    if (misfit !== undefined || ranks === undefined) throw new DroverError(misfit ?? "the job does not fit");
    this.visit = new Visit(hosting, { ...guest, ranks });
    this.announce(offer);
    void this.visit.over.then(() => {
      this.visit = undefined;
      this.announce();
      for (const channel of this.channels) say<FromSlot>(channel, { kind: "ended", id });
    });
  }

  /** The other hosts' memory is taken to be like this one's, until their throttles have looked. */
  private offer({ folder, allocation, timeLeft }: Hosting): SlotOffer {
    const parties = { batchFolder: folder.path, guestFolder: null, runners: { batch: process.pid, guest: null } };
    const room = measureRoom(new Census(parties).take(), parties, allocation.hosts[0]?.memoryLimit ?? null);
    const seconds = Math.max(0, Math.floor((timeLeft.ms - LEAVING_MS) / 1000));
    return {
      hosts: allocation.hosts.map(({ name, cpus }) => ({ name, cpus })),
      performanceLoss: this.performanceLoss,
      freeMemoryBytes: Math.max(0, Math.floor(room.bytes - SHARING_BYTES)),
      secondsLeft: Number.isFinite(seconds) ? seconds : null,
    };
  }

  private state(offer = this.hosting && this.offer(this.hosting)): FromSlot {
    return { kind: "slot", offer: offer ?? null, guest: this.visit?.guest.order.id ?? null };
  }

  private announce(offer?: SlotOffer): void {
    if (this.channels.size === 0) return;
    const state = this.state(offer);
    for (const channel of this.channels) say(channel, state);
  }
}

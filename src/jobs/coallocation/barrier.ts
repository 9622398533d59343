// Watches one open set: holds its parts until all are up and checked, starts them, and gives up on those that are late
// or silent. What must outlast the broker is in the book, and the runners repeat the rest.

import { createHash } from "node:crypto";
import type { Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import { isOver } from "../../contracts/broker.ts";
import type { PartState } from "../../contracts/span.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import { idOfAttempt, type Job, transferKeyOf } from "../lifecycle/job.ts";
import type { Lane } from "../lifecycle/lane.ts";
import { type SetNews, whereItStands } from "./decide-set.ts";
import { PartLink } from "./part-link.ts";
import { isPartOver, type PartAttempt, partsWith } from "./parts.ts";
import { failureOfFault } from "./set-verdict.ts";

/** Two sets that hold each other's slots must not give up together: the later then gets all that it needs. */
const DEADLINE_SPREAD = 0.5;
/** A runner waits this much longer than the broker, for the sending and the checks. */
export const RUNNER_MARGIN_SECONDS = 120;
/** For the checks, once all parts are up. */
const CHECKS_MS = 60_000;
/** How long a released part's site has to confirm its end. After the start that outlasts the runners' own clean-up. */
const WRITE_OFF_MS = { beforeStart: 5000, afterStart: 15_000 } as const;
const STORE_PAUSE_MS = 1000;

/** From `timeoutMs` up to half as much again, and the same for the same attempt. */
export function deadlineOf(timeoutMs: number, leadId: string): number {
  const chance = createHash("sha256").update(leadId).digest().readUInt16BE() / 2 ** 16;
  return Math.round(timeoutMs * (1 + DEADLINE_SPREAD * chance));
}

type Stage = "sending" | "gathering" | "checking";

function stageOf(parts: readonly PartAttempt[]): Stage {
  if (parts.every(({ part }) => part.isUp)) return "checking";
  return parts.some(({ phase }) => phase === "sending") ? "sending" : "gathering";
}

export class Barrier {
  readonly lead: number;
  private readonly stop = new AbortController();
  private readonly links: PartLink[];
  /** By index, why a part's relay cannot be reached. */
  private readonly obstacles = new Map<number, string>();
  private deadline: Timer | undefined;
  private writeOff: Timer | undefined;
  private stage: Stage | undefined;
  private bytesSent = 0;

  constructor(
    private readonly context: BrokerContext,
    private job: Job,
    lead: PartAttempt,
    private readonly laneAt: (site: string) => Lane,
  ) {
    this.lead = lead.number;
    this.links = this.parts.map((attempt) => this.linkTo(attempt));
    for (const link of this.links) void link.run();
  }

  /** Also called once at the start. */
  hear(job: Job): void {
    this.job = job;
    const { parts } = this;
    const { failure, hasGone } = parts[0]?.part ?? {};
    if (failure || hasGone || isOver(job.state)) this.deadline?.cancel();
    else this.keepDeadline(parts);
    if (failure) this.writeOff ??= this.writeOffIn(hasGone ? WRITE_OFF_MS.afterStart : WRITE_OFF_MS.beforeStart);
    this.command();
  }

  close(): void {
    this.stop.abort();
    this.deadline?.cancel();
    this.writeOff?.cancel();
  }

  private get parts(): PartAttempt[] {
    return partsWith(this.job, this.job.attempts[this.lead - 1]);
  }

  private get hasGone(): boolean {
    return this.parts[0]?.part.hasGone === true;
  }

  private linkTo(attempt: PartAttempt): PartLink {
    const { channels, clock } = this.context;
    const { site, part } = attempt;
    const { signal } = this.stop;
    const onWait = (reason: string): unknown => this.obstacles.set(part.index, reason);
    return new PartLink(clock, signal, {
      open: () => channels.open(site, this.job.owner, idOfAttempt(this.job, attempt), "span", signal, onWait),
      onState: (state) => this.heardFrom(attempt, state),
      onBreak: () => this.laneAt(site).stir(),
      onBlocked: (why) => {
        // A job that runs needs no broker.
        if (this.hasGone) return;
        const verdict = {
          outcome: "withdrawn",
          reason: `the part at ${site} cannot join the barrier: ${why}`,
        } as const;
        this.tell({ kind: "set-failed", lead: this.lead, failure: { verdict, parts: [part.index], isUnfit: true } });
      },
    });
  }

  private heardFrom({ site, part: { index } }: PartAttempt, state: PartState): void {
    const { lead } = this;
    this.obstacles.delete(index);
    if (state.phase === "failed") {
      this.tell({ kind: "set-failed", lead, failure: failureOfFault(state.fault, this.hasGone) });
    } else if ("part" in state && !this.parts[index]?.part.isUp) {
      this.tell({ kind: "set-part-up", lead, index });
    }
    if (state.phase !== "checking" && state.phase !== "checked") this.laneAt(site).stir();
    if (index === 0 && state.phase === "checked" && !this.hasGone) this.tell({ kind: "set-go", lead });
    this.command();
  }

  private command(): void {
    const { job, links } = this;
    const failure = this.parts[0]?.part.failure;
    if (failure || job.state === "cancelled") {
      // It reaches a runner whose batch system does not answer.
      const reason = failure?.verdict.reason ?? job.reason ?? "";
      for (const link of links) link.send({ kind: "abort", reason: reason.slice(0, 2000) });
      return;
    }
    const parts = links.flatMap(({ state }) => (state && "part" in state ? state.part : []));
    if (parts.length === links.length) {
      for (const link of links) if (link.state?.phase === "up") link.send({ kind: "plan", parts });
    }
    if (this.hasGone && links[0]?.state?.phase === "checked") links[0].send({ kind: "go" });
  }

  /** Each stage has its own time. */
  private keepDeadline(parts: readonly PartAttempt[]): void {
    const stage = stageOf(parts);
    if (stage === this.stage) return;
    this.stage = stage;
    this.setDeadline();
  }

  private setDeadline(): void {
    const waitMs = ((this.parts[0]?.part.waitSeconds ?? 0) - RUNNER_MARGIN_SECONDS) * 1000;
    const ms = this.stage === "checking" ? CHECKS_MS : waitMs;
    this.deadline?.cancel();
    this.deadline = this.context.clock.after(ms, () => (this.isStillSending() ? this.setDeadline() : this.giveUp(ms)));
  }

  /** A large sandbox may take its time. */
  private isStillSending(): boolean {
    const progress = this.parts.map((attempt) => this.context.transfers.progressOf(transferKeyOf(this.job, attempt)));
    const before = this.bytesSent;
    this.bytesSent = progress.reduce((sum, one) => sum + (one && one.bytes < one.totalBytes ? one.bytes : 0), 0);
    return this.bytesSent > 0 && this.bytesSent !== before;
  }

  private giveUp(ms: number): void {
    const late = this.parts.filter(({ part }) => !part.isUp);
    const causes = late.map((attempt) => {
      const obstacle = this.laneAt(attempt.site).whyUnreachable ?? this.obstacles.get(attempt.part.index);
      return obstacle === undefined ? whereItStands(attempt) : `${attempt.site} (${obstacle})`;
    });
    const reason =
      late.length === 0
        ? `the parts did not finish their checks within ${formatDuration(ms)}`
        : `not up within ${formatDuration(ms)}: ${causes.join(", ")}`;
    const failure = { verdict: { outcome: "withdrawn", reason } as const, parts: late.map(({ part }) => part.index) };
    this.tell({ kind: "set-late", lead: this.lead, failure });
  }

  /** Logs that are on their way are waited for. */
  private writeOffIn(ms: number): Timer {
    return this.context.clock.after(ms, () => {
      const isFetched = ({ site, phase }: PartAttempt): boolean =>
        phase === "collecting" && this.laneAt(site).whyUnreachable === undefined;
      const lost = this.parts.filter((attempt) => !isPartOver(attempt) && !isFetched(attempt));
      this.tell({ kind: "set-written-off", lead: this.lead, indexes: lost.map(({ part }) => part.index) });
      this.writeOff = this.writeOffIn(WRITE_OFF_MS.beforeStart);
    });
  }

  private tell(news: SetNews): void {
    if (this.stop.signal.aborted) return;
    const { book, clock, log } = this.context;
    book.tell(this.job.id, news).catch((error) => {
      if (this.stop.signal.aborted) return;
      log.warn(`the barrier of ${this.job.id} will try again: ${messageOf(error)}`);
      clock.after(STORE_PAUSE_MS, () => this.tell(news));
    });
  }
}

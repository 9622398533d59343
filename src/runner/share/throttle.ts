// `runner.cjs throttle`: on one host of a shared allocation, gives the guest its turns and watches the memory.
// It takes its orders on standard input, and lasts as long as that does.

import { type Clock, onBoundaries, systemClock, type Timer } from "../../base/clock.ts";
import { Census, type Sides } from "./census.ts";
import { Freezer } from "./freezer.ts";
import { measureRoom } from "./memory.ts";
import { killGuest, mend } from "./mend.ts";
import { type FromThrottle, listen, say, type ToThrottle, toThrottle } from "./messages.ts";
import { Pace, PERIOD_MS } from "./pace.ts";
import { type ProcessState, waitsOf, wantsCpu } from "./proc.ts";

const PERIODS_A_REPORT = 10;
/** A fifth of a CPU. One tick can fall on any process that wakes at all. */
const BUSY_TICKS = 2;
/** Slurm follows its SIGTSTP with SIGSTOP after 2 s. If nothing follows, this was no suspension. */
const PERIODS_OF_SUSPENSE = 100;
/** As fast as a program can take memory. The nearer the limit, the more often it is checked. */
const FILLED_BYTES_A_MS = 4 << 20;
const SHORTEST_MEMORY_PAUSE_MS = 10;

type Order = Extract<ToThrottle, { kind: "begin" }>;

/** Gives 0 if it has left nothing stopped. */
export function runThrottle(clock: Clock = systemClock): Promise<number> {
  let throttle: Throttle | undefined;
  return new Promise((resolve) => {
    const leave = (status: number): void => {
      throttle?.close();
      throttle = undefined;
      resolve(status);
    };
    process.stdout.on("error", () => {});
    process.stdin.on("error", () => {}).on("close", () => leave(0));
    // These are meant for the batch job. The host's runner decides what becomes of the guest.
    for (const name of ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGXCPU"]) process.on(name, () => throttle?.rest());
    for (const name of ["SIGUSR1", "SIGUSR2"]) process.on(name, () => {});
    process.on("SIGTSTP", () => throttle?.suspend());
    process.on("SIGCONT", () => throttle?.wake());
    listen(process.stdin, toThrottle, (message) => {
      if (message.kind === "begin") throttle ??= new Throttle(message, clock, () => leave(1));
      else if (message.kind === "demand") throttle?.hearDemand(message.isBusy);
      else if (message.kind === "rest") throttle?.rest();
      else mend(new Census(message.parties));
    });
  });
}

class Throttle {
  private readonly census: Census;
  private readonly freezer: Freezer;
  private readonly pace: Pace;
  private readonly periods: Timer;
  private turn: Timer | undefined;
  private memoryCheck: Timer | undefined;
  private periodCount = 0;
  private isBusyElsewhere = false;
  private isResting = false;
  /** While above 0, the batch system is suspending the job, and no signal is sent. It counts periods, not time. */
  private suspense = 0;
  private guestTicks = new Map<number, number>();
  /** Of the batch job's threads, when their turn began beside a guest that was left running. */
  private waitsBefore: Map<string, number> | undefined;

  constructor(
    private readonly order: Order,
    private readonly clock: Clock,
    onBroken: () => void,
  ) {
    this.census = new Census(order.parties);
    this.freezer = new Freezer(onBroken);
    this.pace = new Pace(order.performanceLoss);
    this.periods = onBoundaries(clock, PERIOD_MS, () => this.beginPeriod());
    this.checkMemory(this.census.take());
  }

  hearDemand(isBusy: boolean): void {
    this.isBusyElsewhere = isBusy;
  }

  suspend(): void {
    this.suspense = PERIODS_OF_SUSPENSE;
    this.turn?.cancel();
    this.turn = undefined;
  }

  wake(): void {
    this.suspense = 0;
  }

  rest(): void {
    this.isResting = true;
    this.turn?.cancel();
    this.freezer.resumeAll();
  }

  close(): void {
    for (const timer of [this.periods, this.turn, this.memoryCheck]) timer?.cancel();
    this.freezer.close();
    killGuest(this.census);
  }

  /** On the wall clock's boundaries, so that the ranks on all hosts stop together and do not wait for each other. */
  private beginPeriod(): void {
    if (this.periodCount++ % PERIODS_A_REPORT === 0) this.report({ kind: "demand", isBusy: this.pace.isGuestBusy });
    if (this.suspense > 0 && --this.suspense > 0) return;
    const sides = this.census.take();
    if (!this.isResting && this.turn === undefined) this.beginTurn(sides);
    this.checkMemory(sides);
  }

  private beginTurn(sides: Sides): void {
    const { pace, freezer, clock } = this;
    if (!pace.isGuestBusy && !this.isBusyElsewhere) {
      freezer.resumeAll();
      this.waitsBefore = undefined;
      this.lookAtGuest(sides);
      return;
    }
    if (this.waitsBefore) pace.noteWait(longestWait(this.waitsBefore, sides.batch));
    this.waitsBefore = undefined;
    if (pace.performanceLoss > 0) freezer.stop("batch", sides.batch, sides.batch);
    const began = clock.monotonic();
    freezer.resume("guest");
    this.turn = clock.after(pace.turnMs, () => {
      this.turn = undefined;
      this.endTurn();
      pace.noteStop(clock.monotonic() - began);
    });
  }

  private endTurn(): void {
    const { pace, freezer } = this;
    const sides = this.census.take();
    const busy = this.lookAtGuest(sides);
    if (pace.performanceLoss === 100) return;
    if (pace.holdsGuest) freezer.stop("guest", busy, sides.guest);
    else if (busy.length > 0) this.waitsBefore = new Map(sides.batch.flatMap(waitsOf));
    freezer.resume("batch");
  }

  /** Gives its busy processes. */
  private lookAtGuest({ guest }: Sides): ProcessState[] {
    const ticksSince = ({ pid, ticks }: ProcessState) => ticks - (this.guestTicks.get(pid) ?? ticks);
    const busy = guest.filter((process) => ticksSince(process) >= BUSY_TICKS || wantsCpu(process));
    this.guestTicks = new Map(guest.map(({ pid, ticks }) => [pid, ticks]));
    const wasBusy = this.pace.isGuestBusy;
    this.pace.noteGuest(busy.length > 0);
    if (this.pace.isGuestBusy !== wasBusy) this.report({ kind: "demand", isBusy: !wasBusy });
    return busy;
  }

  private checkMemory(sides: Sides): void {
    this.memoryCheck?.cancel();
    if (sides.guest.length === 0) return;
    const room = measureRoom(sides, this.order.parties, this.order.memoryLimit);
    if (room.bytes < 0) {
      this.report({ kind: "short-of-memory", detail: room.detail });
      killGuest(this.census);
      return;
    }
    const pause = Math.max(room.bytes / FILLED_BYTES_A_MS, SHORTEST_MEMORY_PAUSE_MS);
    if (pause < PERIOD_MS && this.pace.isGuestBusy) {
      this.memoryCheck = this.clock.after(pause, () => this.checkMemory(this.census.take()));
    }
  }

  private report(message: FromThrottle): void {
    say(process.stdout, message);
  }
}

/** One rank that waits holds up all the others. Where the kernel does not say, it is taken to have waited throughout. */
function longestWait(before: ReadonlyMap<string, number>, batch: readonly ProcessState[]): number {
  const now = batch.flatMap(waitsOf);
  if (now.length === 0) return batch.length > 0 ? PERIOD_MS : 0;
  return now.reduce((longest, [thread, ms]) => Math.max(longest, ms - (before.get(thread) ?? 0)), 0);
}

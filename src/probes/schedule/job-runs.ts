// Moves each run in flight on: when the broker has news of its job, when its time is up, and now and then.

import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { ProbeBroker } from "../job/probe-broker.ts";
import { type JobProbeRequest, timeoutOf } from "../job/request.ts";
import { abandonRun, advanceRun, type ProbeRun, planRun } from "../job/run.ts";
import type { Subject } from "../latest-results.ts";
import { type Flight, type FlightBook, isOpen } from "./flight-book.ts";

export interface JobRunsOptions {
  readonly book: FlightBook;
  readonly clock: Clock;
  readonly log: Log;
  brokerFor(owner: Owner): ProbeBroker;
  /** A run has its result, or has been given up. */
  ended(): void;
}

interface Pilot {
  flight: Flight;
  timer?: Timer;
  isStepping: boolean;
  hasNews: boolean;
  isUnwanted: boolean;
  /** Steps in a row that left the phase as it was. */
  idleSteps: number;
  error?: string;
}

const SHORTEST_PAUSE_MS = 500;
/** Each look makes the broker ask the site. */
const LONGEST_PAUSE_MS = 60_000;

export class JobRuns {
  private readonly pilots = new Map<string, Pilot>();
  private isClosed = false;

  constructor(private readonly options: JobRunsOptions) {}

  /** Takes up those that the last head left. */
  resume(): void {
    for (const flight of this.options.book.flights()) this.fly(flight);
  }

  /** Rejects, with nothing submitted, if the request is wrong or the store fails. */
  async start(begun: Omit<Flight, "run">, request: JobProbeRequest): Promise<void> {
    const { book, clock } = this.options;
    const flight = { ...begun, run: planRun(request, clock.now(), book.of(begun.subject)) };
    await book.write(flight);
    this.fly(flight);
  }

  /** Those without a result yet. */
  open(): Flight[] {
    return this.options.book.flights().filter(isOpen);
  }

  /** Undefined unless a run is open. */
  progressOf(subject: Subject): string | undefined {
    const run = this.options.book.of(subject).flights.find(isOpen)?.run;
    return run && (this.pilots.get(run.key)?.error ?? run.progress);
  }

  /** Its job is cancelled, and it gives no result. */
  abandon({ run }: Flight): void {
    const pilot = this.pilots.get(run.key);
    if (!pilot || pilot.isUnwanted) return;
    pilot.isUnwanted = true;
    void this.step(pilot);
  }

  hearOf(jobId: string): void {
    for (const pilot of this.pilots.values()) if (pilot.flight.run.jobId === jobId) void this.step(pilot);
  }

  /** The jobs go on. */
  close(): Promise<void> {
    this.isClosed = true;
    for (const { timer } of this.pilots.values()) timer?.cancel();
    return this.options.book.close();
  }

  private fly(flight: Flight): void {
    const pilot = { flight, isStepping: false, hasNews: false, isUnwanted: false, idleSteps: 0 };
    this.pilots.set(flight.run.key, pilot);
    void this.step(pilot);
  }

  private async step(pilot: Pilot): Promise<void> {
    pilot.hasNews = pilot.isStepping;
    if (pilot.isStepping || this.isClosed) return;
    pilot.timer?.cancel();
    pilot.isStepping = true;
    const { phase } = pilot.flight.run;
    await this.advance(pilot);
    pilot.isStepping = false;
    pilot.idleSteps = pilot.flight.run.phase === phase ? pilot.idleSteps + 1 : 0;
    if (pilot.flight.run.phase === "over") this.pilots.delete(pilot.flight.run.key);
    else if (!this.isClosed) pilot.timer = this.options.clock.after(this.pauseOf(pilot), () => void this.step(pilot));
  }

  private async advance(pilot: Pilot): Promise<void> {
    const { book, clock, log, brokerFor, ended } = this.options;
    const save = async (run: ProbeRun): Promise<void> => {
      const [before, flight] = [pilot.flight, { ...pilot.flight, run }];
      await book.write(flight);
      pilot.flight = flight;
      if (isOpen(before) && !isOpen(flight)) ended();
    };
    const { subject, owner, run } = pilot.flight;
    try {
      const move = pilot.isUnwanted && isOpen(pilot.flight) ? abandonRun : advanceRun;
      await move(run, { broker: brokerFor(owner), clock, save });
      pilot.error = undefined;
    } catch (cause) {
      const error = `held up: ${messageOf(cause)}`;
      if (error !== pilot.error && !this.isClosed)
        log.warn(`the probe ${subject.probe} of ${subject.site} is ${error}`);
      pilot.error = error;
    }
  }

  private pauseOf({ flight: { run }, hasNews, idleSteps, error }: Pilot): number {
    if (hasNews) return SHORTEST_PAUSE_MS;
    if (run.phase !== "following" || error !== undefined) {
      return Math.min(SHORTEST_PAUSE_MS * 2 ** idleSteps, LONGEST_PAUSE_MS);
    }
    const leftMs = run.startedAt + timeoutOf(run.request) - this.options.clock.now();
    return Math.max(SHORTEST_PAUSE_MS, Math.min(leftMs, LONGEST_PAUSE_MS));
  }
}

// The probes' schedule on a real store, with a clock that moves when told to. The sites and the broker are played.

import { sql } from "kysely";
import { onTestFinished } from "vitest";
import { EventLog, eventMigrations } from "../../src/archive/event-log.ts";
import { RecentReadings } from "../../src/archive/recent-readings.ts";
import type { Round } from "../../src/archive/round.ts";
import { sleep } from "../../src/base/clock.ts";
import { Closers } from "../../src/base/closers.ts";
import { silentLog } from "../../src/base/log.ts";
import { findingMigrations, OutsideChecks } from "../../src/checks/outside-checks.ts";
import type { ProbeName, ProbeResult, ProbeStatus } from "../../src/contracts/probes.ts";
import { JOB_PROBES } from "../../src/probes/job/request.ts";
import { Recorder } from "../../src/probes/recorder.ts";
import { Registry } from "../../src/probes/registry/registry.ts";
import { registryMigrations } from "../../src/probes/registry/tables.ts";
import { ProbeResults } from "../../src/probes/results.ts";
import { ProbeDesk } from "../../src/probes/schedule/desk.ts";
import { FlightBook } from "../../src/probes/schedule/flight-book.ts";
import { JobRuns } from "../../src/probes/schedule/job-runs.ts";
import { Schedule } from "../../src/probes/schedule/schedule.ts";
import { type ProbeSettings, probeSchema } from "../../src/probes/settings.ts";
import { probeMigrations } from "../../src/probes/tables.ts";
import type { Store } from "../../src/store/store.ts";
import { ManualClock } from "./manual-clock.ts";
import { projectStores } from "./stores.ts";

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const SETTLE_MS = 30 * SECOND;
const OWNER = { key: "probes:ops", name: "ops", account: "ops", runsBroker: false };

interface PlayedJob {
  readonly id: string;
  readonly site: string;
  readonly probe: "simple" | "complex";
  readonly flavours: readonly string[];
  state: "scheduled" | "done" | "cancelled";
  log: string;
  isForgotten: boolean;
}

function transcriptOf({ probe, flavours }: PlayedJob, isBroken: boolean): string {
  const { hosts, ranksAHost } = JOB_PROBES[probe];
  const world = Array.from({ length: hosts * ranksAHost }, (_, rank) => `n${rank % hosts}`);
  const built = ["scheduler slurm", "compiler mpicc", "compiled"];
  const measured = ["wrong-words 0", "latency-us 20", "bytes-a-second 1000000", "ran"];
  const ran = [`world ${world.join(" ")}`, ...measured, ...world.map((_, rank) => `collected ${rank}`), "status 0"];
  return flavours
    .flatMap((flavour) => [`flavour ${flavour}`, ...built, ...(isBroken ? ["status 1"] : ["library Open MPI", ...ran])])
    .map((note) => `drover-probe ${note}\n`)
    .join("");
}

export class ScheduleStand {
  readonly clock = new ManualClock();
  readonly jobs: PlayedJob[] = [];
  readonly published: ProbeResult[] = [];
  readonly rounds: Round[] = [];
  /** How the sites behave from now on. A job that takes for ever stays queued. */
  readonly world = { env: "OK" as ProbeStatus, envMs: SECOND, jobMs: MINUTE, isBroken: false, canClean: true };
  readonly reads = { now: 0, most: 0 };
  /** Called before and after each call of the broker. */
  aroundCall: () => void | Promise<void> = () => {};
  settings: ProbeSettings;
  desk: ProbeDesk;
  recorder: Recorder;
  readings: RecentReadings;
  private readonly byKey = new Map<string, PlayedJob>();
  private readonly closers = new Closers();
  private typed: { services?: unknown[] } = {};
  private registry: Registry;
  private runs: JobRuns;
  private events: EventLog;

  private constructor(readonly store: Store) {}

  /** The broker knows each site whose name does not begin with `far`. */
  static async up(settings: object): Promise<ScheduleStand> {
    const migrations = { ...eventMigrations, ...findingMigrations, ...probeMigrations, ...registryMigrations };
    const stand = new ScheduleStand(await projectStores.open(migrations));
    // No test here cuts the power.
    if (projectStores.kind === "SQLite") await sql`pragma synchronous = off`.execute(stand.store);
    stand.typed = settings;
    await stand.start();
    onTestFinished(() => stand.stop());
    return stand;
  }

  async start(): Promise<void> {
    const { store, clock, closers } = this;
    const base = { store, clock, log: silentLog, settings: () => this.settings };
    const events = new EventLog(store, clock, silentLog);
    const outside = await OutsideChecks.load({ ...base, events, changed: () => {} });
    const [readings, registry] = [new RecentReadings(), await Registry.load(base)];
    readings.onRound((round) => this.rounds.push(round));
    const publish = (result: ProbeResult) => void this.published.push(result);
    const recorder = await Recorder.load({ ...base, readings, outside, publish });
    const book = await FlightBook.load(store, recorder);
    const jobs = new JobRuns({ ...base, book, brokerFor: () => this.broker(), ended: () => schedule.wake() });
    const readEnv = (_: unknown, signal: AbortSignal) => this.readEnv(signal);
    const schedule = new Schedule({ ...base, recorder, jobs, registry, ownerFor: () => OWNER, readEnv });
    const [results, services] = [new ProbeResults(store), () => registry.services()];
    const desk = new ProbeDesk({ schedule, recorder, results, events, clock, services, isSimulated: false });
    Object.assign(this, { desk, recorder, readings, registry, runs: jobs, events });
    registry.onChange(() => schedule.reconsider());
    await this.configure(this.typed);
    schedule.start(SETTLE_MS);
    closers.add(() => events.settled());
    for (const part of [registry, recorder, schedule]) closers.add(() => part.close());
  }

  stop(): Promise<void> {
    return this.closers.close();
  }

  /** The keys under `probes:`. */
  async configure(typed: object): Promise<void> {
    this.typed = typed;
    this.settings = probeSchema().parse(typed);
    const names = (this.settings.services ?? []).map(({ site }) => site).filter((name) => !name.startsWith("far"));
    const sites = names.map((name) => ({ name, batch: "slurm" as const }));
    await this.registry.follow({ settings: this.settings, ownSite: "here", sites });
  }

  statuses(probe: ProbeName): string[] {
    return this.published.filter((result) => result.probe === probe).map(({ status }) => status);
  }

  /** Whole minutes from the head's first start to the start of each run that has a result. */
  starts(probe: ProbeName): number[] {
    const origin = new ManualClock().now();
    const results = this.published.filter((result) => result.probe === probe);
    return results.map(({ startedAt }) => Math.floor((Date.parse(startedAt) - origin) / MINUTE));
  }

  async eventTypes(): Promise<string[]> {
    await this.events.settled();
    return (await this.events.find({})).map(({ type, check }) => `${type} ${check ?? ""}`.trim());
  }

  private async readEnv(signal: AbortSignal): Promise<ProbeResult> {
    const { clock, reads, world } = this;
    const startedAt = new Date(clock.now()).toISOString();
    reads.most = Math.max(reads.most, ++reads.now);
    await Promise.race([sleep(clock, world.envMs), new Promise((end) => signal.addEventListener("abort", end))]);
    reads.now -= 1;
    const found = {
      status: world.env,
      summary: "read",
      findings: [],
      flavours: [{ flavour: "openmpi", status: "OK" }],
    };
    return { probe: "env", site: "", host: "", ...found, startedAt, endedAt: new Date(clock.now()).toISOString() };
  }

  private submit({ submission: { key, jobs } }): string {
    const known = this.byKey.get(key);
    if (known && !known.isForgotten) return known.id;
    const { name, payload, ad } = jobs[0].spec;
    const job: PlayedJob = {
      id: `job${this.jobs.length}`,
      site: /\bSite = "(\w+)"/.exec(ad)?.[1] ?? "",
      probe: name.includes("simple") ? "simple" : "complex",
      flavours: payload.arguments.slice(5),
      state: "scheduled",
      log: "",
      isForgotten: false,
    };
    this.jobs.push(job);
    this.byKey.set(key, job);
    this.clock.after(this.world.jobMs, () => {
      if (job.state !== "scheduled") return;
      Object.assign(job, { state: "done", log: transcriptOf(job, this.world.isBroken) });
      this.runs.hearOf(job.id);
    });
    return job.id;
  }

  private broker() {
    const find = (id: string) => this.jobs.find((job) => job.id === id && !job.isForgotten);
    const places = () => this.registry.services().map(({ site }) => ({ id: `${site}-ce:1/main`, site, queue: "main" }));
    const calls = {
      match: () => ({ matches: places(), rejected: [], warnings: [] }),
      submit: (submission) => this.submit(submission),
      show(id: string) {
        const attempts = [{ queue: "main", stages: find(id)?.log ? [{}] : [] }];
        return find(id) && { id, state: find(id)?.state, reason: null, endedAt: null, attempts };
      },
      readLog: (id: string, stream: string) => (stream === "stdout" ? find(id)?.log : ""),
      cancel(id: string) {
        const job = find(id);
        if (job?.state === "scheduled") job.state = "cancelled";
      },
      forget: (id: string) => Object.assign(find(id) ?? {}, { isForgotten: this.world.canClean }).isForgotten,
    };
    const wrap =
      (call) =>
      async (...given: unknown[]) => {
        await this.aroundCall();
        const answer = call(...given);
        await this.aroundCall();
        return answer;
      };
    return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, wrap(call)]));
  }
}

// Runs a node's verification jobs one after another, judges them and keeps the result.

import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { AskNode } from "../../contracts/requests.ts";
import type { TestResult } from "../../contracts/verification.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { Outcome } from "../outcome.ts";
import type { VerificationJobs } from "../repairs.ts";
import { formatDisturbance, formatFigure, judge, type Observation } from "./judge.ts";
import { type Launch, launch } from "./launch.ts";
import { observeSelftest, observeSiteJob } from "./observe.ts";
import { type Ending, Records } from "./records.ts";
import { OCCASIONS, type SiteJob, type VerifySettings } from "./settings.ts";

export interface VerifierOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly batch: BatchSystem;
  readonly ask: AskNode;
  settings(): VerifySettings;
}

/** A run that is stored as running. */
export interface Attempt extends Pick<Launch, "node" | "reservation" | "signal"> {
  readonly id: number;
  readonly actor?: string;
}

type After = Parameters<VerificationJobs["wanted"]>[1];

type Place = Omit<Launch, "argv" | "timeoutMs">;

interface Judged {
  readonly observation: Observation;
  readonly result: TestResult;
}

const SELFTEST_MARGIN_MS = 300_000;
/** A node that has just booted is often still busy with itself. */
const SELFTEST_TRIES = 3;

export class Verifier implements VerificationJobs {
  /** By node: what stops the run that is under way. */
  private readonly underWay = new Map<string, AbortController>();

  constructor(private readonly options: VerifierOptions) {}

  wanted(node: string, after: After): boolean {
    const occasion = this.options.settings().after;
    return this.hasJobs(node) && OCCASIONS.indexOf(occasion) >= OCCASIONS.indexOf(after === "drain" ? "always" : after);
  }

  hasJobs(node: string): boolean {
    return this.hasSelftest(node) || this.siteJobs(node).length > 0;
  }

  /** The sum of the timeouts of the node's jobs. */
  longestMs(node: string): number {
    const builtIn = SELFTEST_TRIES * selftestTimeout(this.options.settings().selftest);
    return this.siteJobs(node).reduce((sum, { timeout }) => sum + timeout, builtIn);
  }

  async run(node: string, reservation: string | undefined, signal: AbortSignal): Promise<Outcome> {
    const { store, clock } = this.options;
    try {
      const id = await new Records(store).begin(node, undefined, clock.now());
      const { state, message } = await this.perform({ id, node, reservation, signal });
      if (state === "passed") return { ok: true, note: message };
      return { ok: false, cause: message, noVerdict: state === "aborted" };
    } catch (error) {
      return { ok: false, cause: `its verification could not be stored: ${messageOf(error)}`, noVerdict: true };
    }
  }

  /** Stops the node's earlier run, since each would slow the other. Rejects only if the store fails. */
  async perform(attempt: Attempt): Promise<Ending> {
    const { events, clock, settings } = this.options;
    const { id, node, reservation } = attempt;
    const stop = new AbortController();
    this.underWay.get(node)?.abort();
    this.underWay.set(node, stop);
    const signal = AbortSignal.any([attempt.signal, stop.signal]);
    const judged = await this.runJobs({ node, reservation, signal, options: settings().options }).finally(() => {
      if (this.underWay.get(node) === stop) this.underWay.delete(node);
    });

    const ending: Ending = signal.aborted
      ? { state: "aborted", message: "it was stopped", tests: [] }
      : endingOf(judged);
    const observations = judged.map(({ observation }) => observation);
    await events.commit(eventsOf(attempt, ending), async (transaction) => {
      const records = new Records(transaction);
      await records.end(id, ending, clock.now());
      if (ending.state === "passed") await records.remember(node, observations);
    });
    return ending;
  }

  private hasSelftest(node: string): boolean {
    const { enabled, nodes } = this.options.settings().selftest;
    return enabled && (nodes?.has(node) ?? true);
  }

  private siteJobs(node: string): SiteJob[] {
    return this.options.settings().jobs.filter(({ nodes }) => nodes?.has(node) ?? true);
  }

  private async runJobs(place: Place): Promise<Judged[]> {
    const { batch, ask } = this.options;
    const { node } = place;
    const judged = this.hasSelftest(node) ? await this.selftest(place) : [];
    const machine = judged[0]?.observation.machine ?? "";
    for (const job of this.siteJobs(node)) {
      if (judged.some(({ observation }) => observation.notStarted)) break;
      const wanted = { ...place, argv: job.run, options: [...place.options, ...job.options], timeoutMs: job.timeout };
      judged.push(await this.judge(node, observeSiteJob(job, await launch(wanted, batch, ask), machine)));
    }
    return judged;
  }

  /** A test that was only slow is made again. A wrong result stands. */
  private async selftest(place: Place): Promise<Judged[]> {
    const { batch, ask } = this.options;
    const settings = this.options.settings().selftest;
    const { command } = settings;
    const judged = new Map<string, Judged>();
    let { tests } = settings;
    for (let tries = 0; tries < SELFTEST_TRIES && tests.length > 0; tries++) {
      const argv = [...(command ? [...command, "selftest"] : []), ...selftestWords({ ...settings, tests })];
      const job = { ...place, argv, selftest: !command, timeoutMs: selftestTimeout(settings) };
      const observations = observeSelftest(await launch(job, batch, ask), settings);
      for (const observation of observations) judged.set(observation.test, await this.judge(place.node, observation));
      if (observations.some(({ problem }) => problem !== undefined)) break;
      tests = tests.filter((test) => judged.get(test)?.result.status === "failed");
    }
    return [...judged.values()];
  }

  private async judge(node: string, observation: Observation): Promise<Judged> {
    const records = new Records(this.options.store);
    const [own, peers] = [await records.pastOf(node, observation), await records.peersOf(node, observation)];
    return { observation, result: judge(observation, own, peers) };
  }
}

function selftestTimeout({ timeout, duration }: VerifySettings["selftest"]): number {
  return timeout ?? 10 * duration + SELFTEST_MARGIN_MS;
}

function selftestWords({ tests, duration, memory_size, disk_size, disk_dir }: VerifySettings["selftest"]): string[] {
  const words = ["--json", `--tests=${tests}`, `--duration=${duration}ms`, `--disk-size=${disk_size}`];
  if (memory_size !== undefined) words.push(`--memory-size=${memory_size}`);
  if (disk_dir !== undefined) words.push(`--disk-dir=${disk_dir}`);
  return words;
}

function endingOf(judged: readonly Judged[]): Ending {
  const tests = judged.filter(({ observation }) => !observation.notStarted).map(({ result }) => result);
  const faults = tests.filter(({ status }) => status === "failed").map(({ name, message }) => `${name}: ${message}`);
  if (faults.length > 0) return { state: "failed", message: oneLine(faults.join("; "), 1500), tests };
  const missed = judged.find(({ observation }) => observation.notStarted)?.observation;
  if (missed)
    return { state: "aborted", message: oneLine(`${missed.test} did not start: ${missed.problem}`, 1500), tests };
  const summaries = judged.map(({ observation: { disturbed }, result: { name, status, figures } }) => {
    const summary = `${name} ${figures[0] ? formatFigure(figures[0].value, figures[0].unit) : status}`;
    return disturbed === undefined ? summary : `${summary} (${formatDisturbance(disturbed)})`;
  });
  return { state: "passed", message: oneLine(summaries.join(", "), 1500), tests };
}

function eventsOf({ node, actor }: Attempt, { state, message }: Ending): NewEvent[] {
  if (state === "aborted") return [];
  // A repair tells people itself, when it gives up.
  const severity = state === "failed" && actor !== undefined ? "warning" : "info";
  return [{ type: `node.test-${state}`, node, actor, severity, message: `verification ${state}: ${message}` }];
}

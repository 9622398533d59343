// Runs a node's verification jobs one after another, judges them and keeps the result.

import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { AskNode } from "../../contracts/requests.ts";
import type { TestResult } from "../../contracts/verification.ts";
import { LOCATE_DROVER } from "../../contracts/verification-requests.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { Outcome } from "../plan.ts";
import type { VerificationJobs } from "../repairs.ts";
import { formatFigure, judge, type Observation } from "./judge.ts";
import { ANSWER_TIMEOUT_MS, type Launch, launch } from "./launch.ts";
import { failure, observeSelftest, observeSiteJob } from "./observe.ts";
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

const SELFTEST_MARGIN_MS = 300_000;

export class Verifier implements VerificationJobs {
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
    const builtIn = selftestTimeout(this.options.settings().selftest);
    return this.siteJobs(node).reduce((sum, { timeout }) => sum + timeout, builtIn);
  }

  async run(node: string, reservation: string | undefined, signal: AbortSignal): Promise<Outcome> {
    const { store, clock } = this.options;
    try {
      const id = await new Records(store).begin(node, undefined, clock.now());
      const { state, message } = await this.perform({ id, node, reservation, signal });
      return state === "passed" ? { ok: true } : { ok: false, cause: message };
    } catch (error) {
      return { ok: false, cause: `its verification could not be stored: ${messageOf(error)}` };
    }
  }

  /** Rejects only if the store fails. */
  async perform(attempt: Attempt): Promise<Ending> {
    const { store, events, clock } = this.options;
    const { id, node, signal } = attempt;
    const observations = await this.observe(attempt);
    const records = new Records(store);
    const tests: TestResult[] = [];
    for (const observation of observations) {
      tests.push(judge(observation, await records.pastOf(node, observation), await records.peersOf(node, observation)));
    }
    const ending: Ending = signal.aborted
      ? { state: "aborted", message: "it was stopped", tests: [] }
      : endingOf(tests);
    await events.commit(eventsOf(attempt, ending), async (transaction) => {
      const changes = new Records(transaction);
      await changes.end(id, ending, clock.now());
      if (ending.state === "passed") await changes.remember(node, observations);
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

  private async observe({ node, reservation, signal }: Attempt): Promise<Observation[]> {
    const { batch, ask } = this.options;
    const place = { node, reservation, signal, options: this.options.settings().options };
    const observations = this.hasSelftest(node) ? await this.selftest(place) : [];
    const machine = observations[0]?.machine ?? "";
    for (const job of this.siteJobs(node)) {
      const wanted = { ...place, argv: job.run, options: [...place.options, ...job.options], timeoutMs: job.timeout };
      observations.push(observeSiteJob(job, await launch(wanted, batch, ask), machine));
    }
    return observations;
  }

  private async selftest(place: Omit<Launch, "argv" | "timeoutMs">): Promise<Observation[]> {
    const { batch, ask } = this.options;
    const settings = this.options.settings().selftest;
    try {
      const drover = settings.command ?? (await ask(place.node, LOCATE_DROVER, null, ANSWER_TIMEOUT_MS));
      const job = { ...place, argv: [...drover, ...selftestWords(settings)], timeoutMs: selftestTimeout(settings) };
      return observeSelftest(await launch(job, batch, ask), settings);
    } catch (error) {
      return [failure("selftest", `the node did not say where Drover is installed: ${messageOf(error)}`)];
    }
  }
}

function selftestTimeout({ timeout, duration }: VerifySettings["selftest"]): number {
  return timeout ?? 4 * duration + SELFTEST_MARGIN_MS;
}

function selftestWords({ tests, duration, memory_size, disk_size, disk_dir }: VerifySettings["selftest"]): string[] {
  const words = ["selftest", "--json", `--tests=${tests}`, `--duration=${duration}ms`, `--disk-size=${disk_size}`];
  if (memory_size !== undefined) words.push(`--memory-size=${memory_size}`);
  if (disk_dir !== undefined) words.push(`--disk-dir=${disk_dir}`);
  return words;
}

function endingOf(tests: TestResult[]): Ending {
  const faults = tests.filter(({ status }) => status === "failed").map(({ name, message }) => `${name}: ${message}`);
  if (faults.length > 0) return { state: "failed", message: oneLine(faults.join("; "), 1500), tests };
  const summaries = tests.map(({ name, status, figures: [first] }) => {
    return `${name} ${first ? formatFigure(first.value, first.unit) : status}`;
  });
  return { state: "passed", message: oneLine(summaries.join(", "), 1500), tests };
}

function eventsOf({ node, actor }: Attempt, { state, message }: Ending): NewEvent[] {
  if (state === "aborted") return [];
  // A repair tells people itself, when it gives up.
  const severity = state === "failed" && actor !== undefined ? "warning" : "info";
  return [{ type: `node.test-${state}`, node, actor, severity, message: `verification ${state}: ${message}` }];
}

// Runs the ladders that need no drain, under the engine's rules: read afresh, decide, commit, and only then act.

import { messageOf } from "../base/errors.ts";
import type { BatchNode } from "../contracts/batch.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { CheckState } from "../contracts/health.ts";
import type { RepairStep, StepRequest } from "../contracts/steps.ts";
import type { Store } from "../store/store.ts";
import { askForStep, stepRequest } from "./actions.ts";
import type { EngineOptions, RepairEngine } from "./engine.ts";
import { decideInPlace, type InPlaceDecision, type InPlacePlan, isPresent } from "./in-place-plan.ts";
import { climbAfterRestart, isLocal, type Rung } from "./ladder.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";
import { isOut, whyNotDrain } from "./ownership.ts";
import { isClaimed } from "./plan.ts";
import type { BatchNodes } from "./survey.ts";

export type InPlaceOptions = EngineOptions & {
  readonly store: Store;
  readonly head: { checks(): readonly CheckState[]; perform(request: StepRequest): Promise<unknown> };
};

/** `subject` is a node, or HEAD. */
type Tables = { repair_in_place: { subject: string; check_id: string; plan: string } };

interface Change extends InPlaceDecision {
  readonly subject: string;
  readonly check: string;
}

export class InPlaceRepairs {
  private readonly plans = new Map<string, Map<string, InPlacePlan>>();
  /** A machine performs one step at a time. */
  private readonly steps = new Map<string, { readonly check: string; outcome?: Outcome }>();
  private busy = false;
  private closed = false;

  private constructor(
    private readonly engine: RepairEngine,
    private readonly options: InPlaceOptions,
  ) {}

  static async load(engine: RepairEngine, options: InPlaceOptions): Promise<InPlaceRepairs> {
    const repairs = new InPlaceRepairs(engine, options);
    const rows = await options.store.withTables<Tables>().selectFrom("repair_in_place").selectAll().execute();
    for (const { subject, check_id, plan: stored } of rows) {
      const plan: InPlacePlan = JSON.parse(stored);
      const now = options.clock.monotonic();
      const climb = climbAfterRestart(plan.climb, now, options.policy().patienceMs);
      repairs.keep(subject, check_id, { ...plan, climb: { ...climb, due: { check: check_id, since: now } } });
    }
    return repairs;
  }

  /** By subject and check. */
  allPlans(): ReadonlyMap<string, ReadonlyMap<string, InPlacePlan>> {
    return this.plans;
  }

  ladderOf(subject: string, check: string): readonly RepairStep[] {
    const policy = this.options.policy();
    return subject === HEAD ? policy.headLadder(check) : policy.ladder(subject, check);
  }

  /** To be called about once a second. */
  look(): void {
    const { lastNodes, log } = this.options;
    if (this.busy || this.decideAll(lastNodes()).length === 0) return;
    this.busy = true;
    this.engine
      .exclusively(() => this.pass())
      .catch((error: unknown) => log.error(`repairs in place are held up: ${messageOf(error)}`))
      .finally(() => {
        this.busy = false;
      });
  }

  /** Gives the ladders that have been given up a fresh start, and says for which checks. */
  release(subject: string): Promise<string[]> {
    return this.engine.exclusively(async () => {
      const checks = [...(this.plans.get(subject) ?? [])].filter(([, { givenUp }]) => givenUp).map(([check]) => check);
      await this.commit(checks.map((check) => ({ subject, check, plan: undefined, deed: { kind: "release" } })));
      return checks;
    });
  }

  close(): void {
    this.closed = true;
  }

  private async pass(): Promise<void> {
    const { lastNodes, readNodes, influences } = this.options;
    // The head's own steps must not wait for the batch system: they may be what brings it back.
    const begins = this.decideAll(lastNodes()).some(({ rung, subject }) => rung && subject !== HEAD);
    const nodes = begins ? await readNodes() : lastNodes();
    if (this.closed) return;
    influences.review();
    const changes = this.decideAll(nodes).filter(({ rung, subject }) => begins || !rung || subject === HEAD);
    await this.commit(changes);
    for (const { subject, rung } of changes) {
      if (rung && !this.closed) this.perform(subject, rung);
    }
  }

  private decideAll(nodes: BatchNodes | undefined): Change[] {
    const { watched, head } = this.options;
    const changes = this.decideFor(HEAD, head.checks(), undefined);
    for (const name of nodes ? watched.names() : []) {
      const checks = watched.currentChecks(name);
      const concerned = checks && (this.plans.has(name) || checks.some(isPresent));
      if (concerned) changes.push(...this.decideFor(name, checks, nodes?.get(name)));
    }
    return changes;
  }

  private decideFor(subject: string, checks: readonly CheckState[], node: BatchNode | undefined): Change[] {
    const { clock, policy, ledger } = this.options;
    const plans = this.plans.get(subject) ?? new Map<string, InPlacePlan>();
    const needsNoDrain = (check: CheckState): boolean => {
      const [first] = isPresent(check) ? this.ladderOf(subject, check.id) : [];
      return first !== undefined && isLocal(first.step) && (!node || check.status === "warning");
    };
    let stepping = [...plans.values()].some(({ climb }) => climb.running);
    const changes: Change[] = [];
    for (const id of new Set([...plans.keys(), ...checks.filter(needsNoDrain).map((check) => check.id)])) {
      const step = this.steps.get(subject);
      const decision = decideInPlace(plans.get(id), {
        now: clock.monotonic(),
        policy: policy(),
        partitions: node?.partitions ?? [],
        check: checks.find((check) => check.id === id) ?? { id, status: "ok", latest: "ok" },
        steps: this.ladderOf(subject, id),
        runsJobs: (node?.busy ?? false) && !node?.onlyCompleting,
        obstacle: this.obstacleOf(subject, checks, node) ?? (stepping ? "another step is under way" : undefined),
        outcome: step?.check === id ? step.outcome : undefined,
        timesBegun: (withinMs) =>
          ledger.count(subject, withinMs, (deed) => deed.kind === "in-place" && deed.check === id),
      });
      if (decision.rung) stepping = true;
      if (decision.plan !== plans.get(id)) changes.push({ ...decision, subject, check: id });
    }
    return changes;
  }

  private obstacleOf(subject: string, checks: readonly CheckState[], node: BatchNode | undefined): string | undefined {
    const { pause, influences } = this.options;
    if (subject === HEAD) return pause.why;
    const general = pause.why ?? influences.whySuspended(subject) ?? influences.whyDelayed(subject);
    if (general !== undefined || !node) return general;
    if (isOut(node) || isClaimed(this.engine.planOf(subject))) return "the node is out of service";
    return checks.some(({ status }) => status === "critical") ? "a critical fault comes first" : whyNotDrain(node);
  }

  private async commit(changes: readonly Change[]): Promise<void> {
    if (changes.length === 0) return;
    const { ledger } = this.options;
    const events = changes.flatMap(({ subject, events = [] }) =>
      events.map((event) => ({ ...event, node: subject === HEAD ? undefined : subject })),
    );
    await this.options.events.commit(events, async (transaction) => {
      const tables = transaction.withTables<Tables>();
      for (const { subject, check, plan, deed } of changes) {
        await tables
          .deleteFrom("repair_in_place")
          .where("subject", "=", subject)
          .where("check_id", "=", check)
          .execute();
        const row = { subject, check_id: check, plan: JSON.stringify(plan) };
        if (plan) await tables.insertInto("repair_in_place").values(row).execute();
        if (deed) await ledger.save(transaction, subject, deed);
      }
    });
    for (const { subject, check, plan, deed } of changes) {
      this.keep(subject, check, plan);
      if (deed) ledger.add(subject, deed);
    }
  }

  private keep(subject: string, check: string, plan: InPlacePlan | undefined): void {
    const plans = this.plans.get(subject) ?? new Map<string, InPlacePlan>();
    if (plan) plans.set(check, plan);
    else plans.delete(check);
    if (plans.size > 0) this.plans.set(subject, plans);
    else this.plans.delete(subject);
  }

  private perform(subject: string, rung: Rung): void {
    const { head, ask } = this.options;
    const request = stepRequest(rung);
    if (!request) return;
    const step: { readonly check: string; outcome?: Outcome } = { check: rung.check };
    this.steps.set(subject, step);
    void outcomeOf(() => (subject === HEAD ? head.perform(request) : askForStep(ask, subject, request))).then(
      (outcome) => {
        step.outcome = outcome;
      },
    );
  }
}

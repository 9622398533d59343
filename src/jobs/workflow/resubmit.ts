// Runs again what has not succeeded, under the same ids. What has succeeded is kept, and its files are passed on.

import { InputError } from "../../base/errors.ts";
import { didYouMean, oneLine, plural } from "../../base/text.ts";
import { isOver, type Owner, type Submitted } from "../../contracts/broker.ts";
import type { Resubmission } from "../../contracts/workflow.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import { checkInputs, requireRoom, termsOf } from "../lifecycle/intake.ts";
import { hasSucceeded, type Job, type JobOrder, openAttempt } from "../lifecycle/job.ts";
import type { Amendment } from "../lifecycle/job-book.ts";
import { insertInputs, replaceOrders, replacePlan, selectPlan } from "../lifecycle/job-rows.ts";
import { type Plan, planOf, rolesIn } from "./plan.ts";

/** An attempt's number has four digits. */
const MOST_ATTEMPTS = 9000;

interface Request extends Resubmission {
  readonly owner: Owner;
  /** A job of the submission, or the submission itself. */
  readonly id: string;
  readonly submission: string;
  readonly onNewPlan: (plan: Plan) => void;
}

export async function resubmit(context: BrokerContext, request: Request): Promise<Submitted> {
  const { id, key, submission } = request;
  let chosen: readonly Job[] = [];
  await context.book.amend(submission, async (jobs) => {
    chosen = jobs.filter(({ resubmitted }) => resubmitted?.key === key);
    if (chosen.length > 0) return undefined;
    const mended = request.jobs && mendedOrders(jobs, request.jobs, request.graph?.type === "parametric");
    const nodes = jobs.map((job) => ({ id: job.id, name: mended?.get(job.id)?.spec.name ?? job.name }));
    const newPlan = request.graph && planOf(request.graph, nodes);
    const plan = newPlan ?? (await selectPlan(context.store, submission));
    const named = (request.from ?? []).flatMap((name) => idsNamed(jobs, name));
    const forced = withDescendants(named, plan);
    chosen = choose(jobs, plan, forced, request);
    requireParentsFiles(jobs, chosen, plan);
    requireRoom(context, request.owner, chosen.length);
    const orders = new Map<string, JobOrder>();
    for (const job of chosen) orders.set(job.id, mended?.get(job.id) ?? (await context.book.order(job.id)));
    return amendmentOf(context, request, orders, { plan, newPlan, forced });
  });
  // The first try may have been committed though its answer was an error.
  await context.book.load();
  return { id, jobs: chosen.map((job) => job.id) };
}

function amendmentOf(
  context: BrokerContext,
  { owner, key, submission, jobs: mended, onNewPlan }: Request,
  orders: ReadonlyMap<string, JobOrder>,
  { plan, newPlan, forced }: { plan: Plan | null; newPlan: Plan | undefined; forced: ReadonlySet<string> },
): Amendment {
  const gone = mended ? undefined : "is no longer kept; give the job's file again";
  const sums = checkInputs(context, owner, [...orders.values()], gone);
  const roleOf = rolesIn(plan);
  return {
    entries: [...orders].map(([id, { spec }]) => ({
      id,
      news: { kind: "resubmitted", key, owner, terms: { ...termsOf(spec), ...roleOf(id) }, startsOver: forced.has(id) },
    })),
    async write(transaction) {
      await insertInputs(transaction, submission, sums);
      if (mended) await replaceOrders(transaction, orders);
      if (newPlan) await replacePlan(transaction, submission, newPlan);
    },
    committed: () => newPlan && onNewPlan(newPlan),
  };
}

/** By the jobs' ids. A sweep's jobs are named after its file, so they are told by their places. */
function mendedOrders(jobs: readonly Job[], orders: readonly JobOrder[], isSweep: boolean): Map<string, JobOrder> {
  if (orders.length !== jobs.length) {
    const counts = `${plural(orders.length, "job")}, and the one that was submitted has ${jobs.length}`;
    throw new InputError(`this description has ${counts}; to add or remove jobs, submit it anew`);
  }
  const byName = new Map(orders.map((order) => [order.spec.name, order]));
  const goesByPlace = isSweep || jobs.length === 1 || byName.size < orders.length;
  return new Map(
    jobs.map(({ id, name }, index) => {
      const order = goesByPlace ? orders[index] : byName.get(name);
      if (order === undefined) throw new InputError(`this description lacks the node "${oneLine(name)}"`);
      return [id, order];
    }),
  );
}

function choose(
  jobs: readonly Job[],
  plan: Plan | null,
  forced: ReadonlySet<string>,
  { id, submission }: Request,
): Job[] {
  const isWhole = id === submission;
  const below = withDescendants([id], plan);
  const hasFailed = (job: Job): boolean => isOver(job.state) && !hasSucceeded(job);
  const isAskedFor = (job: Job): boolean => isWhole || job.id === id || (below.has(job.id) && job.skipped === true);
  const chosen = jobs.filter((job) => forced.has(job.id) || (hasFailed(job) && isAskedFor(job)));
  if (chosen.length === 0) throw new InputError(`nothing of ${id} has failed, so there is nothing to resubmit`);
  for (const job of chosen) {
    const refuse = (cause: string): InputError => new InputError(`${oneLine(job.name)} (${job.id}) ${cause}`);
    const open = openAttempt(job);
    if (!isOver(job.state)) throw refuse("is not over; wait for it, or cancel it");
    if (open) throw refuse(`may still run at ${open.site}, which has not confirmed its end; try again later`);
    if (job.attempts.length >= MOST_ATTEMPTS) throw refuse(`has had ${MOST_ATTEMPTS} attempts; submit it anew`);
  }
  return chosen;
}

/** A job, or else the jobs of a sweep. */
function idsNamed(jobs: readonly Job[], name: string): string[] {
  const wanted = name.toLowerCase();
  const exact = jobs.filter((job) => job.name.toLowerCase() === wanted);
  const named = exact.length > 0 ? exact : jobs.filter((job) => job.name.toLowerCase().startsWith(`${wanted}_`));
  if (named.length > 0) return named.map(({ id }) => id);
  const sweepsOf = (job: string): string[] => [...job.matchAll(/_/g)].map(({ index }) => job.slice(0, index));
  const names = new Set(jobs.flatMap((job) => [...sweepsOf(job.name), job.name]));
  throw new InputError(`there is no node "${oneLine(name)}"${didYouMean(name, names)}`);
}

function withDescendants(ids: readonly string[], plan: Plan | null): Set<string> {
  const children = new Map<string, string[]>();
  for (const { parent } of plan?.edges ?? []) children.set(parent, []);
  for (const { parent, child } of plan?.edges ?? []) children.get(parent)?.push(child);
  const found = new Set(ids);
  for (const id of found) for (const child of children.get(id) ?? []) found.add(child);
  return found;
}

function requireParentsFiles(jobs: readonly Job[], chosen: readonly Job[], plan: Plan | null): void {
  const again = new Set(chosen.map(({ id }) => id));
  const cleared = new Map(jobs.filter((job) => job.cleared && !again.has(job.id)).map((job) => [job.id, job.name]));
  const edge = plan?.edges.find(
    ({ parent, child, files }) => files.length > 0 && cleared.has(parent) && again.has(child),
  );
  if (edge === undefined) return;
  const name = oneLine(cleared.get(edge.parent) ?? "");
  throw new InputError(
    `the output of ${name} has been removed (broker.keep_outputs); add --from ${name} to make it again`,
  );
}

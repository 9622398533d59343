// Takes a submission: all of its jobs in one commit, or none, and the same ones if it comes again.

import { createHash, randomInt } from "node:crypto";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import { isOver, type Owner, type Submission, type Submitted } from "../../contracts/broker.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { foldersOf } from "../../runner/passed-files.ts";
import { planOf, rolesIn } from "../workflow/plan.ts";
import type { BrokerContext } from "./context.ts";
import type { Job, JobOrder, Terms } from "./job.ts";
import { insertInputs, insertJobs, insertTimeline } from "./job-rows.ts";
import { bytesOf } from "./result-files.ts";
import { brokerTables } from "./tables.ts";

/** Without vowels, which would make words, and without what is easily misread. */
const ID_LETTERS = "bcdfghjkmnpqrstvwxz";
const ID_CHARACTERS = `${ID_LETTERS}23456789`;
const ID_LENGTH = 10;

export async function takeSubmission(context: BrokerContext, owner: Owner, submission: Submission): Promise<Submitted> {
  const { book, clock } = context;
  const digest = digestOf(submission);
  let id = newId();
  let isRepeat = false;
  await book.add(async (transaction) => {
    const earlier = await brokerTables(transaction)
      .selectFrom("broker_submissions")
      .select(["id", "digest"])
      .where("owner_key", "=", owner.key)
      .where("client_key", "=", submission.key)
      .executeTakeFirst();
    if (earlier) {
      if (earlier.digest !== digest)
        throw new InputError(`this submission's key was used for ${earlier.id}, which differs`);
      id = earlier.id;
      isRepeat = true;
      return [];
    }
    requireRoom(context, owner, submission.jobs.length);
    const sums = checkInputs(context, owner, submission.jobs);
    const now = clock.now();
    const ids = jobIds(id, submission.jobs.length);
    const nodes = submission.jobs.map((order, index) => ({ id: ids[index] ?? id, name: order.spec.name, order }));
    const plan = submission.graph ? planOf(submission.graph, nodes) : null;
    const roleOf = rolesIn(plan);
    const entries = nodes.map((node) => ({
      order: node.order,
      job: newJob(node.id, id, owner, { ...termsOf(node.order.spec), ...roleOf(node.id) }, now),
    }));
    const row = {
      id,
      owner_key: owner.key,
      client_key: submission.key,
      digest,
      plan: plan ? JSON.stringify(plan) : null,
    };
    await brokerTables(transaction).insertInto("broker_submissions").values(row).execute();
    await insertInputs(transaction, id, sums);
    await insertJobs(transaction, entries);
    const first = { time: now, state: "submitted", attempt: null, message: `submitted by ${owner.name}` } as const;
    await insertTimeline(
      transaction,
      ids.map((job_id) => ({ ...first, job_id })),
    );
    return entries.map(({ job }) => job);
  });
  // The first try may have been committed though its answer was an error.
  if (isRepeat) await book.load();
  return { id, jobs: jobIds(id, submission.jobs.length) };
}

function digestOf({ jobs, graph }: Submission): string {
  const hash = createHash("sha256");
  for (const job of jobs) hash.update(JSON.stringify(job));
  if (graph) hash.update(JSON.stringify(graph));
  return hash.digest("hex");
}

/** It begins with a letter, so that nothing takes it for a number. */
function newId(): string {
  const pick = (characters: string): string => characters.charAt(randomInt(characters.length));
  return pick(ID_LETTERS) + Array.from({ length: ID_LENGTH - 1 }, () => pick(ID_CHARACTERS)).join("");
}

/** A group's jobs have its id and their number, all of one length so that they sort. */
function jobIds(id: string, count: number): string[] {
  if (count === 1) return [id];
  return Array.from({ length: count }, (_, index) => id + String(index).padStart(String(count - 1).length, "0"));
}

export function termsOf(spec: JobSpec): Terms {
  const expiresAt = spec.expiresAt === null ? null : Date.parse(spec.expiresAt);
  const terms = { name: spec.name, cpus: spec.resources.cpus, retries: spec.retries, expiresAt };
  return {
    ...terms,
    ...(spec.isProbe && { isProbe: true }),
    ...(spec.payload.console && { interactive: true }),
    ...(spec.span && { spans: true }),
  };
}

function newJob(id: string, submission: string, owner: Owner, terms: Terms, now: number): Job {
  return {
    id,
    submission,
    owner,
    ...terms,
    atGate: terms.gated,
    submittedAt: now,
    state: "submitted",
    reason: null,
    exitCode: null,
    endedAt: null,
    cleared: false,
    attempts: [],
  };
}

export function requireRoom({ book, settings }: BrokerContext, owner: Owner, more: number): void {
  const open = book.jobs().filter((job) => job.owner.key === owner.key && !isOver(job.state)).length;
  const most = settings().max_open_jobs;
  if (open + more <= most) return;
  throw new InputError(
    `${owner.name} may have ${most} open jobs (broker.max_open_jobs), has ${open}, and submits ${more}`,
  );
}

/** Gives the sums of all inputs. */
export function checkInputs(
  context: BrokerContext,
  owner: Owner,
  orders: readonly JobOrder[],
  ifAbsent = "has not been sent to the broker",
): string[] {
  const most = context.settings().max_input_size;
  const sizes = new Map<string, number | undefined>();
  for (const { spec, inputs } of orders) {
    const refuse = (cause: string): InputError => new InputError(oneLine(`${spec.name}: ${cause}`, 2000));
    if (bytesOf(inputs) > most) {
      throw refuse(
        `its inputs have ${formatSize(bytesOf(inputs))}, and may have ${formatSize(most)} (broker.max_input_size)`,
      );
    }
    const paths = new Set<string>();
    for (const { path, sha256, bytes } of inputs) {
      if (paths.has(path)) throw refuse(`two inputs are named ${path}`);
      paths.add(path);
      const size = sizes.get(sha256) ?? context.inputs.renew(owner, sha256);
      if (size === undefined) throw refuse(`the input ${path} ${ifAbsent}`);
      if (size !== bytes) throw refuse(`the input ${path} has ${size} bytes, not ${bytes}`);
      sizes.set(sha256, size);
    }
    const clash = [...paths].flatMap(foldersOf).find((folder) => paths.has(folder));
    if (clash !== undefined) throw refuse(`the input ${clash} is both a file and a folder`);
  }
  return [...sizes.keys()];
}

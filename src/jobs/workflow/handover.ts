// Makes the outputs of parents that are done into inputs at the broker, so that their child can go to any site.

import { InputError, messageOf, NotFoundError } from "../../base/errors.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import { type Arrival, arrivalsOf, type Giver } from "../../runner/passed-files.ts";
import { outputsOf } from "../coallocation/set-results.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import type { Job } from "../lifecycle/job.ts";
import { insertInputs, selectUnlisted } from "../lifecycle/job-rows.ts";
import { openOutput } from "../lifecycle/open-output.ts";
import type { Unmatched } from "../matching/placement.ts";
import type { KnownParent } from "./gate.ts";

type Passed = Arrival<Giver & { readonly job: Job }>;

export async function receiveFiles(
  context: BrokerContext,
  child: Job,
  parents: readonly KnownParent[],
): Promise<SandboxFile[] | Unmatched> {
  const givers = parents
    .filter(({ files }) => files.length > 0)
    .map(({ job, files }) => ({ job, files, name: job.name, outputs: outputsOf(job, job.attempts.at(-1)) }));
  if (givers.length === 0) return [];
  const cleared = givers.find(({ job }) => job.cleared);
  if (cleared) return hopeless(`the output of ${cleared.name} has been removed (broker.keep_outputs)`);
  const { spec, inputs } = await context.book.order(child.id);
  let arrivals: Passed[];
  try {
    arrivals = arrivalsOf(givers, { inputs, payload: spec.payload });
  } catch (error) {
    if (error instanceof InputError) return hopeless(error.message);
    throw error;
  }
  return (await copyAll(context, child, arrivals)) ?? arrivals.map(({ output, path }) => ({ ...output, path }));
}

async function copyAll(
  context: BrokerContext,
  child: Job,
  arrivals: readonly Passed[],
): Promise<Unmatched | undefined> {
  const { inputs, lease, store, settings } = context;
  // Listed first, so that making room for one does not remove another.
  const sums = await selectUnlisted(
    store,
    child.submission,
    arrivals.map(({ output }) => output.sha256),
  );
  if (sums.length > 0) await lease.write((transaction) => insertInputs(transaction, child.submission, sums));
  for (const { from, output } of arrivals) {
    if (inputs.renew(child.owner, output.sha256) === output.bytes) continue;
    try {
      const content = await openOutput(context, from.job, output);
      await inputs.take(child.owner, output.sha256, content).finally(() => content.destroy());
    } catch (error) {
      const cause = `${output.path} of ${from.name} cannot be passed on: ${messageOf(error)}`;
      const isFinal = error instanceof NotFoundError || output.bytes > settings().max_input_size;
      return isFinal ? hopeless(cause) : { unmatched: cause };
    }
  }
  return undefined;
}

function hopeless(cause: string): Unmatched {
  return { unmatched: `its inputs are incomplete: ${cause}`, hopeless: true };
}

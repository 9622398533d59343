// A site as the account of the jobs finds it: its batch system, the queues that are open to it, and its MPI.

import { runCommand } from "../../../base/command.ts";
import { isRoot } from "../../../base/home.ts";
import { succeeded } from "../../../batch/commands.ts";
import type { BatchPartition } from "../../../contracts/batch.ts";
import type { Post } from "./post.ts";
import type { Description } from "./protocol.ts";
import { findMpi } from "./site-mpi.ts";

const DEADLINE_MS = 5000;

export async function describeSite({ scheduler, settings, workdir }: Post): Promise<Description> {
  const { habits = {} } = settings;
  const [batch, mpi] = await Promise.all([scheduler.state(), findMpi(habits, workdir.own)]);
  const isRestricted = batch.partitions.some(({ allowedGroups }) => allowedGroups !== undefined);
  const groups = isRestricted ? await ownGroups() : undefined;
  const partitions = groups ? batch.partitions.map((partition) => asMetBy(groups, partition)) : batch.partitions;
  return { batch: { ...batch, partitions: partitions.map((each) => asPaidBy(habits.account, each)) }, mpi };
}

/** A job that names no account has the site's. */
function asPaidBy(account: string | undefined, partition: BatchPartition): BatchPartition {
  const { allowedAccounts, ...rest } = partition;
  return allowedAccounts?.some((name) => name.toLowerCase() === account?.toLowerCase()) ? rest : partition;
}

/** Only this account's jobs come this way, so a queue for some groups is simply open or closed. */
function asMetBy(groups: readonly string[], partition: BatchPartition): BatchPartition {
  const { allowedGroups, ...rest } = partition;
  const isOpen = isRoot() || (allowedGroups?.some((group) => groups.includes(group)) ?? true);
  return isOpen ? rest : { ...partition, state: "inactive" };
}

async function ownGroups(): Promise<string[] | undefined> {
  const result = await runCommand(["id", "-Gn"], { timeoutMs: DEADLINE_MS });
  return succeeded(result) ? result.stdout.trim().split(" ") : undefined;
}

// A site as the account of the jobs finds it: its batch system, the queues that are open to it, and its MPI.

import { runCommand } from "../../../base/command.ts";
import { isRoot } from "../../../base/home.ts";
import { succeeded } from "../../../batch/commands.ts";
import type { BatchPartition } from "../../../contracts/batch.ts";
import { MPI_FLAVOURS } from "../../../contracts/job-spec.ts";
import { Installations } from "../../../runner/mpi/installation.ts";
import { jobEnvironment } from "./environment.ts";
import type { Description } from "./protocol.ts";
import type { Scheduler } from "./scheduler.ts";

const DEADLINE_MS = 5000;

export async function describeSite(scheduler: Scheduler): Promise<Description> {
  const [batch, mpi] = await Promise.all([scheduler.state(), findMpi()]);
  const isRestricted = batch.partitions.some(({ allowedGroups }) => allowedGroups !== undefined);
  const groups = isRestricted ? await ownGroups() : undefined;
  const partitions = groups ? batch.partitions.map((partition) => asMetBy(groups, partition)) : batch.partitions;
  return { batch: { ...batch, partitions }, mpi };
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

/** What `mpi start` would find here. The compute nodes are taken to have the same. */
async function findMpi(): Promise<Description["mpi"]> {
  const installations = new Installations();
  const stdio = ["ignore", "ignore", "ignore"] as const;
  const setting = { env: jobEnvironment(), cwd: "/", stdio, signal: AbortSignal.timeout(DEADLINE_MS) };
  const found: Description["mpi"] = [];
  for (const flavour of MPI_FLAVOURS) {
    const launcher = (await installations.find(flavour, setting).catch(() => undefined))?.launcher;
    if (launcher)
      found.push({ flavour: flavour.toUpperCase(), version: launcher.kind === flavour ? launcher.version : undefined });
  }
  return found;
}

// What `drover site add` has found and done, for people.

import { oneLine } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import type { PartitionFound } from "../jobs/sites/setup/batch-facts.ts";
import type { MpiFound } from "../jobs/sites/setup/mpi-facts.ts";
import type { SiteFacts, WorkFolder } from "../jobs/sites/setup/probe.ts";
import type { ReadySite } from "../jobs/sites/setup/set-up-site.ts";
import { table } from "./output.ts";

const MOST_LISTED = 12;

export function factLines({ system, processor, glibc, batch, mpi, folders }: SiteFacts): string[] {
  const accounts = batch?.accounts.map((name) => remarked(name, name === batch.defaultAccount && "default"));
  const rows = [
    ["Machine", `${system} on ${processor}${glibc ? `, glibc ${glibc}` : ""}`],
    ["Batch system", batch ? [batch.kind, batch.version].filter(Boolean).join(" ") : "none found"],
    ["Partitions", batch?.error ?? listed(batch?.partitions.map(partitionText))],
    ["Accounts", listed(accounts)],
    ["QOS", listed(batch?.qos)],
    ["MPI", listed(mpi.map(mpiText)) || "none found"],
    ["Folders", listed(folders.map(folderText))],
  ];
  return table(rows.filter(([, value]) => value !== ""));
}

export function addedLines({ entry, test }: ReadySite, config: string): string[] {
  const proof = test?.state === "passed" ? `: test job ${test.batchId} has run on ${test.host}` : ", untested";
  return [oneLine(`${entry.name} is in ${config}${proof}`, 2000)];
}

export function adviceLines({ entry, mpi, test }: ReadySite, found: SiteFacts): string[] {
  const lines: string[] = [];
  if (test?.state === "waiting") {
    lines.push(
      `warning: ${test.queue} took the test job, which still waited${test.detail && ` (${test.detail})`} and is cancelled.`,
      `Whether the nodes see ${entry.workdir} is not known; \`drover site add ${entry.name} --update --wait 1h\` finds out.`,
    );
  }
  const usual = found.mpi.find(({ module }) => module === null) ?? found.mpi.at(-1);
  if (usual && mpi.length === 0 && entry.setup === undefined) {
    // Any line at all gives jobs a login shell.
    const line = usual.module === null ? "true" : `'module load ${usual.module}'`;
    const command = `drover site add ${entry.name} --update --setup ${line}`;
    lines.push(`Jobs have no MPI there until a setup line provides one, as by \`${command}\`.`);
  }
  return lines;
}

function partitionText({ name, isDefault, state, timeLimit }: PartitionFound): string {
  const limit = timeLimit !== null && timeLimit !== "infinite" && `up to ${timeLimit}`;
  return remarked(name, isDefault && "default", state !== "up" && state, limit);
}

function mpiText({ flavour, version, module }: MpiFound): string {
  return module === null ? [flavour, version].filter(Boolean).join(" ") : remarked(module, "module");
}

function folderText({ path, fileSystem, freeBytes }: WorkFolder): string {
  return remarked(path, fileSystem, freeBytes !== null && `${formatSize(freeBytes)} free`);
}

function remarked(name: string, ...remarks: readonly (string | false | null)[]): string {
  const said = remarks.filter(Boolean).join(", ");
  return said === "" ? name : `${name} (${said})`;
}

function listed(items: readonly string[] = []): string {
  const more = items.length > MOST_LISTED ? [`and ${items.length - MOST_LISTED} more`] : [];
  return [...items.slice(0, MOST_LISTED), ...more].join(", ");
}

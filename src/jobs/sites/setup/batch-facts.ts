// What the probe's answers say of a site's batch system.

import { posix } from "node:path";
import { SYSTEM_FOLDERS } from "../../../base/programs.ts";
import type { Answers } from "./site-shell.ts";

export interface PartitionFound {
  readonly name: string;
  readonly isDefault: boolean;
  readonly state: string | null;
  /** In the batch system's words. */
  readonly timeLimit: string | null;
  readonly nodes: number | null;
}

export interface BatchFacts {
  readonly kind: "slurm" | "pbs";
  readonly version: string | null;
  readonly partitions: readonly PartitionFound[];
  /** What it said in place of its partitions. */
  readonly error: string | null;
  readonly accounts: readonly string[];
  readonly defaultAccount: string | null;
  readonly qos: readonly string[];
  /** `NAME=value`: what its commands have in a login shell, and lack without one. */
  readonly environment: readonly string[];
}

/** `plain` is what was found without a login shell. Slurm comes first, since it ships a `qsub` too. */
export function batchFactsIn(found: Answers, plain: Answers): BatchFacts | null {
  const isSlurm = found.one("sbatch") !== undefined;
  // Grid Engine has a qsub, and no pbsnodes.
  if (!isSlurm && found.one("pbs") === undefined) return null;
  const partitions = isSlurm ? partitionsIn(found.all("partition")) : queuesIn(found.all("queue"));
  const associations = associationsIn(found);
  return {
    kind: isSlurm ? "slurm" : "pbs",
    version: /\d+(\.\w+)+/.exec(found.one("version") ?? "")?.[0] ?? null,
    partitions,
    error: partitions.length === 0 ? (found.all("partition").at(-1) ?? null) : null,
    accounts: distinct(associations.map(({ account }) => account)),
    defaultAccount: found.one("default_account") ?? null,
    qos: distinct(associations.flatMap(({ qos }) => qos)),
    environment: missingEnvironment(isSlurm ? "sbatch" : "qsub", found, plain),
  };
}

/** sinfo may give a partition several lines. */
function partitionsIn(lines: readonly string[]): PartitionFound[] {
  const partitions = new Map<string, PartitionFound>();
  for (const line of lines) {
    const [, name, star, state = null, timeLimit = null, count] =
      /^([^|*]+)(\*?)\|(\w+)\|(.+)\|(\d+)$/.exec(line) ?? [];
    if (name === undefined) continue;
    const nodes = Number(count) + (partitions.get(name)?.nodes ?? 0);
    partitions.set(name, { name, isDefault: star === "*", state, timeLimit, nodes });
  }
  return [...partitions.values()];
}

function queuesIn(lines: readonly string[]): PartitionFound[] {
  const names = lines.flatMap((line) => /^\w\S*/.exec(line) ?? []);
  return names.map((name) => ({ name, isDefault: false, state: null, timeLimit: null, nodes: null }));
}

/** One database may serve several clusters. It has their names in lower case. */
function associationsIn(found: Answers): { account: string; qos: string[] }[] {
  const here = found.one("cluster")?.toLowerCase();
  return found.all("association").flatMap((line) => {
    const [cluster = "", account = "", qos = ""] = line.split("|");
    const isHere = here === undefined || cluster.toLowerCase() === here;
    return isHere && account !== "" ? [{ account, qos: qos.split(",").filter(Boolean) }] : [];
  });
}

function missingEnvironment(program: string, found: Answers, plain: Answers): string[] {
  const path = found.one(program) ?? "";
  const folder = posix.dirname(path);
  const without = plain.one(program);
  const isFound = without === undefined ? SYSTEM_FOLDERS.includes(folder) : without === path;
  const variables = found.all("variable").filter((variable) => !plain.all("variable").includes(variable));
  return [...(isFound || !path.startsWith("/") ? [] : [`PATH=${folder}:$PATH`]), ...variables];
}

function distinct(names: readonly string[]): string[] {
  return [...new Set(names)];
}

// Which MPI a job will use. A job of the type Normal, as EGI's are, shows it only by what it runs and asks for.

import type { Node } from "../../classad/syntax.ts";
import type { JobSpec, MpiFlavour } from "../../contracts/job-spec.ts";
import { flavourOfTag } from "../../contracts/mpi-tags.ts";
import { mpiCalledBy } from "../jdl/mpi-calls.ts";

/** `mpi` is whichever there is. */
export type MpiNeed = MpiFlavour | "mpi";

/** None for a job without MPI. `clauses` are those of its Requirements. */
export function mpiNeedsOf({ payload, resources, scriptCalls }: JobSpec, clauses: readonly Node[]): MpiNeed[] {
  const { launch, executable, environment } = payload;
  if (launch !== "once" && launch !== "mpi") return [launch];
  if (launch === "once" && resources.cpus === 1) return [];
  const chosen = flavourOfTag(environment.findLast(([name]) => name === "I2G_MPI_TYPE")?.[1] ?? "");
  const called = mpiCalledBy(executable, payload.arguments) ?? scriptCalls;
  const signs = [launch, called, chosen, ...clauses.flatMap(tagsRequiredBy)];
  const flavours = [...new Set(signs.filter((sign) => sign === "openmpi" || sign === "mpich"))];
  if (flavours.length > 0) return flavours;
  return signs.includes("mpi") ? ["mpi"] : [];
}

function tagsRequiredBy(node: Node): MpiNeed[] {
  if (node.kind === "parentheses") return tagsRequiredBy(node.inner);
  if (node.kind === "call") return /member$/i.test(node.name) ? tagAsked(node.args) : [];
  if (node.kind !== "chain") return [];
  const operator = node.links[0]?.operator;
  if (operator !== "&&" && operator !== "||") return [];
  const parts = [node.first, ...node.links.map(({ operand }) => operand)].map(tagsRequiredBy);
  if (operator === "&&") return parts.flat();
  if (parts.some((part) => part.length === 0)) return [];
  return ["mpi", ...parts.reduce((common, part) => common.filter((need) => part.includes(need)))];
}

function tagAsked([tag, list]: readonly Node[]): MpiNeed[] {
  if (tag?.kind !== "literal" || typeof tag.value !== "string") return [];
  if (list?.kind !== "select" || !/RunTimeEnvironment$/i.test(list.name)) return [];
  const need = /^MPI-START(-|$)/i.test(tag.value) ? "mpi" : flavourOfTag(tag.value);
  return need === undefined ? [] : [need];
}

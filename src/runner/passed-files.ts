// Which of its parents' outputs a workflow's node gets, and under what names. The broker and the runner both ask.

import { InputError } from "../base/errors.ts";
import { fileNameMatcher, hasWildcards } from "../base/file-pattern.ts";
import { didYouMean } from "../base/text.ts";
import { JOB_LIMITS, type Payload, type SandboxFile, sandboxPath } from "../contracts/job-spec.ts";
import type { PassedFiles } from "../contracts/workflow-graph.ts";

export interface Giver {
  readonly name: string;
  readonly files: readonly PassedFiles[];
  readonly outputs: readonly SandboxFile[];
}

export interface Taker {
  readonly inputs: readonly SandboxFile[];
  readonly payload: Pick<Payload, "stdout" | "stderr"> & Partial<Pick<Payload, "executable" | "batchScript">>;
}

export interface Arrival<G> {
  readonly from: G;
  readonly output: SandboxFile;
  /** In the child's folder. */
  readonly path: string;
}

/** Throws an InputError if a file that is asked for was not made, or two would have one name. */
export function arrivalsOf<G extends Giver>(givers: readonly G[], { inputs, payload }: Taker): Arrival<G>[] {
  // What a batch script names may lie beside it from an earlier run, so that gives way to a parent's file.
  const kept = payload.batchScript ? inputs.filter(({ path }) => path === payload.executable) : inputs;
  const taken = new Map(kept.map(({ path, sha256 }) => [path, { sha256, origin: `its input ${path}` }]));
  const arrivals: Arrival<G>[] = [];
  for (const from of givers) {
    for (const { output, path } of from.files.flatMap((wanted) => select(from, wanted))) {
      const origin = `${output.path} of ${from.name}`;
      const earlier = taken.get(path);
      // Nodes often inherit the names of their streams, and the child's own would replace the parent's.
      if (earlier?.sha256 === output.sha256 || path === payload.stdout || path === payload.stderr) continue;
      if (earlier) throw new InputError(`${earlier.origin} and ${origin} would both arrive as ${path}`);
      if (!sandboxPath.safeParse(path).success) throw new InputError(`the new name of ${origin} is too long`);
      taken.set(path, { sha256: output.sha256, origin });
      if (taken.size > JOB_LIMITS.files) throw new InputError(`it would have more than ${JOB_LIMITS.files} inputs`);
      arrivals.push({ from, output, path });
    }
  }
  const clash = [...taken.keys()].flatMap(foldersOf).find((folder) => taken.has(folder));
  if (clash !== undefined) throw new InputError(`the input ${clash} would be both a file and a folder`);
  return arrivals;
}

export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

function select({ name, outputs }: Giver, wanted: PassedFiles): { output: SandboxFile; path: string }[] {
  const isWanted = matcherOf(wanted.path);
  const found = outputs.filter(({ path }) => isWanted(path));
  if (found.length === 0 && wanted.path !== null) {
    const made = outputs.map(({ path }) => path);
    throw new InputError(`${name} has left no output ${wanted.path}${didYouMean(wanted.path, made)}`);
  }
  return found.map((output) => ({ output, path: arrivingAs(output.path, wanted) }));
}

/** A pattern that matches a folder takes all that is in it. */
function matcherOf(pattern: string | null): (path: string) => boolean {
  const matchers = (pattern?.split("/") ?? []).map((part) => {
    const matches = hasWildcards(part) ? fileNameMatcher(part) : () => false;
    return (name: string | undefined) => name !== undefined && (name === part || matches(name));
  });
  return (path) => {
    const names = path.split("/");
    return matchers.every((matches, index) => matches(names[index]));
  };
}

export function arrivingAs(output: string, { path, as, into }: PassedFiles): string {
  const below = output.split("/").slice(path?.split("/").length ?? 0);
  return [into ?? [], as === undefined ? output : [as, ...below]].flat().join("/");
}

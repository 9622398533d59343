// Matches InputSandbox against a list of files that a client has on offer. No file of this machine is looked at.

import { fileNameMatcher, hasWildcards } from "../../base/file-pattern.ts";
import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import type { InputPattern } from "./sandbox.ts";
import { fail, located, quote } from "./source.ts";

/** From each path in the job's folder to the path on offer. */
export type Arrivals = ReadonlyMap<string, string>;

/** Names tried, and files given to jobs, for one description. The head does nothing else meanwhile. */
const MAX_STEPS = 1_000_000;

type Folder = Map<string, Entry>;
interface Entry {
  readonly name: string;
  readonly path: string;
  /** Empty for a file. */
  readonly within: Folder;
}

export class OfferedInputs {
  private readonly top: Entry = { name: "", path: "", within: new Map() };
  private readonly matches = new Map<string, readonly Entry[]>();
  private readonly lacking = new Map<string, string>();
  private steps = 0;

  constructor(paths: readonly string[]) {
    for (const path of paths) {
      let parent = this.top;
      for (const name of path.split("/")) {
        const entry = parent.within.get(name) ?? { name, path: `${parent.path}/${name}`, within: new Map() };
        parent.within.set(name, entry);
        parent = entry;
      }
    }
  }

  /** A line for each entry that nothing on offer has matched. */
  faults(): string[] {
    return [...this.lacking.values()];
  }

  arrivalsFor(inputs: readonly InputPattern[]): Arrivals {
    const origins = new Map<string, Entry>();
    const arrivals = new Map<string, string>();
    for (const input of inputs) {
      for (const entry of this.match(input)) {
        const earlier = origins.get(entry.name) ?? entry;
        if (earlier !== entry) {
          const both = `${earlier.path.slice(1)} and ${entry.path.slice(1)}`;
          fail(input.place, `InputSandbox: ${both} would both arrive as ${entry.name}`);
        }
        origins.set(entry.name, entry);
        this.collect(entry, entry.name, arrivals, input);
      }
      if (arrivals.size > JOB_LIMITS.files) fail(input.place, `InputSandbox: more than ${JOB_LIMITS.files} files`);
    }
    return arrivals;
  }

  /** A browser does not tell where a file lies, so leading folders are dropped from the entry until it matches. */
  private match(input: InputPattern): readonly Entry[] {
    const { pattern, place } = input;
    let found = this.matches.get(pattern);
    if (found) return found;
    const parts = pattern.split("/").filter((part) => part !== "" && part !== ".");
    found = [];
    for (let start = 0; start < parts.length && found.length === 0; start++) {
      found = this.descend(parts.slice(start), input);
    }
    if (found.length === 0)
      this.lacking.set(pattern, located(place, `InputSandbox: add ${quote(pattern)} to the files`));
    this.matches.set(pattern, found);
    return found;
  }

  private descend(parts: readonly string[], input: InputPattern): Entry[] {
    let entries = [this.top];
    for (const part of parts) {
      this.spend(1, input);
      entries = entries.flatMap(({ within }) => {
        const named = within.get(part);
        if (named || !hasWildcards(part)) return named ?? [];
        this.spend(within.size, input);
        const fits = fileNameMatcher(part);
        return [...within.values()].filter(({ name }) => fits(name));
      });
    }
    return entries;
  }

  private collect(entry: Entry, path: string, arrivals: Map<string, string>, input: InputPattern): void {
    this.spend(1, input);
    if (entry.within.size === 0) arrivals.set(path, entry.path.slice(1));
    for (const child of entry.within.values()) this.collect(child, `${path}/${child.name}`, arrivals, input);
  }

  private spend(steps: number, { place }: InputPattern): void {
    this.steps += steps;
    if (this.steps > MAX_STEPS) fail(place, `InputSandbox: more than ${MAX_STEPS} names in all the jobs`);
  }
}

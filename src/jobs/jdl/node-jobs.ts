// The jobs of a DAG by name. A node is one job, or a sweep of them.

import { didYouMean } from "../../base/text.ts";
import type { DescribedNode } from "./nodes.ts";
import { fail, type Place, quote } from "./source.ts";

export interface NodeJob extends Pick<DescribedNode, "name" | "place" | "job" | "receives"> {
  /** The node that it comes from. Its name differs from the job's in a sweep. */
  readonly node: string;
}

export class NodeJobs {
  /** By the name in lower case. */
  private readonly known = new Map<string, { readonly name: string; jobs: NodeJob[]; isSweep: boolean }>();

  constructor(jobs: readonly NodeJob[]) {
    for (const job of jobs) {
      if (job.node !== job.name) {
        if (!this.known.get(job.node.toLowerCase())?.isSweep) this.add(job.node, job.place, [], true);
        this.known.get(job.node.toLowerCase())?.jobs.push(job);
      }
      this.add(job.name, job.place, [job], false);
    }
  }

  /** A node, or one job of a sweep. */
  named(name: string, place: Place): { readonly jobs: readonly NodeJob[]; readonly isSweep: boolean } {
    const found = this.known.get(name.toLowerCase());
    if (found) return found;
    const names = Array.from(this.known.values(), (each) => each.name);
    return fail(place, `there is no node ${quote(name)}${didYouMean(name, names)}`);
  }

  private add(name: string, place: Place, jobs: NodeJob[], isSweep: boolean): void {
    if (this.known.has(name.toLowerCase())) fail(place, `there are two nodes named ${quote(name)}`);
    this.known.set(name.toLowerCase(), { name, jobs, isSweep });
  }
}

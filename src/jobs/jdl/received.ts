// The files that a DAG's jobs take from each other: InputFrom, and gLite's references to another node's OutputSandbox.

import { InputError } from "../../base/errors.ts";
import { fileNameMatcher, hasWildcards } from "../../base/file-pattern.ts";
import { didYouMean } from "../../base/text.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import type { PassedFiles } from "../../contracts/workflow-graph.ts";
import { arrivalsOf, arrivingAs } from "../../runner/passed-files.ts";
import type { NodeJob, NodeJobs } from "./node-jobs.ts";
import { type InputPattern, pathInFolder, readInputs, readOutputs } from "./sandbox.ts";
import { fail, type Place, quote } from "./source.ts";

export interface Received {
  readonly parent: NodeJob;
  readonly files: PassedFiles;
  readonly place: Place;
}

const ENTRY = /^([^/]+?)(?:\/(.*?))?(?:\s+as\s+(.+))?$/s;

export class Receiving {
  private readonly outputs = new Map<NodeJob, string[]>();

  constructor(private readonly jobs: NodeJobs) {}

  /** Refuses what is plainly not made, and two files under one name. Wildcards are settled when the parent has run. */
  read(child: NodeJob): Received[] {
    const received = [...this.byReference(child), ...this.byName(child)];
    if (received.length > 0) this.refuseClashes(child, received);
    return received;
  }

  /** The names in the job's folder that it may bring, for the check of Executable and the like. */
  namesOf({ job }: NodeJob, received: readonly Received[]): InputPattern[] {
    const streams = [job.text("StdOutput"), job.text("StdError")];
    return received.flatMap(({ parent, files, place }) => {
      const paths = files.path === null ? this.outputsOf(parent) : [files.path];
      const names = paths.map((path) => arrivingAs(path, files).split("/")[0] ?? "");
      const kept = files.path === null ? names.filter((name) => !streams.includes(name)) : names;
      return kept.map((name) => ({ pattern: name, name, place }));
    });
  }

  private byReference({ receives, place }: NodeJob): Received[] {
    return receives.flatMap(({ node, output }) =>
      this.fromEach(node, place, (parent) => {
        if (output === null) return { path: null };
        const entry = parent.job.texts("OutputSandbox")[output];
        if (entry === undefined) fail(place, `InputSandbox: ${quote(node)} has no OutputSandbox[${output}]`);
        return { path: pathInFolder(entry, "OutputSandbox", entry.text) };
      }),
    );
  }

  private byName({ job }: NodeJob): Received[] {
    return job.texts("InputFrom").flatMap((entry) => {
      const [, node, written, target] = ENTRY.exec(entry.text.trim()) ?? [];
      if (node === undefined) fail(entry, `InputFrom: expected "NODE" or "NODE/FILE", found ${quote(entry.text)}`);
      const path = written ? pathInFolder(entry, "InputFrom", written) : null;
      const name = target === undefined ? undefined : pathInFolder(entry, "InputFrom", target);
      const isOne = path !== null && !hasWildcards(path) && !target?.endsWith("/");
      return this.fromEach(node, entry, (parent) => {
        this.requireOutput(parent, path, entry);
        return { path, ...(name !== undefined && (isOne ? { as: name } : { into: name })) };
      });
    });
  }

  /** Each job of a sweep has a folder of its own in the child's. */
  private fromEach(node: string, place: Place, filesOf: (parent: NodeJob) => PassedFiles): Received[] {
    const { jobs, isSweep } = this.jobs.named(node, place);
    return jobs.map((parent) => {
      parent.job.findings.work(place, 10);
      const files = filesOf(parent);
      if (!isSweep) return { parent, files, place };
      const folder = [files.into ?? [], parent.name.replaceAll("/", "_")].flat().join("/");
      return { parent, files: { ...files, into: pathInFolder(place, "InputFrom", folder) }, place };
    });
  }

  private requireOutput(parent: NodeJob, path: string | null, place: Place): void {
    const outputs = this.outputsOf(parent);
    if (outputs.some((output) => path === null || mayOverlap(output, path))) return;
    if (path === null) fail(place, `InputFrom: ${quote(parent.name)} has no OutputSandbox`);
    const hint = didYouMean(path, outputs);
    fail(place, `InputFrom: ${quote(path)} is not in the OutputSandbox of ${quote(parent.name)}${hint}`);
  }

  /** By a trial with the files that are named in full. Their names stand for their contents. */
  private refuseClashes({ job, name, place }: NodeJob, received: readonly Received[]): void {
    const file = (path: string, sha256: string): SandboxFile => ({ path, sha256, bytes: 0, executable: false });
    const isPlain = (path: string): boolean => !hasWildcards(path);
    const inputs = readInputs(job).flatMap((input) => (isPlain(input.name) ? file(input.name, "") : []));
    const givers = received.flatMap(({ parent, files }) => {
      const paths = (files.path === null ? this.outputsOf(parent) : [files.path]).filter(isPlain);
      job.findings.work(place, paths.length);
      const outputs = paths.map((path) => file(path, `${parent.name}\0${path}`));
      return paths.length === 0 ? [] : { name: parent.name, files: [files], outputs };
    });
    const payload = { stdout: job.text("StdOutput") ?? null, stderr: job.text("StdError") ?? null };
    try {
      arrivalsOf(givers, { inputs, payload });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const advice = 'give one another name, as in InputFrom = "NODE/FILE as NAME"';
      fail(received.at(-1)?.place ?? place, `in the node ${quote(name)}, ${error.message}; ${advice}`);
    }
  }

  private outputsOf(parent: NodeJob): string[] {
    const outputs = this.outputs.get(parent) ?? readOutputs(parent.job);
    this.outputs.set(parent, outputs);
    return outputs;
  }
}

/** Either may be a folder that holds the other. */
function mayOverlap(one: string, other: string): boolean {
  const others = other.split("/");
  return one.split("/").every((part, index) => {
    const second = others[index];
    if (second === undefined || part === second) return true;
    if (hasWildcards(part)) return hasWildcards(second) || fileNameMatcher(part)(second);
    return hasWildcards(second) && fileNameMatcher(second)(part);
  });
}

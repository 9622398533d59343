// Reads a job description (docs/jdl.md) into the jobs that it stands for. It opens no sandbox file.

import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { InputError } from "../../base/errors.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import { formatSize } from "../../base/units.ts";
import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import type { WorkflowGraph } from "../../contracts/workflow-graph.ts";
import { isBatchScript } from "../sbatch/directives.ts";
import { describeScript } from "../sbatch/script.ts";
import { Dependencies, type Dependency, dependencyLists } from "./dependencies.ts";
import { Description, settingsOf } from "./description.ts";
import { type Dialect, doubtUnquoted, recogniseDialect } from "./dialect.ts";
import { type DescribedJob, readJob } from "./job.ts";
import { ONLY_MPI_SPANS } from "./job-type.ts";
import { lintNames } from "./lint-names.ts";
import { NodeJobs } from "./node-jobs.ts";
import { type DescribedNode, readNodes } from "./nodes.ts";
import { parseDirac } from "./parse-dirac.ts";
import { parseGlite } from "./parse-glite.ts";
import { literalValue } from "./payload.ts";
import { prepare } from "./prepare.ts";
import { Receiving } from "./received.ts";
import { lintExpressions } from "./requirements.ts";
import type { InputPattern } from "./sandbox.ts";
import { Findings, fail, JDL_LIMITS, type Place, quote, type Source, sourceOf } from "./source.ts";
import { expandSweep } from "./sweep.ts";

export type { DescribedJob, Dialect };

export interface JobFile {
  readonly type: "job" | "parametric" | "collection" | "dag";
  readonly dialect: Dialect;
  /** In a collection or a DAG, each is named after its node. */
  readonly jobs: readonly DescribedJob[];
  /** Null for a single job. */
  readonly graph: WorkflowGraph | null;
  readonly warnings: readonly string[];
  /** Why it cannot be submitted, though it is valid. */
  readonly obstacles: readonly string[];
}

/** One job, with nothing left to expand. */
interface Point {
  readonly job: Description;
  readonly name: string;
  /** Its value in a sweep, for its environment. */
  readonly parameter: string | undefined;
}

export interface ReadOptions {
  /** Default: recognised from the text. */
  readonly dialect?: Dialect | undefined;
  readonly now?: number;
  /** Its MPI jobs may span sites, whatever they say themselves. */
  readonly span?: boolean | undefined;
}

const TYPES = ["job", "collection", "dag"] as const;
const OUTER_ONLY = ["Max_Running_Nodes", "Max_Nodes_Running", "SubmitAhead"];
const ONLY_IN_A_DAG = 'only a DAG passes files on; write Type = "dag"';

/** Throws an InputError that names the place. */
export function readJobFile(path: string, options: ReadOptions = {}): JobFile {
  const text = readTypedFile(path, JDL_LIMITS.fileBytes);
  const isPiped = path === "/dev/stdin" || path.startsWith("/dev/fd/");
  return new Reading(options).read(sourceOf(path, text, [realpathSync(isPiped ? "." : dirname(path))]));
}

/** For text that someone has sent: no file is opened, so a node cannot name one. */
export function readJobText(name: string, text: string, options: ReadOptions = {}): JobFile {
  const source = sourceOf(name, text, []);
  if (Buffer.byteLength(text) > JDL_LIMITS.fileBytes) {
    throw new InputError(`${source.name}: larger than the limit of ${formatSize(JDL_LIMITS.fileBytes)}`);
  }
  return new Reading(options).read(source);
}

export function refuseObstacles({ obstacles }: Pick<JobFile, "obstacles">): void {
  if (obstacles.length > 0) throw new InputError(obstacles.join("\n"));
}

class Reading {
  private readonly findings = new Findings();
  private readonly jobs: DescribedJob[] = [];
  private readonly nodeFiles = new Map<string, Description>();
  /** Files that have no mark of either dialect. */
  private readonly unmarked = new Set<Source>();
  private readonly settledNames = new Set<string>();
  private readonly lintedExpressions = new Set<string>();
  private readonly now: number;
  private count = 0;
  private hasSweep = false;
  private hasNodes = false;

  constructor(private readonly options: ReadOptions) {
    this.now = options.now ?? Date.now();
  }

  read(source: Source): JobFile {
    const top = this.parse(source, this.options.dialect);
    const name = basename(source.name).replace(/\.jdl$/i, "");
    const written = typeOf(top);
    const type = written === "job" ? this.addJob(top, name) : written;
    const dependencies = written === "job" ? [] : this.addNodes(top, written);
    if (this.options.span) this.spanSites(top);
    const graph = type === "job" ? null : readGraph(top, type, name, dependencies);
    const { warnings, obstacles } = this.findings;
    return {
      type,
      dialect: top.dialect,
      jobs: this.jobs,
      graph,
      warnings: warnings.list(),
      obstacles: obstacles.list(),
    };
  }

  private spanSites(top: Description): void {
    const mpiJobs = this.jobs.filter(({ spec }) => spec.payload.launch !== "once");
    if (mpiJobs.length === 0) fail(top.at("JobType"), `--span: ${ONLY_MPI_SPANS}`);
    for (const { spec } of mpiJobs) spec.span = true;
  }

  private parse(source: Source, chosen: Dialect | undefined): Description {
    if (isBatchScript(source)) return describeScript(source, this.findings, this.now);
    const prepared = prepare(source, this.findings);
    const dialect = chosen ?? recogniseDialect(prepared);
    if (dialect === undefined) this.unmarked.add(source);
    const definitions = dialect === "dirac" ? parseDirac(prepared) : parseGlite(prepared);
    if (dialect === "dirac" && chosen === undefined) doubtUnquoted(source, definitions, this.findings);
    const place = { source, offset: definitions[0]?.start ?? 0 };
    return new Description(place, settingsOf(source, definitions, this.findings), dialect ?? "glite", this.findings);
  }

  private addJob(top: Description, name: string): JobFile["type"] {
    for (const point of this.expand(top, name, true)) this.add(point);
    return this.hasSweep ? "parametric" : "job";
  }

  private addNodes(top: Description, type: "collection" | "dag"): Dependency[] {
    this.hasNodes = true;
    const nodes = readNodes(top, (path, place) => this.nodeFile(path, place));
    for (const name of nodes.flatMap(({ borrowed }) => [...borrowed])) this.settledNames.add(name);
    for (const { job } of nodes) {
      const stray = OUTER_ONLY.find((name) => job.get(name));
      if (stray) job.warn(stray, `${stray} is ignored in a node; it belongs beside Nodes`);
    }
    if (type === "dag") return this.addDag(top, nodes);
    if (dependencyLists(top).length > 0) fail(top.at("Type"), 'a collection has no Dependencies; write Type = "dag"');
    for (const { name, job, place, receives } of nodes) {
      if (receives.length > 0) fail(place, ONLY_IN_A_DAG);
      for (const point of this.expand(job, name, false)) this.add(point);
    }
    return [];
  }

  private addDag(top: Description, nodes: readonly DescribedNode[]): Dependency[] {
    if (top.get("InputFrom")) fail(top.at("InputFrom"), "InputFrom belongs in the node that takes the files");
    const points = nodes.flatMap((node) =>
      Array.from(this.expand(node.job, node.name, false), (point) => ({ ...node, ...point, node: node.name })),
    );
    const jobs = new NodeJobs(points);
    const dependencies = new Dependencies(top, jobs);
    const receiving = new Receiving(jobs);
    for (const point of points) {
      const received = receiving.read(point);
      dependencies.addFiles(point.name, received);
      this.add(point, receiving.namesOf(point, received));
    }
    return dependencies.list();
  }

  /** The one job that a description stands for, or each of its sweep. */
  private *expand(described: Description, fallbackName: string, mayRename: boolean): Generator<Point> {
    lintNames(described, this.settledNames);
    const nameOf = (job: Description): string => (mayRename && job.text("JobName")) || fallbackName;
    const points = expandSweep(described, !this.unmarked.has(described.place.source));
    this.hasSweep ||= points !== undefined;
    let isFirst = true;
    for (const { job, label, variable } of points ?? [{ job: described, label: undefined, variable: undefined }]) {
      if (isFirst) lintExpressions(job, this.lintedExpressions);
      isFirst = false;
      if (++this.count > JOB_LIMITS.jobsASubmission)
        fail(described.place, `more than ${JOB_LIMITS.jobsASubmission} jobs`);
      const name = nameOf(job);
      const needsLabel = label !== undefined && name === nameOf(described);
      const parameter = variable === undefined ? undefined : literalValue(described.at("Parameters"), variable);
      yield { job, name: oneLine(needsLabel ? `${name}_${label}` : name, 256), parameter };
    }
  }

  /** `received` is given in a DAG. */
  private add({ job: described, name, parameter }: Point, received?: readonly InputPattern[]): void {
    if (received === undefined && described.get("InputFrom")) fail(described.at("InputFrom"), ONLY_IN_A_DAG);
    const job = readJob(described, name, this.now, received);
    if (job.spec.payload.console && (this.hasNodes || this.hasSweep)) {
      const cause = "an interactive job is submitted alone, not in a sweep, a collection or a DAG";
      this.findings.obstacles.add(described.at(described.get("Interactive") ? "Interactive" : "JobType"), cause);
    }
    if (parameter !== undefined) job.spec.payload.environment.unshift(["ParameterValue", parameter]);
    this.jobs.push(job);
  }

  private nodeFile(written: string, place: Place): Description {
    const { name, folders } = place.source;
    const [folder] = folders;
    if (folder === undefined) fail(place, "File cannot be read here; write the node's attributes in its place");
    const path = resolve(folder, written);
    const known = this.nodeFiles.get(path);
    if (known) return known;
    const shown = isAbsolute(written) ? written : join(dirname(name), written);
    if (!existsSync(path) || !statSync(path).isFile()) fail(place, `File: there is no file ${shown}`);
    const text = readTypedFile(path, JDL_LIMITS.fileBytes);
    this.findings.spend(place, text.length);
    // gLite looks for inputs where the command is run, so a node's may be written as seen from the outer file.
    const description = this.parse(
      sourceOf(shown, text, [...new Set([realpathSync(dirname(path)), folder])]),
      undefined,
    );
    this.nodeFiles.set(path, description);
    return description;
  }
}

function typeOf(top: Description): (typeof TYPES)[number] {
  const written = top.text("Type")?.trim().toLowerCase();
  if (written === undefined && top.get("Nodes")) return dependencyLists(top).length > 0 ? "dag" : "collection";
  const type = TYPES.find((each) => each === (written ?? "job"));
  if (type === undefined) {
    const hint = didYouMean(written ?? "", TYPES) || "; did you mean JobType?";
    fail(top.at("Type"), `Type is "job", "collection" or "dag", not ${quote(written ?? "")}${hint}`);
  }
  const stray = ["Nodes", "Dependencies", "File"].find((name) => top.get(name) && !top.isReferredTo(name));
  if (type === "job" && stray) {
    fail(
      top.at(stray),
      `${stray} belongs in a collection or a DAG${stray === "Nodes" ? "; to count hosts, write HostNumber" : ""}`,
    );
  }
  return type;
}

function readGraph(
  top: Description,
  type: JobFile["type"],
  fileName: string,
  dependencies: Dependency[],
): WorkflowGraph {
  const limit = top.get("Max_Running_Nodes") ? "Max_Running_Nodes" : "Max_Nodes_Running";
  return {
    type,
    // In a sweep, JobName is each job's own.
    name: oneLine((type !== "parametric" && top.text("JobName")) || fileName, 256),
    dependencies,
    maxRunning: top.integer(limit, 1, 1_000_000) ?? null,
    submitAhead: top.flag("SubmitAhead"),
  };
}

// Reads a job description (docs/jdl.md) into the jobs that it stands for. It opens no sandbox file.

import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { InputError } from "../../base/errors.ts";
import { didYouMean } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import { formatSize } from "../../base/units.ts";
import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import { type Dependency, dependencyLists, readDependencies } from "./dependencies.ts";
import { Description, settingsOf } from "./description.ts";
import { type Dialect, doubtUnquoted, recogniseDialect } from "./dialect.ts";
import { type DescribedJob, readJob } from "./job.ts";
import { lintNames } from "./lint-names.ts";
import { type DescribedNode, readNodes } from "./nodes.ts";
import { parseDirac } from "./parse-dirac.ts";
import { parseGlite } from "./parse-glite.ts";
import { literalValue } from "./payload.ts";
import { prepare } from "./prepare.ts";
import { lintExpressions } from "./requirements.ts";
import { Findings, fail, JDL_LIMITS, type Place, quote, type Source, sourceOf } from "./source.ts";
import { expandSweep } from "./sweep.ts";

export type { DescribedJob, Dialect };

export interface JobFile {
  readonly type: "job" | "parametric" | "collection" | "dag";
  readonly dialect: Dialect;
  /** In a collection or a DAG, each is named after its node. */
  readonly jobs: readonly DescribedJob[];
  readonly graph: Graph | null;
  readonly warnings: readonly string[];
  /** Why it cannot be submitted, though it is valid. */
  readonly obstacles: readonly string[];
}

export interface Graph {
  readonly nodes: readonly Pick<DescribedNode, "name" | "receives">[];
  readonly dependencies: readonly Dependency[];
  readonly maxRunning: number | null;
}

export interface ReadOptions {
  /** Default: recognised from the text. */
  readonly dialect?: Dialect | undefined;
  readonly now?: number;
}

const TYPES = ["job", "collection", "dag"] as const;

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

export function refuseObstacles({ obstacles }: JobFile): void {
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

  constructor(private readonly options: ReadOptions) {
    this.now = options.now ?? Date.now();
  }

  read(source: Source): JobFile {
    const top = this.parse(source, this.options.dialect);
    let type: JobFile["type"] = typeOf(top);
    let graph: Graph | null = null;
    if (type !== "job") graph = this.addNodes(top, type);
    else if (this.add(top, basename(source.name).replace(/\.jdl$/i, ""), true)) type = "parametric";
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

  private parse(source: Source, chosen: Dialect | undefined): Description {
    const prepared = prepare(source, this.findings);
    const dialect = chosen ?? recogniseDialect(prepared);
    if (dialect === undefined) this.unmarked.add(source);
    const definitions = dialect === "dirac" ? parseDirac(prepared) : parseGlite(prepared);
    if (dialect === "dirac" && chosen === undefined) doubtUnquoted(source, definitions, this.findings);
    const place = { source, offset: definitions[0]?.start ?? 0 };
    return new Description(place, settingsOf(source, definitions, this.findings), dialect ?? "glite", this.findings);
  }

  /** Whether it was a sweep. */
  private add(described: Description, fallbackName: string, mayRename: boolean): boolean {
    lintNames(described, this.settledNames);
    const nameOf = (job: Description): string => (mayRename && job.text("JobName")) || fallbackName;
    const points = expandSweep(described, !this.unmarked.has(described.place.source));
    let isFirst = true;
    for (const point of points ?? [{ job: described, label: undefined, variable: undefined }]) {
      if (isFirst) lintExpressions(point.job, this.lintedExpressions);
      isFirst = false;
      const name = nameOf(point.job);
      const needsLabel = point.label !== undefined && name === nameOf(described);
      const job = readJob(point.job, needsLabel ? `${name}_${point.label}` : name, this.now);
      if (point.variable !== undefined) {
        job.spec.payload.environment.unshift([
          "ParameterValue",
          literalValue(described.at("Parameters"), point.variable),
        ]);
      }
      if (this.jobs.push(job) > JOB_LIMITS.jobsASubmission) {
        fail(described.place, `more than ${JOB_LIMITS.jobsASubmission} jobs`);
      }
    }
    return points !== undefined;
  }

  private addNodes(top: Description, type: "collection" | "dag"): Graph | null {
    const nodes = readNodes(top, (path, place) => this.nodeFile(path, place));
    for (const name of nodes.flatMap(({ borrowed }) => [...borrowed])) this.settledNames.add(name);
    for (const { name, job, place, receives } of nodes) {
      if (type === "collection" && receives.length > 0) fail(place, 'only a DAG passes files on; write Type = "dag"');
      const isSweep = this.add(job, name, false);
      if (isSweep && type === "dag") fail(job.at("Parameters"), `the node ${quote(name)} of a DAG cannot be a sweep`);
    }
    const limit = top.get("Max_Running_Nodes") ? "Max_Running_Nodes" : "Max_Nodes_Running";
    const maxRunning = top.integer(limit, 1, 1_000_000) ?? null;
    if (type === "collection") {
      if (dependencyLists(top).length > 0) fail(top.at("Type"), 'a collection has no Dependencies; write Type = "dag"');
      if (maxRunning !== null) top.warn(limit, `${limit} is ignored in a collection`);
      return null;
    }
    this.findings.obstacles.add(top.at("Type"), "a DAG cannot be submitted yet");
    const dependencies = readDependencies(top, nodes);
    return { nodes: nodes.map(({ name, receives }) => ({ name, receives })), dependencies, maxRunning };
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

// What `drover job check` prints.

import { oneLine, plural } from "../base/text.ts";
import { formatDuration, formatSize } from "../base/units.ts";
import type { ConsoleLabel, Payload, Resources } from "../contracts/job-spec.ts";
import { type DescribedJob, type Dialect, type JobFile, readJobFile } from "../jobs/jdl/job-file.ts";
import { commandText, wordText } from "./command-text.ts";
import { type JsonOption, note, report, table } from "./output.ts";

export interface CheckOptions extends JsonOption {
  readonly dialect?: Dialect;
}

const MAX_ROWS = 20;
const KINDS = { job: "a job", parametric: "a sweep", collection: "a collection", dag: "a DAG" } as const;
const LAUNCHES = { once: "once", mpi: "with MPI", openmpi: "with Open MPI", mpich: "with MPICH" } as const;

export function runJobCheck(path: string, options: CheckOptions): void {
  const file = readJobFile(path, { dialect: options.dialect });
  const warnings = [...file.obstacles, ...file.warnings];
  const { type, dialect, graph } = file;
  const submittable = file.obstacles.length === 0;
  report(options, { type, dialect, submittable, jobs: file.jobs.map(jobJson), graph, warnings }, () =>
    lines(path, file),
  );
  if (!options.json && warnings.length > 0) note(...warnings);
}

function jobJson({ spec, inputs }: DescribedJob): object {
  const { name, payload, resources, ad: _, ...placement } = spec;
  return { name, ...payload, inputs: inputs.map(({ pattern }) => pattern), ...resources, ...placement };
}

function lines(path: string, { type, dialect, jobs, graph, obstacles }: JobFile): string[] {
  const kind = type === "job" ? KINDS.job : `${KINDS[type]} of ${plural(jobs.length, "job")}`;
  const ending = obstacles.length > 0 ? ", which cannot be submitted" : "";
  const [first] = jobs;
  const isScript = first?.spec.payload.batchScript !== undefined && (type === "job" || type === "parametric");
  const form = isScript ? "from an sbatch script" : `in ${dialect === "dirac" ? "DIRAC" : "gLite"}'s dialect`;
  const title = `${oneLine(path)}: ${kind} ${form}${ending}`;
  if (type === "job" && first) return [title, ...table(details(first))];
  const edges = type === "dag" ? graph?.dependencies : undefined;
  const rows = jobs.slice(0, MAX_ROWS).map(({ spec }) => {
    const parents = edges?.filter(({ child }) => child === spec.name).map(({ parent }) => parent);
    return [
      spec.name,
      String(spec.resources.cpus),
      ...(parents ? [oneLine(parents.join(","), 40) || "-"] : []),
      commandText(spec.payload),
    ];
  });
  const more = jobs.length > MAX_ROWS ? [`and ${jobs.length - MAX_ROWS} more; --json lists all`] : [];
  return [title, ...table([["NAME", "CPUS", ...(edges ? ["AFTER"] : []), "COMMAND"], ...rows]), ...more];
}

function details({ spec, inputs }: DescribedJob): string[][] {
  const { payload, retries } = spec;
  const streams = (["stdin", "stdout", "stderr"] as const).filter((stream) => payload[stream] !== null);
  const rows: [string, string | null][] = [
    ["Name", spec.name],
    ["Setup", payload.setup?.join("; ") ?? null],
    ["Image", payload.image ? [payload.image.name, ...payload.image.options].map(wordText).join(" ") : null],
    ["Launcher", payload.launcher?.map(wordText).join(" ") ?? null],
    ["Prologue", payload.prologue && commandText(payload.prologue)],
    ["Command", commandText(payload)],
    ["Epilogue", payload.epilogue && commandText(payload.epilogue)],
    ["Runs", `${LAUNCHES[payload.launch]}, on ${resourcesText(spec.resources)}`],
    ["Console", payload.console ? consoleText(payload.console.label, spec.wait) : null],
    ["Sharing", sharingText(payload)],
    ["Sites", spec.span ? "several, if no one has enough free slots" : null],
    ["sbatch", spec.resources.sbatchOptions?.map(wordText).join(" ") ?? null],
    ["Differs at", spec.atSites?.map(({ site }) => site).join(", ") ?? null],
    ["Environment", payload.environment.map(([name, value]) => `${name}=${wordText(value)}`).join(" ")],
    ["Streams", streams.map((stream) => `${stream} ${payload[stream]}`).join(", ")],
    ["Inputs", inputs.map(({ pattern }) => pattern).join(", ")],
    ["Outputs", payload.outputs.join(", ")],
    ["VO", spec.vo],
    ["Requirements", spec.requirements],
    ["Rank", spec.rank],
    ["Retries", `${retries.shallow} before the program starts, ${retries.deep} after`],
    ["Expires", spec.expiresAt],
  ];
  return rows.flatMap(([label, text]) => (text ? [[label, text]] : []));
}

function consoleText(label: ConsoleLabel, mayWait = false): string {
  const labels = label === "none" ? "" : `, labelled by ${label}`;
  return `interactive${labels}; ${mayWait ? "it may wait for slots" : "it starts at once or not at all"}`;
}

function sharingText({ console, performanceLoss }: Payload): string | null {
  if (performanceLoss === undefined) return null;
  if (console) return `in a shared slot, it slows the batch job by at most ${performanceLoss}%`;
  return `offers a slot to your interactive jobs, and is then slowed by at most ${performanceLoss}%`;
}

function resourcesText({
  cpus,
  hosts,
  wholeNodes,
  memoryBytes,
  gpus,
  gpuModel,
  wallSeconds,
  account,
  qos,
  cpusARank,
}: Resources): string {
  const parts = [
    plural(cpus, "CPU"),
    cpusARank !== undefined && `${cpusARank} a rank`,
    hosts !== null && plural(hosts, "host"),
    wholeNodes && "whole nodes",
    memoryBytes !== null && `${formatSize(memoryBytes)} a host`,
    gpus > 0 && `${plural(gpus, gpuModel === null ? "GPU" : `${gpuModel} GPU`)} a host`,
    wallSeconds !== null && `at most ${formatDuration(wallSeconds * 1000)}`,
    account !== null && `account ${account}`,
    qos !== undefined && `QOS ${qos}`,
  ];
  return parts.filter((part) => part !== false).join(", ");
}

// A probe's job: its JDL, and its submission with the files that go along.

import { createHash } from "node:crypto";
import { InputError } from "../../base/errors.ts";
import { formatValue } from "../../classad/index.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { readJobText, refuseObstacles } from "../../jobs/jdl/job-file.ts";
import type { ProbeSubmission } from "./probe-broker.ts";
import { PROGRAM_SOURCE } from "./program.ts";
import { JOB_PROBES, type JobProbeRequest, runLimitOf, type Target } from "./request.ts";
import { HOOKS, JOB_SCRIPT } from "./scripts.ts";

const SCRIPT_NAME = "probe.sh";

/** The request's own attributes come first, so that of two with one name the probe's counts. */
export function describeJob(request: JobProbeRequest, target: Omit<Target, "host">): string {
  const { probe, queue, vo, mpiStart = false, attributes } = request;
  const { geometry, hosts, ranksAHost } = JOB_PROBES[probe];
  const launcher = mpiStart === true ? "site" : mpiStart || "drover";
  const numbers = [Math.ceil(runLimitOf(request) / 1000), hosts * ranksAHost, ranksAHost].map(String);
  const values = {
    JobName: request.jobName ?? `probe-${probe}`,
    Executable: SCRIPT_NAME,
    Arguments: [launcher, ...numbers, target.areFlavoursKnown ? "required" : "optional", ...target.flavours],
    InputSandbox: [SCRIPT_NAME, "hooks.sh", "probe.c"],
    Site: target.site,
    SubmitTo: target.queueIds,
    Tags: target.tags?.length ? target.tags : undefined,
    QueueName: queue,
    VirtualOrganisation: vo,
  };
  const lines = Object.entries(values).flatMap(([name, value]) => (value ? `${name} = ${formatValue(value)};` : []));
  const own = attributes?.trim() ? [/;\s*$/.test(attributes) ? attributes : `${attributes}\n;`] : [];
  return [...own, geometry, ...lines, "RetryCount = 0; ShallowRetryCount = 0; IgnoreProbes = true;", ""].join("\n");
}

export function specOf(jdl: string): JobSpec {
  const file = readJobText("attributes", jdl, { dialect: "glite" });
  refuseObstacles(file);
  const [job] = file.jobs;
  if (job === undefined || file.type !== "job") throw new InputError("attributes: a probe is a single job");
  const { payload } = job.spec;
  return { ...job.spec, payload: { ...payload, stdout: null, stderr: null }, isProbe: true };
}

/** The key is in each file, so that no two runs share one, and the broker can remove them with the job. */
export function submissionFor(jdl: string, key: string): ProbeSubmission {
  const texts = {
    [SCRIPT_NAME]: `${JOB_SCRIPT}# ${key}\n`,
    "hooks.sh": `${HOOKS}# ${key}\n`,
    "probe.c": `${PROGRAM_SOURCE}/* ${key} */\n`,
  };
  const contents = new Map<string, Buffer>();
  const inputs = Object.entries(texts).map(([path, text]) => {
    const content = Buffer.from(text);
    const sha256 = createHash("sha256").update(content).digest("hex");
    contents.set(sha256, content);
    return { path, sha256, bytes: content.length, executable: path === SCRIPT_NAME };
  });
  return { submission: { key, jobs: [{ spec: specOf(jdl), inputs }] }, contents };
}

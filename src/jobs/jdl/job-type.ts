// JobType and SubJobType: how the program is launched, on how many sites, and whether the job is a sweep.

import { didYouMean } from "../../base/text.ts";
import type { Payload } from "../../contracts/job-spec.ts";
import type { Description } from "./description.ts";
import { fail, quote } from "./source.ts";

type Launch = Payload["launch"];

const LAUNCHES: ReadonlyMap<string, Launch> = new Map([
  ["normal", "once"],
  ["plain", "once"],
  ["parallel", "mpi"],
  ["mpi", "mpi"],
  ["mpich", "mpich"],
  ["mpich2", "mpich"],
  ["mpich-p4", "mpich"],
  ["openmpi", "openmpi"],
  // These two say that the job may span sites. The MPI is the program's own.
  ["mpich-g2", "mpi"],
  ["pacx-mpi", "mpi"],
]);
const ACROSS_SITES = ["mpich-g2", "pacx-mpi"];
const WITHDRAWN = ["checkpointable", "partitionable"];
const TYPES = [...LAUNCHES.keys(), "parametric", "interactive"];

export const ONLY_MPI_SPANS = 'only an MPI job can span sites, such as one of JobType = "MPI"';

export function hasJobType(job: Description, type: string): boolean {
  return job.texts("JobType").some(({ text }) => text.trim().toLowerCase() === type);
}

export function readLaunch(job: Description): Launch {
  const type = launchOf(job, "JobType");
  const subType = launchOf(job, "SubJobType");
  if (isFlavour(type) && subType !== undefined && subType !== type) {
    fail(job.at("SubJobType"), `SubJobType contradicts JobType, which asks for ${type}`);
  }
  return subType ?? type ?? "once";
}

/** Whether the job's ranks may be spread over several sites. */
export function readSpan(job: Description, launch: Launch): boolean {
  const isImplied = [...job.texts("JobType"), ...job.texts("SubJobType")].some(({ text }) =>
    ACROSS_SITES.includes(text.trim().toLowerCase()),
  );
  const span = job.flag("SpanSites") ?? isImplied;
  if (span && launch === "once") {
    fail(job.at(isImplied ? "SubJobType" : "SpanSites"), ONLY_MPI_SPANS);
  }
  return span;
}

function isFlavour(launch: Launch | undefined): boolean {
  return launch === "mpich" || launch === "openmpi";
}

/** Of several types in a list, the one that says most. */
function launchOf(job: Description, attribute: string): Launch | undefined {
  let chosen: Launch | undefined;
  for (const entry of job.texts(attribute)) {
    const type = entry.text.trim().toLowerCase();
    if (WITHDRAWN.includes(type)) fail(entry, `${attribute}: Drover does not run ${type} jobs; write "Normal"`);
    if (!TYPES.includes(type)) {
      const hint = didYouMean(type, TYPES);
      const unknown = `${attribute}: there is no type ${quote(entry.text)}`;
      if (job.dialect === "glite") fail(entry, unknown + (hint || `; the types are ${TYPES.join(", ")}`));
      // To DIRAC it is a label, of which each community has its own.
      if (hint) job.findings.warnings.add(entry, `${attribute}: ${quote(entry.text)} is taken for a label${hint}`);
    }
    const launch = LAUNCHES.get(type);
    if (isFlavour(chosen) && isFlavour(launch) && chosen !== launch) fail(entry, `${attribute} names two MPIs`);
    if (launch !== undefined && (isFlavour(launch) || chosen === undefined || chosen === "once")) chosen = launch;
  }
  return chosen;
}

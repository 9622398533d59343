// The outputs and warnings of a job's latest attempt, or of all the parts of its latest set.

import type { SandboxFile } from "../../contracts/job-spec.ts";
import { foldersOf } from "../../runner/passed-files.ts";
import type { Attempt, Job } from "../lifecycle/job.ts";
import { partsWith } from "./parts.ts";

/** In the runner's words. */
const MISSING_OUTPUT = /^the output .* was not made$|^no output matches /;

export interface Result {
  /** Under the name that the job's owner sees. */
  readonly file: SandboxFile;
  readonly attempt: Attempt;
  /** In that attempt's folder. */
  readonly path: string;
}

/** A file keeps its name unless an earlier part has another of that name. It is then in a folder named after its site. */
export function resultsOf(job: Job, last: Attempt | undefined): Result[] {
  if (last === undefined) return [];
  if (last.part === undefined) return last.outputs.map((file) => ({ file, attempt: last, path: file.path }));
  const results = new Map<string, Result>();
  const folders = new Set<string>();
  const isFree = (name: string): boolean =>
    !results.has(name) && !folders.has(name) && !foldersOf(name).some((folder) => results.has(folder));
  const add = (name: string, file: SandboxFile, attempt: Attempt): void => {
    results.set(name, { file: { ...file, path: name }, attempt, path: file.path });
    for (const folder of foldersOf(name)) folders.add(folder);
  };
  const displaced: { file: SandboxFile; attempt: Attempt }[] = [];
  for (const attempt of partsWith(job, last)) {
    for (const file of attempt.outputs) {
      if (isFree(file.path)) add(file.path, file, attempt);
      else if (results.get(file.path)?.file.sha256 !== file.sha256) displaced.push({ file, attempt });
    }
  }
  for (const { file, attempt } of displaced) {
    let folder = attempt.site.replace(/[^\w.-]|^\./g, "_");
    while (!isFree(`${folder}/${file.path}`)) folder += "_";
    add(`${folder}/${file.path}`, file, attempt);
  }
  return [...results.values()];
}

export function outputsOf(job: Job, last: Attempt | undefined): SandboxFile[] {
  return resultsOf(job, last).map(({ file }) => file);
}

/** An output need be made at only one of the sites. */
export function warningsOf(job: Job, last: Attempt | undefined): string[] {
  if (last?.part === undefined) return [...(last?.warnings ?? [])];
  const parts = partsWith(job, last);
  const isGeneral = (warning: string): boolean => parts.every(({ warnings }) => warnings.includes(warning));
  const own = parts.flatMap(({ site, warnings }) =>
    warnings.filter((text) => !isGeneral(text) && !MISSING_OUTPUT.test(text)).map((text) => `at ${site}: ${text}`),
  );
  return [...last.warnings.filter(isGeneral), ...own];
}

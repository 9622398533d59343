// `drover import jobs`: loads accounting records into a head's history, whether or not it is running.

import { accountingRecords } from "../archive/job-files.ts";
import { JobHistory } from "../archive/job-history.ts";
import { InputError } from "../base/errors.ts";
import { makeHome } from "../base/home.ts";
import type { EndedRun } from "../contracts/jobs.ts";
import { readEnrolment } from "../fleet/agent-home.ts";
import { loadConfig } from "./config.ts";
import { openHeadStore } from "./head-home.ts";

export interface ImportedJobs {
  readonly file: string;
  added: number;
  known: number;
  skipped: number;
  invalid: number;
  /** The first of the invalid records. */
  readonly faults: { readonly line: number; readonly cause: string }[];
  /** Why it was not read to its end. */
  error: string | null;
}

const MOST_FAULTS_TOLD = 100;
const RUNS_A_WRITE = 500;

/** Neither a bad record nor a bad file stops the others. */
export async function importJobs(
  home: string,
  configFile: string | undefined,
  paths: readonly string[],
): Promise<ImportedJobs[]> {
  if (readEnrolment(home)) throw new InputError(`${home} is an agent's home; run this on the head`);
  makeHome(home);
  const store = await openHeadStore(home, loadConfig(home, configFile));
  try {
    const results: ImportedJobs[] = [];
    for (const path of paths) results.push(await importFile(new JobHistory(store), path));
    return results;
  } finally {
    await store.destroy();
  }
}

async function importFile(history: JobHistory, file: string): Promise<ImportedJobs> {
  const result: ImportedJobs = { file, added: 0, known: 0, skipped: 0, invalid: 0, faults: [], error: null };
  const runs: EndedRun[] = [];
  const write = async (): Promise<void> => {
    const { length: added } = await history.addEnded(runs);
    result.added += added;
    result.known += runs.splice(0).length - added;
  };
  try {
    for await (const record of accountingRecords(file)) {
      if (record.kind === "run") runs.push(record.run);
      else result[record.kind] += 1;
      if (record.kind === "invalid" && result.invalid <= MOST_FAULTS_TOLD) {
        result.faults.push({ line: record.line, cause: record.cause });
      }
      if (runs.length >= RUNS_A_WRITE) await write();
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    result.error = error.message;
  }
  await write();
  return result;
}

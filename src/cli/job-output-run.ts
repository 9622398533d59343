// `drover job output`.

import { resolve } from "node:path";
import { DroverError, InputError, messageOf } from "../base/errors.ts";
import { makeFolders } from "../base/files.ts";
import { oneLine, plural } from "../base/text.ts";
import { findJobOrGroup, readOutput, showJob } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { isGroup, type JobGroup } from "../client/job-group.ts";
import { outputFolders } from "../client/output-folders.ts";
import { saveOutput } from "../client/save-output.ts";
import { isOver, type JobDetail } from "../contracts/broker.ts";
import type { SandboxFile } from "../contracts/job-spec.ts";
import { brokerFor } from "./job-broker.ts";
import { standingOf } from "./job-text.ts";
import { type JsonOption, note, print } from "./output.ts";
import { Progress } from "./progress.ts";

/** A sweep's small files would otherwise each wait for a round trip to the head. */
const JOBS_AT_ONCE = 4;

export async function output(
  id: string,
  flags: JsonOption & { dir?: string },
  configFile: string | undefined,
): Promise<void> {
  const session = brokerFor(configFile);
  const found = await session.call((broker) => findJobOrGroup(broker, id));
  if (!isGroup(found) && !isOver(found.state)) {
    const meanwhile = `\`drover job wait ${found.id}\` waits for it, and \`drover job logs ${found.id}\` shows what it prints`;
    throw new DroverError(`${found.id} is not over: ${standingOf(found)}. ${meanwhile}`);
  }
  if (flags.dir !== undefined) prepareFolder(flags.dir);
  const files = await fetchOutput(session, found, flags.dir ?? found.id);
  if (flags.json) print(JSON.stringify({ ...found, files }, null, 2));
  else if (files.length > 0) print(...files.map((path) => oneLine(path, 4096)));
  if (!isGroup(found)) for (const warning of found.warnings) note(oneLine(`warning: ${warning}`, 2500));
  if (isGroup(found) && !isOver(found.state)) {
    const open = found.jobs.filter(({ state }) => !isOver(state));
    throw new DroverError(`the output of ${plural(open.length, "job")} is still to come`);
  }
}

/** For `--dir`, before any waiting or fetching. */
export function prepareFolder(dir: string): void {
  try {
    makeFolders(dir);
  } catch (cause) {
    throw new InputError(`--dir: ${messageOf(cause)}`, { cause });
  }
}

/** Each job of a group gets a folder with its name. Gives the paths. */
export async function fetchOutput(session: BrokerSession, found: JobDetail | JobGroup, dir: string): Promise<string[]> {
  const jobs = isGroup(found) ? await endedJobsOf(session, found) : [found];
  const folders = outputFolders(isGroup(found) ? found.jobs : []);
  const files = jobs.flatMap(({ outputs }) => outputs);
  if (files.length === 0) note(`${found.id} has no output files; \`drover job logs\` shows what a job has printed.`);

  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const progress = new Progress();
  let fetched = 0;

  async function fetchFile(id: string, file: SandboxFile): Promise<string> {
    const target = folders.has(id) ? { ...file, path: `${folders.get(id)}/${file.path}` } : file;
    let counted = 0;
    const onBytes = (bytes: number): void => {
      fetched += bytes - counted;
      counted = bytes;
      progress.showBytes("fetching output", fetched, totalBytes);
    };
    const { path, movedAside } = await session.call((broker) =>
      saveOutput(resolve(dir), target, () => readOutput(broker, id, file.path), onBytes),
    );
    onBytes(file.bytes);
    if (movedAside !== undefined) {
      progress.clear();
      note(oneLine(`the earlier ${target.path} is kept as ${movedAside}`, 4096));
    }
    return path;
  }

  async function fetchJob({ id, outputs }: JobDetail): Promise<string[]> {
    const paths: string[] = [];
    for (const file of outputs) paths.push(await fetchFile(id, file));
    return paths;
  }

  try {
    return (await severalAtOnce(jobs, fetchJob)).flat();
  } finally {
    progress.clear();
  }
}

/** Those that have been at a site, and so may have files. */
async function endedJobsOf(session: BrokerSession, { jobs }: JobGroup): Promise<JobDetail[]> {
  const ended = jobs.filter(({ state, site }) => isOver(state) && site !== null);
  const progress = new Progress();
  let asked = 0;
  try {
    return await severalAtOnce(ended, ({ id }) => {
      asked++;
      progress.showOften(() => `listing output: job ${asked} of ${ended.length}`);
      return session.call((broker) => showJob(broker, id));
    });
  } finally {
    progress.clear();
  }
}

/** In the order of the items. After a failure, no more is begun. */
async function severalAtOnce<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  let hasFailed = false;
  async function takeTurns(): Promise<void> {
    for (const [place, item] of queue) {
      if (hasFailed) return;
      results[place] = await work(item);
    }
  }
  try {
    await Promise.all(Array.from({ length: JOBS_AT_ONCE }, takeTurns));
  } catch (error) {
    hasFailed = true;
    throw error;
  }
  return results;
}

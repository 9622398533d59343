// `drover job output`.

import { resolve } from "node:path";
import { DroverError } from "../base/errors.ts";
import { oneLine, plural } from "../base/text.ts";
import { findJobOrGroup, readOutput, showJob } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { isGroup, type JobGroup } from "../client/job-group.ts";
import { saveOutput } from "../client/save-output.ts";
import { isOver, type JobDetail } from "../contracts/broker.ts";
import { brokerFor } from "./job-broker.ts";
import { standingOf } from "./job-text.ts";
import { type JsonOption, note, print } from "./output.ts";
import { Progress } from "./progress.ts";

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
  const files = await fetchOutput(session, found, flags.dir ?? found.id);
  if (flags.json) print(JSON.stringify({ ...found, files }, null, 2));
  else if (files.length > 0) print(...files.map((path) => oneLine(path, 4096)));
  if (!isGroup(found)) for (const warning of found.warnings) note(oneLine(`warning: ${warning}`, 2500));
  if (isGroup(found) && !isOver(found.state)) {
    const open = found.jobs.filter(({ state }) => !isOver(state));
    throw new DroverError(`the output of ${plural(open.length, "job")} is still to come`);
  }
}

/** Each job of a group gets a folder of its own. Gives the paths. */
export async function fetchOutput(session: BrokerSession, found: JobDetail | JobGroup, dir: string): Promise<string[]> {
  const jobs = isGroup(found) ? [] : [found];
  for (const { id, state } of isGroup(found) ? found.jobs : []) {
    if (isOver(state)) jobs.push(await session.call((broker) => showJob(broker, id)));
  }
  const wanted = jobs.flatMap(({ id, outputs }) => outputs.map((file) => ({ id, file })));
  if (wanted.length === 0) note(`${found.id} has no output files; \`drover job logs\` shows what a job has printed.`);

  const totalBytes = wanted.reduce((sum, { file }) => sum + file.bytes, 0);
  const progress = new Progress();
  const paths: string[] = [];
  let fetched = 0;
  try {
    for (const { id, file } of wanted) {
      const target = isGroup(found) ? { ...file, path: `${id}/${file.path}` } : file;
      const onBytes = (bytes: number): void => progress.showBytes("fetching output", fetched + bytes, totalBytes);
      const { path, movedAside } = await session.call((broker) =>
        saveOutput(resolve(dir), target, () => readOutput(broker, id, file.path), onBytes),
      );
      if (movedAside !== undefined) {
        progress.clear();
        note(oneLine(`the earlier ${target.path} is kept as ${movedAside}`, 4096));
      }
      fetched += file.bytes;
      paths.push(path);
    }
  } finally {
    progress.clear();
  }
  return paths;
}

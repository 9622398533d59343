// `drover job submit`.

import { oneLine, plural } from "../base/text.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { hasSucceeded } from "../client/job-group.ts";
import { type Dialect, type JobFile, readJobFile, refuseObstacles } from "../jobs/jdl/job-file.ts";
import type { InteractiveFlags } from "./job-attach-run.ts";
import { brokerFor } from "./job-broker.ts";
import { kindOf } from "./job-group-text.ts";
import { fetchOutput, prepareFolder } from "./job-output-run.ts";
import { send } from "./job-send.ts";
import { noteIfUnplaced, waitForEnd } from "./job-wait.ts";
import { type JsonOption, note, print, report } from "./output.ts";

interface Flags extends JsonOption {
  readonly dialect?: Dialect;
  readonly span?: boolean;
  readonly wait?: boolean;
  readonly dir?: string;
}

export async function submit(
  path: string,
  flags: Flags & InteractiveFlags,
  configFile: string | undefined,
): Promise<void> {
  const { dialect, dir, span } = flags;
  const file = readJobFile(path, { dialect, span });
  if (file.warnings.length > 0) note(...file.warnings);
  noteNamedFiles(file);
  if (dir !== undefined) prepareFolder(dir);
  const session = brokerFor(configFile, { placesJobs: true });
  refuseObstacles(file);
  const [first] = file.jobs;
  if (first?.spec.payload.console) {
    const { submitInteractive } = await import("./job-attach-run.ts");
    const job = { ...first, spec: { ...first.spec, wait: flags.wait || first.spec.wait } };
    // A program that asks for JSON wants the id, unless it also asks for the end.
    const detach = flags.detach || (flags.json && !flags.wait && dir === undefined);
    return await submitInteractive(session, job, { ...flags, detach, printsId: true });
  }
  const submitted = await send(session, file);
  if (submitted.jobs.length > 1) note(`${submitted.id} is a ${kindOf(file)}`);
  if (flags.wait || dir !== undefined) return await seeThrough(session, submitted.id, flags);
  report(flags, submitted, () => [submitted.id]);
  if (submitted.jobs.length === 1) await noteIfUnplaced(session, submitted.id);
}

/** Waits for the end, and fetches the output if a folder is given. */
export async function seeThrough(session: BrokerSession, id: string, flags: Flags): Promise<void> {
  const { dir } = flags;
  if (!flags.json) print(id);
  const ended = await waitForEnd(session, id);
  const files = dir === undefined ? undefined : await fetchOutput(session, ended, dir);
  if (flags.json) print(JSON.stringify({ ...ended, files }, null, 2));
  else if (files?.length) note(`${plural(files.length, "file")} in ${dir}`);
  if (!hasSucceeded(ended)) process.exitCode = 1;
}

/** Nobody has listed them, so the user is told. */
export function noteNamedFiles({ jobs }: JobFile): void {
  const found = jobs.flatMap(({ inputs }) => inputs.filter(({ within }) => within !== undefined));
  const named = new Set(found.map(({ pattern }) => pattern));
  if (named.size > 0) note(`sending what the script names: ${oneLine([...named].join(", "), 300)}`);
}

// `drover job resubmit`.

import { randomUUID } from "node:crypto";
import { plural } from "../base/text.ts";
import { resubmitJobs } from "../client/workflow.ts";
import { type Dialect, readJobFile } from "../jobs/jdl/job-file.ts";
import { brokerFor } from "./job-broker.ts";
import { prepareFolder } from "./job-output-run.ts";
import { send } from "./job-send.ts";
import { noteNamedFiles, seeThrough } from "./job-submit-run.ts";
import { type JsonOption, note, report } from "./output.ts";

interface Flags extends JsonOption {
  readonly dialect?: Dialect;
  readonly from?: string[];
  readonly wait?: boolean;
  readonly dir?: string;
}

export async function resubmit(
  id: string,
  path: string | undefined,
  flags: Flags,
  configFile: string | undefined,
): Promise<void> {
  const { dialect, dir, from } = flags;
  const file = path === undefined ? undefined : readJobFile(path, { dialect });
  if (file?.warnings.length) note(...file.warnings);
  if (file) noteNamedFiles(file);
  if (dir !== undefined) prepareFolder(dir);
  const session = brokerFor(configFile, { placesJobs: true });
  const key = randomUUID();
  const again = await (file
    ? send(session, file, (broker, submission) => resubmitJobs(broker, id, { ...submission, from }))
    : session.call((broker) => resubmitJobs(broker, id, { key, from })));
  note(`${plural(again.jobs.length, "job")} of ${id} will run again`);
  if (flags.wait || dir !== undefined) return await seeThrough(session, id, flags);
  report(flags, again, () => [id]);
}

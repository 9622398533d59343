// `drover job resubmit`.

import { randomUUID } from "node:crypto";
import { plural } from "../base/text.ts";
import { hasSucceeded } from "../client/job-group.ts";
import { resubmitJobs } from "../client/workflow.ts";
import { type Dialect, readJobFile } from "../jobs/jdl/job-file.ts";
import { brokerFor } from "./job-broker.ts";
import { noteNamedFiles, send } from "./job-submit-run.ts";
import { waitForEnd } from "./job-wait.ts";
import { type JsonOption, note, print, report } from "./output.ts";

interface Flags extends JsonOption {
  readonly dialect?: Dialect;
  readonly from?: string[];
  readonly wait?: boolean;
}

export async function resubmit(
  id: string,
  path: string | undefined,
  flags: Flags,
  configFile: string | undefined,
): Promise<void> {
  const { dialect, from } = flags;
  const file = path === undefined ? undefined : readJobFile(path, { dialect });
  if (file?.warnings.length) note(...file.warnings);
  if (file) noteNamedFiles(file);
  const session = brokerFor(configFile, { placesJobs: true });
  const key = randomUUID();
  const again = await (file
    ? send(session, file, (broker, submission) => resubmitJobs(broker, id, { ...submission, from }))
    : session.call((broker) => resubmitJobs(broker, id, { key, from })));
  note(`${plural(again.jobs.length, "job")} of ${id} will run again`);
  if (!flags.wait) return report(flags, again, () => [id]);

  if (!flags.json) print(id);
  const ended = await waitForEnd(session, id);
  if (flags.json) print(JSON.stringify(ended, null, 2));
  if (!hasSucceeded(ended)) process.exitCode = 1;
}

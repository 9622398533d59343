// Waits for the end of a job or a group, and says on standard error how it fares.

import { setTimeout as pause } from "node:timers/promises";
import { oneLine } from "../base/text.ts";
import { findJobOrGroup, nextNews, readGroup, showJob } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import type { Connection } from "../client/connection.ts";
import { hasSucceeded, isGroup, type JobGroup } from "../client/job-group.ts";
import { isOver, type JobDetail } from "../contracts/broker.ts";
import { GroupNews } from "./job-group-news.ts";
import { progressLines, resubmissionAdvice } from "./job-group-text.ts";
import { standingOf, transferOf } from "./job-text.ts";
import { note } from "./output.ts";
import { Progress } from "./progress.ts";

const INTERRUPTED = 130;
const GROUP_PAUSE_MS = 300;
const GROUP_PAUSE_MS_A_JOB = 0.5;
const PLACED_WITHIN_MS = 5000;
const PLACED_PAUSE_MS = 30;

export async function waitForEnd(session: BrokerSession, id: string): Promise<JobDetail | JobGroup> {
  const found = await session.call((broker) => findJobOrGroup(broker, id));
  const progress = new Progress();
  const leave = (): void => {
    progress.clear();
    note(
      `${found.id} goes on. \`drover job wait ${found.id}\` waits again, and \`drover job cancel ${found.id}\` ends it.`,
    );
    process.exit(INTERRUPTED);
  };
  process.once("SIGINT", leave);
  try {
    const ended = isGroup(found)
      ? await followGroup(session, found, progress)
      : await followJob(session, found, progress);
    if (!hasSucceeded(ended) && ended.state !== "cancelled") note(`\`drover job why ${ended.id}\` says more.`);
    if (isGroup(ended)) for (const advice of resubmissionAdvice(ended)) note(advice);
    return ended;
  } finally {
    process.off("SIGINT", leave);
  }
}

/** sbatch refuses a mistyped partition at once. Here the job would wait for a day, so its owner is told. */
export async function noteIfUnplaced(session: BrokerSession, id: string): Promise<void> {
  const deadline = performance.now() + PLACED_WITHIN_MS;
  do {
    // The job is submitted, whatever becomes of this question.
    const job = await session.call((broker) => showJob(broker, id)).catch(() => undefined);
    if (job === undefined || job.attempts.length > 0) return;
    if (job.state !== "submitted") return note(`${id}: ${standingOf(job)}`);
    if (job.reason !== null) return;
    await pause(PLACED_PAUSE_MS);
  } while (performance.now() < deadline);
}

async function followJob(session: BrokerSession, { id }: JobDetail, progress: Progress): Promise<JobDetail> {
  const failuresTold = new Set<number>();
  let seen: string | undefined;
  let told = "";
  for (;;) {
    const { version, job } = await session.insist((broker) => nextNews(broker, id, seen));
    seen = version;
    progress.clear();
    for (const { number, site, outcome, reason } of job.attempts) {
      if (!["shallow", "deep"].includes(outcome) || failuresTold.has(number)) continue;
      failuresTold.add(number);
      note(oneLine(`${id}: attempt ${number} at ${site} has failed: ${reason}`, 2500));
    }
    const standing = standingOf(job);
    if (standing !== told) note(`${id}: ${standing}`);
    told = standing;
    if (isOver(job.state)) {
      for (const warning of job.warnings) note(oneLine(`${id}: warning: ${warning}`, 2500));
      return job;
    }
    const transfer = transferOf(job);
    if (transfer !== undefined) progress.show(transfer);
  }
}

async function followGroup(session: BrokerSession, first: JobGroup, progress: Progress): Promise<JobGroup> {
  const news = new GroupNews();
  const read = (broker: Connection): Promise<JobGroup> =>
    readGroup(broker, first.id).catch((error: unknown) => {
      // The session is about to say that the broker is away.
      progress.clear();
      throw error;
    });
  for (let group = first; ; group = await session.insist(read)) {
    if (isOver(group.state)) {
      progress.clear();
      note(...(progress.isShown ? progressLines(group, progress.room) : news.atEnd(group)));
      return group;
    }
    if (progress.isShown) progress.show(...progressLines(group, progress.room));
    else for (const line of news.since(group, performance.now())) note(line);
    await pause(GROUP_PAUSE_MS + group.jobs.length * GROUP_PAUSE_MS_A_JOB);
  }
}

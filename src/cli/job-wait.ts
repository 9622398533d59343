// Waits for the end of a job or a group, and says on standard error how it fares.

import { setTimeout as pause } from "node:timers/promises";
import { oneLine } from "../base/text.ts";
import { findJobOrGroup, nextNews, readGroup } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { hasSucceeded, isGroup, type JobGroup } from "../client/job-group.ts";
import { isOver, type JobDetail } from "../contracts/broker.ts";
import { standingOf, tallyOf, transferOf } from "./job-text.ts";
import { note } from "./output.ts";
import { Progress } from "./progress.ts";

const INTERRUPTED = 130;
const GROUP_PAUSE_MS = 300;
const GROUP_PAUSE_MS_A_JOB = 1;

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
    return ended;
  } finally {
    process.off("SIGINT", leave);
  }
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
  let group = first;
  while (!isOver(group.state)) {
    progress.show(`${group.id}: ${tallyOf(group)}`);
    await pause(GROUP_PAUSE_MS + group.jobs.length * GROUP_PAUSE_MS_A_JOB);
    group = await session.insist((broker) => readGroup(broker, first.id));
  }
  progress.clear();
  note(`${group.id}: ${tallyOf(group)}`);
  return group;
}

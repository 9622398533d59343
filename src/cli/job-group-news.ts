// A group's progress as plain lines, for a log file or a pipe: only what is new, and never a flood.

import { oneLine } from "../base/text.ts";
import { causesIn, isOnItsWay, type JobGroup, tallyOf } from "../client/job-group.ts";
import { causeText, headlineOf, nodeStanding } from "./job-group-text.ts";

/** A larger group is told in counts. */
const MAX_JOBS_ONE_BY_ONE = 30;
const COUNTS_EVERY_MS = 10_000;
const CAUSES_WITH_COUNTS = 3;

export class GroupNews {
  /** The last line about each job or cause. */
  private readonly told = new Map<string, string>();
  private countedAt = Number.NEGATIVE_INFINITY;

  /** `now` is in ms, on any steady clock. */
  since(group: JobGroup, now: number): string[] {
    const lines = group.jobs.length <= MAX_JOBS_ONE_BY_ONE ? this.ofEachJob(group) : this.inCounts(group, now);
    return lines.map((line) => oneLine(`${group.id}: ${line}`, 2500));
  }

  atEnd(group: JobGroup): string[] {
    this.told.set(group.id, tallyOf(group.jobs));
    return [...this.since(group, Number.POSITIVE_INFINITY), headlineOf(group)];
  }

  private ofEachJob({ jobs }: JobGroup): string[] {
    const settled = jobs.filter((job) => !isOnItsWay(job));
    return settled.flatMap((job) => this.ifNew(job.id, `${oneLine(job.name, 80)}: ${nodeStanding(job)}`));
  }

  private inCounts(group: JobGroup, now: number): string[] {
    if (now - this.countedAt < COUNTS_EVERY_MS) return [];
    const causes = causesIn(group).slice(0, CAUSES_WITH_COUNTS);
    const lines = [
      ...this.ifNew(group.id, tallyOf(group.jobs)),
      ...causes.flatMap((cause) => (this.isNew(nodeStanding(cause.job), "") ? causeText(cause) : [])),
    ];
    if (lines.length > 0) this.countedAt = now;
    return lines;
  }

  private ifNew(subject: string, line: string): string[] {
    return this.isNew(subject, line) ? [line] : [];
  }

  private isNew(subject: string, line: string): boolean {
    const before = this.told.get(subject);
    this.told.set(subject, line);
    return before !== line;
  }
}

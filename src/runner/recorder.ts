// Keeps an attempt's record.json up to date, and within the bounds of its schema.

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Clock, sleep } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { RunRecord, StageOutcome } from "../contracts/attempt.ts";
import type { SandboxFile } from "../contracts/job-spec.ts";
import type { AttemptFolder } from "./attempt-folder.ts";

export type RunEnd = NonNullable<RunRecord["end"]>;

const MAX_TEXT = 2000;
const MAX_WARNINGS = 100;
const RESERVE_BYTES = 128 << 10;
const PAUSES_BEFORE_RETRY_MS = [200, 1000, 5000, 20_000];

export class Recorder {
  private readonly record: RunRecord;
  /** Given back before the end is recorded, so that a job that fills the disk can still be accounted for. */
  private readonly reserve: string;
  private warningCount = 0;

  constructor(
    private readonly folder: AttemptFolder,
    hosts: string,
    private readonly clock: Clock,
  ) {
    this.record = { hosts, payloadStarted: false, stages: [], end: null, outputs: [], warnings: [] };
    this.reserve = join(folder.path, "reserve");
  }

  /** Throws if the record cannot be written: the payload must then not start. */
  beforePayload(): void {
    try {
      writeFileSync(this.reserve, Buffer.alloc(RESERVE_BYTES, "reserve"));
      this.folder.writeRecord({ ...this.record, payloadStarted: true });
    } catch (cause) {
      throw new Error(`the record in ${this.folder.path} cannot be written: ${messageOf(cause)}`, { cause });
    }
    this.record.payloadStarted = true;
  }

  /** Only where it is certain that no process of the payload ever was. */
  payloadDidNotStart(): void {
    this.record.payloadStarted = false;
  }

  /** A stage is listed once, with its latest status and the time at which it began. */
  stage(stage: StageOutcome["stage"], status: StageOutcome["status"], message = ""): void {
    const known = this.record.stages.find((outcome) => outcome.stage === stage);
    const latest = { status, message: oneLine(message, MAX_TEXT) };
    if (known) Object.assign(known, latest);
    else this.record.stages.push({ stage, ...latest, time: new Date(this.clock.now()).toISOString() });
    try {
      this.folder.writeRecord(this.record);
    } catch {
      // Progress is for people. The job goes on, and its end is written with more care.
    }
  }

  hasStage(stage: StageOutcome["stage"]): boolean {
    return this.record.stages.some((outcome) => outcome.stage === stage);
  }

  /** It is written with the next stage. */
  checkpoint(state: RunRecord["checkpoint"]): void {
    this.record.checkpoint = state;
  }

  failOpenStages(message: string): void {
    for (const { stage, status } of this.record.stages) if (status === "running") this.stage(stage, "failed", message);
  }

  warn(message: string): void {
    const { warnings } = this.record;
    this.warningCount++;
    if (this.warningCount <= MAX_WARNINGS) warnings.push(oneLine(message, MAX_TEXT));
    else warnings[MAX_WARNINGS - 1] = `${this.warningCount - MAX_WARNINGS + 1} more warnings`;
  }

  async finish(end: RunEnd, outputs: readonly SandboxFile[]): Promise<void> {
    this.record.end = end.kind === "failed" ? { ...end, reason: oneLine(end.reason, MAX_TEXT) } : end;
    this.record.outputs = [...outputs];
    for (const pause of PAUSES_BEFORE_RETRY_MS) {
      try {
        rmSync(this.reserve, { force: true });
        this.folder.writeRecord(this.record);
        return;
      } catch {
        await sleep(this.clock, pause);
      }
    }
    this.folder.writeRecord(this.record);
  }
}

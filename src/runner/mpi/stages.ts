// Reports each stage as it begins and ends, and remembers which one a failure belongs to.

import { oneLine } from "../../base/text.ts";
import type { StageOutcome } from "../../contracts/attempt.ts";
import type { MpiStage } from "./request.ts";

export const MAX_MESSAGE_LENGTH = 2000;

export class Stages {
  current: MpiStage = "scheduler";
  private readonly told = new Map<MpiStage, StageOutcome>();
  private warnings: string[] = [];

  constructor(private readonly tell: (outcome: StageOutcome) => void = () => {}) {}

  begin(stage: MpiStage): void {
    this.reopen(stage);
    this.end("running", "");
  }

  /** Goes back to a stage, of which more is known now. It is told again only if its outcome changes. */
  reopen(stage: MpiStage): void {
    this.current = stage;
    this.warnings = [];
  }

  /** The current stage then ends as a warning, unless it fails. */
  warn(text: string): void {
    this.warnings.push(text);
  }

  end(status: StageOutcome["status"], message: string): void {
    const before = this.told.get(this.current);
    const isDoubtful = this.warnings.length > 0 && status !== "failed";
    const outcome: StageOutcome = {
      stage: this.current,
      status: isDoubtful ? "warning" : status,
      message: oneLine([message, ...this.warnings].filter(Boolean).join("; "), MAX_MESSAGE_LENGTH),
      time: before?.time ?? new Date().toISOString(),
    };
    if (outcome.status === before?.status && outcome.message === before.message) return;
    this.told.set(this.current, outcome);
    this.tell(outcome);
  }
}

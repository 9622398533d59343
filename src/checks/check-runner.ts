// Runs one check, never twice at once. Whatever goes wrong in it is an unknown result.

import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { CheckResult } from "../contracts/health.ts";
import type { Culprits } from "../contracts/step-site.ts";
import { type Judge, type Surroundings, unknown, type Verdict } from "./check-kind.ts";
import type { CheckDefinition } from "./definitions.ts";

export class CheckRunner {
  private judge: Judge | undefined;
  private readonly onClear: (() => void)[] = [];
  private readonly onClose: (() => void)[] = [];
  private readonly onGpuReset: ((addresses: readonly string[]) => void)[] = [];
  private readonly onRepair: (() => void)[] = [];
  /** A counted fault that waits for a repair. */
  private standing: Verdict | undefined;
  private blamed: Verdict["culprits"];
  private outstanding: Promise<CheckResult> | undefined;

  constructor(
    readonly definition: CheckDefinition,
    private readonly surroundings: Surroundings,
    private readonly wake: () => void = () => {},
  ) {}

  get busy(): boolean {
    return this.outstanding !== undefined;
  }

  /** Only while it is not busy. A promise, for a slow check, never rejects. */
  run(): CheckResult | Promise<CheckResult> {
    try {
      this.judge ??= this.definition.logic.start(this.surroundings, {
        wake: this.wake,
        onClear: (forget) => this.onClear.push(forget),
        onRepair: (forget) => this.onRepair.push(forget),
        onGpuReset: (forget) => this.onGpuReset.push(forget),
        onClose: (release) => this.onClose.push(release),
      });
      const verdict = this.judge();
      if (!(verdict instanceof Promise)) return this.resultOf(verdict);
      this.outstanding = verdict
        .catch((error: unknown) => unknown(messageOf(error)))
        .then((late) => {
          this.outstanding = undefined;
          return this.resultOf(late);
        });
      return this.outstanding;
    } catch (error) {
      return this.resultOf(unknown(messageOf(error)));
    }
  }

  /** The result of a run that begins after this call. */
  async runFresh(): Promise<CheckResult> {
    if (this.outstanding !== undefined) await this.outstanding;
    return this.outstanding ?? this.run();
  }

  get remembersFaults(): boolean {
    return this.onClear.length > 0;
  }

  clear(): void {
    this.standing = undefined;
    for (const forget of this.onClear) forget();
  }

  /** After a step: what the check counts starts again. */
  repaired(): void {
    this.standing = undefined;
    for (const forget of this.onRepair) forget();
  }

  /** Of the latest run. */
  culprits(): Culprits {
    return this.blamed?.() ?? {};
  }

  forgetGpus(addresses: readonly string[]): void {
    for (const forget of this.onGpuReset) forget(addresses);
  }

  close(): void {
    for (const release of this.onClose.splice(0)) release();
  }

  /** A drained node is idle, so its counts would pass by themselves while its ladder waits. */
  private withStanding(verdict: Verdict): Verdict {
    const { counted, culprits } = verdict;
    if (counted !== undefined && this.definition.repair.length > 0) {
      this.standing = { status: "critical", message: `${counted}, and has not been repaired since`, culprits };
    }
    return verdict.status === "critical" ? verdict : (this.standing ?? verdict);
  }

  private resultOf(verdict: Verdict): CheckResult {
    const { status, message, culprits } = this.withStanding(verdict);
    this.blamed = culprits;
    const { id, severity } = this.definition;
    return { id, status: status === "critical" ? severity : status, message: oneLine(message) };
  }
}

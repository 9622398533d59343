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
    for (const forget of this.onClear) forget();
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

  private resultOf({ status, message, culprits }: Verdict): CheckResult {
    this.blamed = culprits;
    const { id, severity } = this.definition;
    return { id, status: status === "critical" ? severity : status, message: oneLine(message) };
  }
}

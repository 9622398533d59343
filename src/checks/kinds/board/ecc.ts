// Limits on memory errors: uncorrected ones since boot, and corrected ones in the last 24 hours.

import { count } from "../../../base/config-values.ts";
import { plural } from "../../../base/text.ts";
import { Edac } from "../../../sensors/node/board/ecc.ts";
import { type CheckKind, checkKind, critical, notPresent, ok } from "../../check-kind.ts";

const DAY_MS = 86_400_000;
const STEP_MS = 600_000;

/** How much a counter has grown in the last day. */
class LastDay {
  private steps: { at: number; grown: number }[] = [];
  private latest: number;

  /** What was counted before the first look is taken to be spread evenly over `countedMs`. */
  constructor(private readonly first: { at: number; count: number; countedMs: number }) {
    this.latest = first.count;
  }

  growth(at: number, total: number): number {
    const grown = total >= this.latest ? total - this.latest : total;
    this.latest = total;
    const step = this.steps.at(-1);
    if (step !== undefined && at - step.at < STEP_MS) step.grown += grown;
    else if (grown > 0) this.steps.push({ at, grown });
    this.steps = this.steps.filter((kept) => at - kept.at < DAY_MS);
    const overlapMs = Math.max(0, DAY_MS - (at - this.first.at));
    const unseen = this.first.count * Math.min(1, overlapMs / Math.max(1, this.first.countedMs));
    return this.steps.reduce((sum, kept) => sum + kept.grown, Math.round(unseen));
  }
}

export const eccCheck: CheckKind = checkKind(
  "ecc",
  () => ({ max_corrected_per_day: count.optional(), max_uncorrected: count.optional() }),
  ({ max_corrected_per_day, max_uncorrected = 0 }) => ({
    start({ machine }, control) {
      const edac = machine.shared(Edac);
      let lastDay: LastDay | undefined;
      let clearing = false;
      let forgiven = 0;
      control.onClear(() => {
        clearing = true;
      });
      const blame = (kind: "ce" | "ue"): string => {
        const label = edac.worstModule(kind);
        return label === undefined ? "" : `, most on ${label}`;
      };
      return () => {
        const counts = edac.read();
        if (counts === undefined) return notPresent("ECC reporting (EDAC)");
        const at = machine.clock.monotonic();
        if (clearing) lastDay = new LastDay({ at, count: counts.corrected, countedMs: Number.POSITIVE_INFINITY });
        forgiven = clearing ? counts.uncorrected : Math.min(forgiven, counts.uncorrected);
        clearing = false;
        lastDay ??= new LastDay({ at, count: counts.corrected, countedMs: edac.countedMs() });
        const corrected = lastDay.growth(at, counts.corrected);
        const uncorrected = counts.uncorrected - forgiven;
        const lost = plural(uncorrected, "uncorrected memory error");
        const mended = `${plural(corrected, "corrected memory error")} in a day`;
        if (uncorrected > max_uncorrected) return critical(`${lost} (limit ${max_uncorrected})${blame("ue")}`);
        if (max_corrected_per_day !== undefined && corrected > max_corrected_per_day) {
          return critical(`${mended} (limit ${max_corrected_per_day})${blame("ce")}`);
        }
        return ok(`${lost}, ${mended}`);
      };
    },
  }),
);

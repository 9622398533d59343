// Faults that the kernel has logged in this boot, reported as they happen.

import { flag, whenGiven } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { LogFault } from "../../../sensors/logs/log-faults.ts";
import { describeLine } from "../../../sensors/logs/rule.ts";
import { RuleSet } from "../../../sensors/logs/rule-set.ts";
import { siteRules } from "../../../sensors/logs/rule-settings.ts";
import { blaming, type CheckKind, type CommonFields, checkKind, ok, unknown, type Verdict } from "../../check-kind.ts";
import { KernelWatch } from "./kernel-watch.ts";

export const kernelLogCheck: CheckKind = checkKind(
  "kernel-log",
  () => ({ rules: whenGiven(siteRules), built_in_rules: flag.optional(), required: flag.optional() }),
  (fields) => {
    const { id, rules = [], built_in_rules = true, required } = fields as typeof fields & CommonFields;
    if (!built_in_rules && !rules.some(({ match }) => match !== undefined)) {
      throw new InputError("without the built-in rules, a kernel-log check needs a rule with match");
    }
    return {
      pace: { failAfter: 1, clearAfter: 1 },
      subject: { blames: "gpus" },
      start({ machine }, control) {
        const ruleSet = new RuleSet(rules, built_in_rules);
        const watch = new KernelWatch(machine, id, ruleSet, () => control.wake());
        control.onClear(() => watch.clear());
        control.onGpuReset((addresses) => watch.forgetGpus(addresses));
        control.onClose(() => watch.close());
        return () => {
          const obstacle = watch.look();
          const [worst, ...others] = watch.standing();
          if (worst) return blaming(verdictOn(worst, others), () => ({ gpus: watch.blamedGpus() }));
          if (obstacle) return obstacle.usual && !required ? ok(obstacle.message) : unknown(obstacle.message);
          return ruleSet.fault ? unknown(ruleSet.fault) : ok("no fault in the kernel log");
        };
      },
    };
  },
);

function verdictOn({ meaning, lines }: LogFault, others: readonly LogFault[]): Verdict {
  const times = lines.length > 1 ? ` (${lines.length} times or more)` : "";
  const also = others.length > 0 ? `; also ${others.map((fault) => fault.meaning.reason).join(", ")}` : "";
  return {
    status: meaning.severity === "critical" ? "critical" : "warning",
    message: `${oneLine(describeLine(meaning, lines.at(-1)?.text ?? ""), 350)}${times}${also}`,
  };
}

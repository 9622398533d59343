// Settings of `repair` that are valid, but will not do what they seem to say.

import { nearest } from "../base/text.ts";
import { checksForNode } from "../checks/definitions.ts";
import { SWEEP_CHECKS } from "../contracts/probe-sweep.ts";
import { HUNG, hungPolicy } from "../repair/settings.ts";
import type { Config } from "./config.ts";

/** The ids of what the head finds out about a node depend on its hardware. */
const FOUND_BY_THE_HEAD = /^(bmc|drift|syslog|failing-jobs)/;

/** `partitions` are those of the batch system, if they are known. */
export function repairAdvice(config: Config, partitions?: readonly string[]): string[] {
  const { repair, checks, head_checks = [], default_checks } = config;
  const defined = [...checks, ...head_checks, ...checksForNode([], default_checks, "")].map(({ id }) => id);
  const named = [...(repair.checks?.keys() ?? [])].filter((id) => !FOUND_BY_THE_HEAD.test(id));
  const advice = strangers("check", named, [...defined, HUNG, ...Object.values(SWEEP_CHECKS)]);
  if (partitions) advice.push(...strangers("partition", [...(repair.partitions?.keys() ?? [])], partitions));

  const hungSteps = repair.checks?.get(HUNG)?.steps ?? hungPolicy(repair).steps;
  if (hungSteps.some(({ step }) => step === "power-cycle") && !config.bmc?.length) {
    advice.push("repair.hung.steps has power-cycle, but `bmc` is not set, so a hung node is only held");
  }
  return advice;
}

function strangers(kind: "check" | "partition", named: readonly string[], existing: readonly string[]): string[] {
  const known = existing.map((name) => name.toLowerCase());
  return named
    .filter((name) => !known.includes(name))
    .map((name) => {
      const likely = nearest(name, known);
      return `repair.${kind}s.${name} names no ${kind}, and has no effect${likely ? `; did you mean ${likely}?` : ""}`;
    });
}

// Says which of a job's attributes have no effect, and refuses one that is plainly a slip for another.

import { Memo } from "../../base/memo.ts";
import { editDistance, nearest } from "../../base/text.ts";
import { ATTRIBUTES } from "./attributes.ts";
import type { Description } from "./description.ts";
import { fail } from "./source.ts";

/** What people who know a batch system write. */
const ELSEWHERE: readonly (readonly [RegExp, string])[] = [
  [/^(max)?(wall(clock)?)?time(limit)?$/, "WallTime"],
  [/^(mem|ram|maxmemory|requestmemory)$/, "Memory"],
  [/^(gpus?|gpucount|numberofgpus|requestgpus)$/, "GPUNumber"],
  [/^(n?cpus|cores|ntasks|np|requestcpus)$/, "CpuNumber"],
  [/^(queue|partition)$/, "QueueName"],
  [/^stdout$/, "StdOutput"],
  [/^stderr$/, "StdError"],
  [/^stdin$/, "StdInput"],
  [/^args$/, "Arguments"],
  [/^env$/, "Environment"],
  [/^name$/, "JobName"],
  [/^(modules?|modulefiles)$/, "Setup"],
  [/^(container|apptainer|singularity)(image)?$/, "Image"],
  [/^(cpuspertask|threads)$/, "CpusPerRank"],
  [/^project$/, "Account"],
  [/^span$/, "SpanSites"],
  [/^wait$/, "WaitForSlots"],
  [/^vo$/, "VirtualOrganisation"],
];

/** The search for the nearest name compares each letter with every letter of the known ones. */
const STEPS_A_LETTER = 1500;

const likelyNames = new Memo((key): string | null => {
  const names = Array.from(ATTRIBUTES.values(), ({ name }) => name);
  return ELSEWHERE.find(([pattern]) => pattern.test(key))?.[1] ?? nearest(key, names) ?? null;
});

/** `settled` holds the unknown names that need no more words, and gains those that are reported. */
export function lintNames(job: Description, settled: Set<string>): void {
  const { findings } = job;
  for (const [key, setting] of job.settings) {
    const known = ATTRIBUTES.get(key);
    if (known?.ignoredBecause) findings.warnings.add(setting, `${known.name} is ignored: ${known.ignoredBecause}`);
    if (known || settled.has(key) || /^parameter(s|start|step|factor)\./.test(key) || job.isReferredTo(key)) continue;
    findings.work(setting, Math.min(key.length, 100) * STEPS_A_LETTER);
    settled.add(key);
    const likely = likelyNames.of(key);
    if (likely !== null && isSlip(key, likely.toLowerCase())) {
      fail(setting, `there is no attribute ${setting.name}; did you mean ${likely}?`);
    }
    const hint = likely === null ? "" : `; did you mean ${likely}?`;
    findings.warnings.add(setting, `${setting.name} is ignored: Drover does not know it${hint}`);
  }
}

/** Short names are too near each other to be sure, and a slip for a name that is ignored does no harm. */
function isSlip(typed: string, known: string): boolean {
  if (ATTRIBUTES.get(known)?.ignoredBecause) return false;
  return known.length >= 6 && editDistance(typed.slice(0, 100), known) <= (known.length >= 9 ? 2 : 1);
}

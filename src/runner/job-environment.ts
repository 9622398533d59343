// The variables of a job: the node's own, those that describe the job, and last the job's Environment.

import { DroverError } from "../base/errors.ts";
import type { AttemptOrder } from "../contracts/attempt.ts";

export type Environment = Record<string, string | undefined>;

/** Marks the processes of one attempt, wherever in the process tree they end up. */
export const ATTEMPT_MARK = "DROVER_ATTEMPT_DIR";
/** The same, in a shared allocation. With this prefix it passes even `srun --export=NONE`. */
export const STEP_MARK = "SLURM_DROVER_ATTEMPT_DIR";
/** The folder of a batch job, on what its runner starts for a guest. Those processes are not the batch job's. */
export const SHARING_MARK = "DROVER_SHARED_BY";

// Linux starts no program with a longer variable, and each line could otherwise double the one before it.
const MAX_VALUE_LENGTH = 128 << 10;
const MAX_TOTAL_LENGTH = 2 << 20;
const REFERENCE = /\\\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}/g;

export function describeJob(order: AttemptOrder): Environment {
  return {
    DROVER_JOB_ID: order.jobId,
    DROVER_JOB_NAME: order.name.replaceAll("\0", ""),
    DROVER_ATTEMPT: order.id.slice(order.id.lastIndexOf("-") + 1),
    DROVER_QUEUE: order.queue,
    DROVER_CPUS: String(order.resources.cpus),
    DROVER_VO: order.vo ?? undefined,
    ...(order.span && {
      DROVER_SUBJOB: String(order.span.index),
      DROVER_SUBJOBS: String(order.span.parts),
      DROVER_SUBJOB_SITE: order.span.site,
    }),
  };
}

export function withSettings(base: Environment, settings: readonly (readonly [string, string])[]): Environment {
  // Without a prototype, since `constructor` and `__proto__` are names like any other.
  const environment: Environment = Object.assign(Object.create(null), base);
  let total = 0;
  for (const [name, text] of settings) {
    const value = expandVariables(text, environment, `the variable ${name}`);
    total += value.length - (environment[name]?.length ?? 0);
    if (total > MAX_TOTAL_LENGTH) throw new DroverError("the job's Environment is larger than 2 MiB");
    environment[name] = value;
  }
  return environment;
}

/** Puts in the values of `$NAME`, also with braces. Nothing else is special, but `\$`, which gives `$`. */
export function expandVariables(text: string, environment: Environment, what: string): string {
  let length = text.length;
  return text.replace(REFERENCE, (reference, bare: string | undefined, braced: string | undefined) => {
    const name = bare ?? braced;
    const value = name === undefined ? "$" : (environment[name] ?? "");
    length += value.length - reference.length;
    if (length > MAX_VALUE_LENGTH) throw new DroverError(`${what} is longer than 128 KiB`);
    return value;
  });
}

/** The id of the batch job in which a process with these variables runs. */
export function batchJobOf(environment: Environment): string | undefined {
  return environment.SLURM_JOB_ID ?? environment.PBS_JOBID;
}

// Has a job description read in a process of its own: a sweep takes seconds, in which the head must go on answering.

import { describeFailure, runCommand } from "../base/command.ts";
import { DroverError, InputError } from "../base/errors.ts";
import { packagePath } from "../base/package.ts";
import type { Submission } from "../contracts/broker.ts";
import { MAX_SUBMISSION_BYTES } from "../contracts/broker.ts";
import type { JobText, JobTextReading, JobTextSubmission } from "../contracts/job-text.ts";
import type { TextAnswer, TextQuestion } from "./job-text-reader.ts";

const LIMITS = { timeoutMs: 60_000, maxOutputBytes: 2 * MAX_SUBMISSION_BYTES };

export function checkApart(check: JobText): Promise<JobTextReading> {
  return ask({ check });
}

export function submissionApart(submit: JobTextSubmission): Promise<Submission> {
  return ask({ submit });
}

async function ask<Value>(question: TextQuestion): Promise<Value> {
  const argv = [process.execPath, packagePath("dist", "drover.js"), "read-description"];
  const result = await runCommand(argv, { ...LIMITS, input: JSON.stringify(question) });
  if (result.kind !== "exited" || result.status !== 0 || result.truncated) {
    throw new DroverError(`the description cannot be read: ${describeFailure("its reader", result)}`);
  }
  const answer: TextAnswer<Value> = JSON.parse(result.stdout);
  if ("fault" in answer) throw new InputError(answer.fault);
  return answer.value;
}

// `drover read-description`, which job-text-process.ts starts: one question as JSON in, and its answer out.

import { json } from "node:stream/consumers";
import { InputError } from "../base/errors.ts";
import { formatSize } from "../base/units.ts";
import { MAX_SUBMISSION_BYTES, type Submission } from "../contracts/broker.ts";
import type { JobText, JobTextSubmission } from "../contracts/job-text.ts";
import { checkJobText, submissionOf } from "../jobs/jdl/sent-text.ts";

export type TextQuestion = { readonly check: JobText } | { readonly submit: JobTextSubmission };
export type TextAnswer<Value> = { readonly value: Value } | { readonly fault: string };

export async function answerTextQuestion(): Promise<void> {
  process.stdout.write(JSON.stringify(answerTo((await json(process.stdin)) as TextQuestion)));
}

function answerTo(question: TextQuestion): TextAnswer<unknown> {
  try {
    return { value: "check" in question ? checkJobText(question.check) : withinLimit(submissionOf(question.submit)) };
  } catch (error) {
    if (error instanceof InputError) return { fault: error.message };
    throw error;
  }
}

/** Each job of a sweep lists its inputs, so a short text can come to gigabytes. */
function withinLimit(submission: Submission): Submission {
  let bytes = 0;
  for (const job of submission.jobs) {
    bytes += Buffer.byteLength(JSON.stringify(job));
    if (bytes > MAX_SUBMISSION_BYTES) {
      throw new InputError(`its jobs come to more than ${formatSize(MAX_SUBMISSION_BYTES)}; submit them in parts`);
    }
  }
  return submission;
}

// `runner.cjs guest`: runs an attempt in another's allocation. The host's runner speaks to it on standard input.

import { DroverError } from "../../base/errors.ts";
import type { AttemptRun } from "../attempt-run.ts";
import { runAttempt } from "../run-attempt.ts";
import { listen, toGuest } from "./messages.ts";

/** Returns if the end is recorded, or the attempt was not this runner's to run. Otherwise the host records it. */
export async function runGuest(path: string, scratch: string | undefined): Promise<void> {
  try {
    await runAttempt(path, { scratch, onRun: obeyHost });
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    process.stderr.write(`drover: ${error.message}\n`);
  }
}

function obeyHost(run: AttemptRun): void {
  listen(process.stdin, toGuest, ({ kind, text }) => (kind === "stop" ? run.stop(text) : run.notify(text)));
  process.stdin.on("error", () => {});
  process.stdin.on("close", () => run.stop("the runner of the batch job, whose allocation it shared, has died"));
}

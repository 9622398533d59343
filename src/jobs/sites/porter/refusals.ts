// What it means when sbatch or qsub fails: whose fault it is, or that a job may have been made all the same.

import { type CommandResult, describeFailure } from "../../../base/command.ts";
import { DroverError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import { SiteRefused } from "../job-site.ts";

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

// The second line of each is in PBS's words, and the others are in Slurm's.
const ANSWER_LOST = anyOf(
  /timed out|zero bytes|(send|receive|shutdown) failure|connection reset|broken pipe/,
  /time out|end of file|premature end|protocol error/,
);
const OF_THE_SITE = anyOf(
  /unable to contact|munge|credential|configuration (file|source)|slurm\.conf|invalid partition|I\/O error/,
  /cannot connect|connection refused|trqauthd|unknown queue|not enabled|currently not available/,
  /partition not available|submissions? disabled|temporarily (unavailable|unable)/,
);
const OF_THE_OWNER = anyOf(
  /permission denied|not permitted|invalid user/,
  /unauthorized|bad UID|access .*(denied|not allowed)/,
);
const NO_ROOM = anyOf(
  /(Max|Grp)Submit|job queue full|temporarily unable to accept job/,
  /maximum number of jobs|would exceed .* limit/,
);
const NO_ACCOUNT = /invalid account/i;

/** A limit on the number of jobs is in the way, and will not be once some have ended. */
export class NoRoom extends DroverError {}

/** It was to start at once, and cannot. No job was made. */
export class Busy extends DroverError {}

export function submissionError(program: string, result: CommandResult, order: AttemptOrder): DroverError {
  if (result.kind === "not-started") return new SiteRefused(result.cause, "site");
  const limit = result.stderr.split("\n").find((line) => NO_ROOM.test(line));
  if (limit !== undefined)
    return new NoRoom(oneLine(limit).replace(/^sbatch: error: |, sleeping and retrying\.?$/g, ""));
  if (result.kind !== "exited") return new DroverError(describeFailure(program, result));
  // A site's greeting comes first, and the cause last.
  const said = (result.stderr.trim() || result.stdout.trim()).split("\n").slice(-3).join(" ");
  const message = oneLine(said) || describeFailure(program, result);
  if (said === "" || ANSWER_LOST.test(said)) return new DroverError(message);
  if (OF_THE_SITE.test(said)) return new SiteRefused(message, "site");
  const isOwners = OF_THE_OWNER.test(said) || (NO_ACCOUNT.test(said) && order.resources.account === null);
  return new SiteRefused(message, isOwners ? "owner" : "job");
}

/** A queue's name that no batch system takes for a list, an option or another server. */
export function plainQueue({ queue }: AttemptOrder): string {
  if (/^\w[\w.+-]{0,127}$/.test(queue)) return queue;
  throw new SiteRefused(`"${oneLine(queue, 80)}" is not the name of a queue`, "job");
}

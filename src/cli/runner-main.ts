// dist/runner.cjs: all that Drover runs at a site on a job's behalf. Each verb loads its own work.

import { parseArgs } from "node:util";
import { codeOf, DroverError, InputError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";

/** Gives the exit status. */
type Verb = (words: string[]) => Promise<number>;

const VERBS = new Map<string, Verb>([
  // run ATTEMPT_DIR [--scratch DIR]
  ["run", run],
  // guest ATTEMPT_DIR [--scratch DIR], and throttle: what a runner starts to share its allocation
  ["guest", guest],
  ["throttle", throttle],
  // porter, with a broker's request as its input
  ["porter", porter],
  // mpi start [OPTION...] PROGRAM [ARGUMENT...]
  ["mpi", mpi],
  // span-host ATTEMPT_DIR SILENCE_MS, with a runner at its standard streams
  ["span-host", spanHost],
]);

function attemptIn(words: string[]): { folder: string; scratch: string | undefined } {
  const { values, positionals } = parseArgs({
    args: words,
    options: { scratch: { type: "string" } },
    allowPositionals: true,
  });
  const [folder, ...more] = positionals;
  if (folder === undefined || more.length > 0) throw new InputError("usage: run ATTEMPT_DIR [--scratch DIR]");
  return { folder, scratch: values.scratch };
}

async function run(words: string[]): Promise<never> {
  const { folder, scratch } = attemptIn(words);
  const { runAttempt } = await import("../runner/run-attempt.ts");
  // A process that cannot be killed must not keep the allocation.
  process.exit(await runAttempt(folder, { scratch }).catch(explain));
}

async function guest(words: string[]): Promise<never> {
  const { folder, scratch } = attemptIn(words);
  await (await import("../runner/share/guest.ts")).runGuest(folder, scratch);
  process.exit(0);
}

async function throttle(): Promise<never> {
  process.exit(await (await import("../runner/share/throttle.ts")).runThrottle());
}

async function porter(): Promise<number> {
  await (await import("../jobs/sites/porter/porter.ts")).runPorter();
  return 0;
}

async function mpi([verb, ...words]: string[]): Promise<number> {
  if (verb !== "start") throw new InputError("usage: mpi start [OPTION...] PROGRAM [ARGUMENT...]");
  const { runMpiStart } = await import("./mpi-start.ts");
  return runMpiStart(words);
}

async function spanHost([folder, silenceMs]: string[]): Promise<never> {
  if (folder === undefined || !(Number(silenceMs) > 0)) throw new InputError("usage: span-host ATTEMPT_DIR SILENCE_MS");
  await (await import("../runner/span/host-main.ts")).serveHost(folder, Number(silenceMs));
  process.exit(0);
}

function explain(error: unknown): number {
  const isUsage = error instanceof InputError || codeOf(error)?.startsWith("ERR_PARSE_ARGS");
  if (!(isUsage || error instanceof DroverError || (error instanceof Error && "syscall" in error))) throw error;
  process.stderr.write(`drover: ${oneLine(messageOf(error), 2000)}\n`);
  return isUsage ? 2 : 1;
}

async function main([name = "", ...words]: string[]): Promise<number> {
  const verb = VERBS.get(name);
  if (!verb) throw new InputError(`give one of the verbs ${[...VERBS.keys()].join(", ")}`);
  return verb(words);
}

void main(process.argv.slice(2))
  .catch(explain)
  .then((status) => {
    process.exitCode = status;
  });

// Tries the launcher without the program. That tells a site's fault from the program's, and shows what each host sees.

import { basename } from "node:path";
import { LONGEST_TIMER_MS } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import { NODE_NAME } from "../../base/hostlist.ts";
import { shellQuote } from "../../base/shell-words.ts";
import { plural } from "../../base/text.ts";
import { addUp, type HostCounts, total } from "./allocation.ts";
import { type Answer, ask, describeAnswer } from "./child.ts";
import { type LaunchPlan, launchCommand, MET_WRONG_LAUNCHER, NO_INPUT } from "./launcher.ts";
import type { Environment, Setting } from "./request.ts";
import { countIn } from "./variables.ts";

const DEFAULT_TIMEOUT_SECONDS = 300;

export interface Survey {
  /** Where ranks really start. Empty if the launcher's options send their output elsewhere. */
  readonly ranks: HostCounts;
  readonly allSeeFolder: boolean;
  readonly withoutProgram: readonly string[];
  /** The program's sizes, over the hosts that have it. */
  readonly programSizes: ReadonlySet<number>;
}

/** `mark` is a path that exists only where the working folder is shared. */
export async function surveyHosts(plan: LaunchPlan, setting: Setting, mark: string, program: string): Promise<Survey> {
  const script = [
    `if [ -e ${shellQuote(mark)} ]; then folder=shared; else folder=apart; fi`,
    `if [ -x ${shellQuote(program)} ]; then size=$({ wc -c <${shellQuote(program)}; } 2>/dev/null || echo 0); else size=none; fi`,
    'echo drover-trial "$(uname -n)" $folder $size',
  ].join("; ");
  const { stdout } = await tryLauncher(plan, script, "/", setting);
  const lines = [...stdout.matchAll(/drover-trial (\S+) (shared|apart) (\d+|none)/g)];
  const seen = lines.map(([, host = "", folder, size]) => ({
    host: NODE_NAME.test(host) ? host : "unnamed",
    folder,
    size,
  }));
  const wanted = total(plan.geometry.ranks);
  if (seen.length > 0 && seen.length !== wanted) {
    throw new DroverError(`${nameOf(plan)} starts ${plural(seen.length, "rank")} when it is asked for ${wanted}`);
  }
  return {
    ranks: addUp(seen.map(({ host }) => [host, 1])),
    allSeeFolder: seen.length > 0 && seen.every(({ folder }) => folder === "shared"),
    withoutProgram: [...new Set(seen.filter(({ size }) => size === "none").map(({ host }) => host))],
    programSizes: new Set(seen.filter(({ size }) => size !== "none").map(({ size }) => Number(size))),
  };
}

/** `script` runs a program that prints the size of its world, and refuses a launcher under which that is not the job's. */
export async function checkWorld(plan: LaunchPlan, setting: Setting, script: string): Promise<void> {
  const wanted = total(plan.geometry.ranks);
  const { stdout } = await tryLauncher(plan, script, setting.cwd, setting, "an MPI program");
  const sizes = [...stdout.matchAll(/drover-world (\d+)/g)].map(([, size]) => Number(size));
  const wrong = sizes.find((size) => size !== wanted);
  if (wrong === undefined) return;
  throw new DroverError(
    `${nameOf(plan)} starts ${sizes.length} separate worlds of ${plural(wrong, "rank")}, not one of ${wanted}: ` +
      "it does not fit this MPI's library",
  );
}

/** Throws unless the launcher can still start a process for every rank. */
export async function checkHostsAnswer(plan: LaunchPlan, setting: Setting): Promise<void> {
  await tryLauncher(plan, "echo drover-trial", "/", setting);
}

export function trialMsIn(env: Environment): number {
  return Math.min(1000 * (countIn(env, "DROVER_MPI_TRIAL_SECONDS") ?? DEFAULT_TIMEOUT_SECONDS), LONGEST_TIMER_MS);
}

async function tryLauncher(
  plan: LaunchPlan,
  script: string,
  folder: string,
  setting: Setting,
  what = "processes",
): Promise<Answer> {
  const { argv, env } = launchCommand(plan, NO_INPUT.script + script, folder, setting.env);
  // Open MPI 5 sometimes never exits after processes that end at once.
  const doneAfter = { lines: total(plan.geometry.ranks), matching: /drover-trial/ };
  const answer = await ask(
    argv,
    { ...setting, env, cwd: folder },
    { timeoutMs: trialMsIn(env), doneAfter, stdin: NO_INPUT.launcher },
  );
  if (MET_WRONG_LAUNCHER.test(answer.stderr)) {
    throw new DroverError(`${nameOf(plan)} does not fit this MPI, and would start each rank as a world of its own`);
  }
  if (answer.status !== 0) throw new DroverError(`${nameOf(plan)} cannot start ${what}: ${describeAnswer(answer)}`);
  return answer;
}

function nameOf({ installation }: LaunchPlan): string {
  return [basename(installation.launcher.argv[0]), ...installation.launcher.argv.slice(1)].join(" ");
}

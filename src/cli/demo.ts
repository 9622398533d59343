// `drover demo`: the real head over a simulated cluster.

import type { Command } from "commander";
import { InputError } from "../base/errors.ts";
import { LISTEN_FLAG, logLevelOption, parseListen, serve } from "./daemons.ts";

const FEWEST_NODES = 16;
const MOST_NODES = 2000;

interface DemoFlags {
  readonly nodes: string;
  readonly seed: string;
  readonly listen?: string;
}

export function registerDemo(program: Command): void {
  program
    .command("demo")
    .description("watch Drover mend a simulated cluster; nothing real is touched")
    .option("--nodes <n>", `how many nodes, from ${FEWEST_NODES} to ${MOST_NODES}`, "64")
    .option("--seed <n>", "another number gives other jobs and faults", "1")
    .option(...LISTEN_FLAG)
    .addOption(logLevelOption())
    .action((flags: DemoFlags, command: Command) =>
      serve(command, async (context) => {
        if (context.configFile !== undefined) throw new InputError("--config: the demo brings its own configuration");
        const nodes = wholeNumber("--nodes", flags.nodes, FEWEST_NODES, MOST_NODES);
        const seed = wholeNumber("--seed", flags.seed, 0, 2 ** 32 - 1);
        const listen = await parseListen(flags.listen);
        return (await import("../simulation/demo.ts")).startDemo(context, { nodes, seed, listen });
      }),
    );
}

function wholeNumber(flag: string, typed: string, least: number, most: number): number {
  const value = /^\d+$/.test(typed.trim()) ? Number(typed) : Number.NaN;
  if (value >= least && value <= most) return value;
  throw new InputError(`${flag}: expected a whole number from ${least} to ${most}, not "${typed}"`);
}

// `drover eval`: the command and its options. The language is loaded only when the command runs.

import type { Command } from "commander";
import type { EvalOptions } from "./eval-run.ts";

export function registerEval(program: Command): void {
  program
    .command("eval")
    .description("evaluate a ClassAd expression")
    .argument("[expression]", "such as 'other.Cpus >= 4'")
    .option("--my <ad>", "the ad in which it is evaluated, such as '[Cpus = 4]'")
    .option("--other <ad>", "the ad that `other` and `target` refer to")
    .option("--json", "print {type, value}")
    .option("--jsonl", "answer each line {expr, my, other} of standard input with a line {type, value}")
    // An expression may start with a minus sign.
    .allowUnknownOption()
    .action(async (expression: string | undefined, options: EvalOptions) => {
      const { runEval } = await import("./eval-run.ts");
      await runEval(expression, options);
    });
}

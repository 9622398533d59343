// NHC's check_cmd_* checks.

import { basename } from "node:path";
import { type Builtin, type Call, type Entry, few, integer, parseOptions, required, seconds } from "../call.ts";

function commandCheck(letters: string, usualCommand?: string): Builtin {
  return ({ words, warn }: Call): Entry[] => {
    const { operands, one, all, has } = parseOptions(words, letters);
    let run = (one("e") ?? usualCommand)?.trim().split(/\s+/) ?? operands;
    if (run.length === 1 && run[0]?.includes(" ")) {
      warn(`NHC looks for one program called "${run[0]}" and fails; Drover splits it into words`);
      run = run[0].trim().split(/\s+/);
    }
    if (has("M") || has("C")) warn("Drover words the failure itself, so -M and -C are left out");
    if (has("O")) warn(`no later line can read the output from ${one("O")}`);
    const program = basename(required(run[0], "the command"));
    const verdict = { expect_status: integer(one("r")) ?? 0, output: few(all("m")) };
    const pace = { timeout: seconds(one("t") ?? "5"), on_timeout: "critical", every: "1m" };
    const topic = all("m")[0] ?? run[1] ?? "";
    return [{ id: `${program}-${topic}`, check: "command", run, ...verdict, ...pace }];
  };
}

export const COMMANDS: Readonly<Record<string, Builtin>> = {
  check_cmd_output: commandCheck("C:M:O:e:m:r:t:"),
  check_cmd_status: commandCheck("C:r:t:"),
  check_cmd_dmesg: commandCheck("M:e:m:r:t:", "dmesg"),
};

// `drover phase`: a job script says what it is doing now. Whatever goes wrong, the script must go on.

import type { Command } from "commander";
import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { note } from "./output.ts";

export function registerPhase(program: Command): void {
  program
    .command("phase")
    .description("in a job script: mark the start of a phase; always exits 0")
    .argument("[name...]", "staging, running, saving, or any short word")
    .allowUnknownOption()
    .action(async (words: string[]) => {
      const { markPhase } = await import("../client/mark-phase.ts");
      await markPhase(words.join(" ")).catch((error: unknown) => {
        note(`drover: the phase is not recorded: ${oneLine(messageOf(error))}`);
      });
    });
}

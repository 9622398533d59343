// `drover help`. Commander's own reads one word only, and would answer `help plugin add` with the help of `plugin`.

import type { Command } from "commander";
import { InputError } from "../base/errors.ts";

export function registerHelp(program: Command): void {
  program
    .command("help")
    .description("show a command's flags, as in `drover help plugin add`")
    .argument("[command...]")
    .action((words: string[]) => words.reduce(subcommandOf, program).outputHelp());
}

function subcommandOf(parent: Command, word: string): Command {
  const found = parent.commands.find((command) => command.name() === word || command.aliases().includes(word));
  if (found) return found;
  const visible = parent.createHelp().visibleCommands(parent);
  // Commander adds a `help` of its own to each group.
  const names = visible.filter((command) => parent.commands.includes(command)).map((command) => command.name());
  const choice = names.length === 0 ? "" : `; it has ${names.join(", ")}`;
  throw new InputError(`${parent.name()} has no command ${word}${choice}`);
}

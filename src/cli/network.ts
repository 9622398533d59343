// `drover network`: its arguments. network-run.ts does the work.

import { type Command, InvalidArgumentError } from "commander";
import { InputError } from "../base/errors.ts";
import { parseSize } from "../base/units.ts";
import { JSON_FLAG } from "./options.ts";

const run = () => import("./network-run.ts");

function sizeArgument(typed: string): number {
  const bytes = parseSize(typed);
  if (bytes === undefined || !Number.isFinite(bytes)) throw new InvalidArgumentError("Expected a size such as 20G.");
  return bytes;
}

export function registerNetwork(program: Command): void {
  const network = program.command("network").description("round-trip time, bandwidth and routes between sites");
  network
    .command("show", { isDefault: true })
    .description("the matrix of links; the default")
    .option("--forecasts", "also each forecast, and its error beside that of `same as last time`")
    .option("--routes", "also the routes")
    .option(...JSON_FLAG)
    // As the default, it is given any word that is no command.
    .allowExcessArguments()
    .action(async (flags, { args: [word] }: Command) => {
      if (word === undefined) return (await run()).show(flags);
      throw new InputError(`network has no command ${word}; it has show, best, measure, relearn`);
    });
  network
    .command("best")
    .description("rank the sources of a transfer by its forecast time")
    .requiredOption("--size <size>", "how much is to be sent, such as 20G", sizeArgument)
    .option("--to <site>", "where to; default: this site")
    .option("--from <sites>", "the sites that have the data, such as beta,gamma; default: all others")
    .option(...JSON_FLAG)
    .action(async (flags) => (await run()).best(flags));
  network
    .command("measure [peer...]")
    .description("test links now; default: all of this head's")
    .option(...JSON_FLAG)
    .action(async (peers, flags) => (await run()).measure(peers, flags));
  network
    .command("relearn <peer>")
    .description("accept a link as it is now: forget what was usual for it")
    .option(...JSON_FLAG)
    .action(async (peer, flags) => (await run()).relearn(peer, flags));
}

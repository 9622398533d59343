// `drover power` and `drover maintenance`: their arguments. power-run.ts does the work.

import { type Command, Option } from "commander";
import { durationArgument, JSON_FLAG } from "./options.ts";

const run = () => import("./power-run.ts");

function jobsOption(): Option {
  return new Option("--jobs <policy>", "what becomes of running jobs; default: wait").choices([
    "wait",
    "requeue",
    "cancel",
  ]);
}

export function registerPower(program: Command): void {
  const power = program.command("power").description("switch nodes off and on; the watch on heat");
  power
    .command("status [hostlist]")
    .description("heat, and the nodes that are off or being switched; named nodes' BMCs are asked")
    .option(...JSON_FLAG)
    .action(async (nodes, flags) => (await run()).status(nodes, flags));
  power
    .command("on [hostlist]")
    .description("boot, verify and resume; default: all that Drover or an outage has left off")
    .option("--force", "although it is too hot, or a maintenance is under way")
    .option(...JSON_FLAG)
    .action(async (nodes, flags) => (await run()).on(nodes, flags));
  power
    .command("off [hostlist]")
    .description("drain, and shut down in order")
    .option("--all", "every node")
    .requiredOption("--reason <text>", "why")
    .addOption(jobsOption())
    .option("--grace <duration>", "how long jobs may go on before they are ended", durationArgument)
    .option(...JSON_FLAG)
    .action(async (nodes, flags) => (await run()).off(nodes, flags));
  power
    .command("call-off")
    .description("end a heat emergency, and ignore heat for a time")
    .requiredOption("--reason <text>", "why")
    .option("--for <duration>", "how long; default: 1h", durationArgument)
    .option(...JSON_FLAG)
    .action(async (flags) => (await run()).callOff(flags));

  const maintenance = program.command("maintenance").description("planned outages");
  maintenance
    .command("add [hostlist]")
    .description("reserve nodes now, and drain them at the start")
    .option("--all", "every node")
    .option("--start <time>", 'such as "2031-05-17 08:00" (local time) or +2h; default: now')
    .requiredOption("--for <duration>", "how long, such as 4h", durationArgument)
    .requiredOption("--reason <text>", "why")
    .option("--power-off", "switch the nodes off once they are idle")
    .addOption(jobsOption())
    .option(...JSON_FLAG)
    .action(async (nodes, flags) => (await run()).add(nodes, flags));
  maintenance
    .command("list")
    .description("those to come, under way, and of the last 30 days")
    .option(...JSON_FLAG)
    .action(async (flags) => (await run()).list(flags));
  maintenance
    .command("cancel <id>")
    .description("drop one that has not begun")
    .option(...JSON_FLAG)
    .action(async (id, flags) => (await run()).cancel(id, flags));
  maintenance
    .command("end <id>")
    .description("switch its nodes on, verify and resume them")
    .option(...JSON_FLAG)
    .action(async (id, flags) => (await run()).end(id, flags));
}

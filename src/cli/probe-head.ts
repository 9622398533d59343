// `drover probe list`, `history` and `run`: the head's schedule. probe-head-run.ts does the work.

import { Argument, type Command } from "commander";
import { sinceArgument } from "./events.ts";
import { JSON_FLAG } from "./options.ts";

const work = () => import("./probe-head-run.ts");
const PROBES = ["env", "simple", "complex"];
const SERVICE = "a site or a host";

export function registerProbeHead(probe: Command): void {
  probe
    .command("list")
    .description("the head's latest result of each probe, and its next run")
    .argument("[service]", SERVICE)
    .option(...JSON_FLAG)
    .action(async (service, flags) => (await work()).list(service, flags));
  probe
    .command("history")
    .description("the head's earlier results of a service")
    .argument("<service>", SERVICE)
    .addArgument(new Argument("[probe]").choices(PROBES))
    .option("--since <when>", "a duration such as 7d, or a time such as 2030-01-31T08:00", sinceArgument)
    .option(...JSON_FLAG)
    .action(async (service, name, flags) => (await work()).history(service, name, flags));
  probe
    .command("run")
    .description("have the head probe a service now")
    .argument("<service>", SERVICE)
    .addArgument(new Argument("[probe...]", "default: those that are not off").choices(PROBES))
    .option("--wait", "wait for the results, and exit with 1 unless each is OK or WARNING")
    .option(...JSON_FLAG)
    .action(async (service, names, flags) => (await work()).run(service, names, flags));
}

// `drover probe registry` and `drover probe availability`: their arguments.

import { type Command, Option } from "commander";
import { configFileOf, JSON_FLAG } from "./options.ts";

export function registerProbeReports(probe: Command): void {
  probe
    .command("registry")
    .description("the MPI services to probe, and their downtimes")
    .addOption(new Option("--refresh", "have the head read GOCDB now").conflicts("gocdb"))
    .option("--gocdb <file|url...>", "read this GOCDB, in place of the configured one and without the head")
    .option("--service-type <type...>", "with --gocdb; default: as configured, else eu.egi.MPI")
    .option(...JSON_FLAG)
    .action(async (flags, command) => (await import("./probe-registry-run.ts")).registry(flags, configFileOf(command)));
  probe
    .command("availability")
    .description("each probed site's availability and reliability in a month")
    .option("--month <month>", "as 2031-05, or last; default: this one, so far")
    .option("--site <name>", "only this site")
    .option("--probes <names>", "those that count, as env,simple; default: each that has results")
    .option("--detail", "also each service and each probe")
    .addOption(new Option("--csv", "print CSV").conflicts("json"))
    .option(...JSON_FLAG)
    .action(async (flags) => (await import("./probe-availability-run.ts")).availability(flags));
}

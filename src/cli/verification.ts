// `drover selftest` and `drover verification ...`. The work is loaded when it runs.

import type { Command } from "commander";
import { JSON_FLAG } from "./options.ts";

const work = () => import("./verification-run.ts");

export function registerVerification(program: Command): void {
  program
    .command("selftest")
    .description("test this machine's CPUs, memory and disk; it needs no head, and keeps every CPU busy for seconds")
    .option("--tests <names>", "some of cpu,memory,disk")
    .option("--duration <time>", "for each test; default: 1s")
    .option("--memory-size <size>", "default: well beyond the caches")
    .option("--disk-size <size>", "default: 64M")
    .option("--disk-dir <folder>", "default: /tmp or /var/tmp, if on a local disk")
    .option(...JSON_FLAG)
    .action(async (flags) => (await work()).runSelftest(flags));

  const verify = program.command("verification").description("the results of verification jobs");
  verify
    .command("list")
    .description("runs, newest first")
    .argument("[hostlist]", "only those of these nodes")
    .option("--limit <count>", "the newest so many", "20")
    .option(...JSON_FLAG)
    .action(async (hostlist, flags) => (await work()).listRuns(hostlist, flags));
  verify
    .command("show")
    .description("the figures and limits of a node's latest run")
    .argument("<node>")
    .option(...JSON_FLAG)
    .action(async (node, flags) => (await work()).showRun(node, flags));
  verify
    .command("reset")
    .description("forget the past figures of nodes, as after a change that makes them slower for good")
    .argument("<hostlist>")
    .option(...JSON_FLAG)
    .action(async (hostlist, flags) => (await work()).resetPast(hostlist, flags));
}

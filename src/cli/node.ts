// `drover node ...`: look at nodes, and act on them by hand.

import type { Command } from "commander";
import { InputError } from "../base/errors.ts";
import { compressHostlist, expandHostlist } from "../base/hostlist.ts";
import { oneLine } from "../base/text.ts";
import type { ActionResult, NodeAction, NodeDetail } from "../contracts/api.ts";
import type { JobRun } from "../contracts/jobs.ts";
import { checkTable, eventTable, formatReading, localTime, nodeTable } from "./node-text.ts";
import { connectToHead, JSON_FLAG } from "./options.ts";
import { type JsonOption, report, table } from "./output.ts";

type ActionFlags = JsonOption & { reason?: string; job?: boolean; wait?: boolean };

const MOST_RUNS = 10_000;
const ACTIONS: readonly (readonly [NodeAction, string])[] = [
  ["drain", "keep new jobs off nodes until a person resumes them"],
  ["resume", "give nodes jobs again, whoever drained them"],
  ["verify", "run every check of the nodes afresh"],
  ["reboot", "drain nodes, reboot them once their jobs have ended, verify and resume them"],
  ["release", "give held nodes back to Drover, which repairs or verifies them anew"],
  ["clear", "say that remembered faults, such as a line of the kernel log, are dealt with"],
  ["forget", "withdraw the enrolment of nodes that are gone"],
];

export function registerNode(program: Command): void {
  const node = program.command("node").description("look at nodes, and act on them by hand");
  node
    .command("list")
    .description("every node's health")
    .argument("[hostlist]", "only these")
    .option(...JSON_FLAG)
    .action(list);
  node
    .command("show")
    .description("the checks, readings and jobs of nodes")
    .argument("<hostlist>")
    .option(...JSON_FLAG)
    .action(show);
  node
    .command("why")
    .description("why a node is as it is, and what happens next")
    .argument("<node>")
    .option(...JSON_FLAG)
    .action(why);
  for (const [action, description] of ACTIONS) {
    const command = node.command(action).description(description).argument("<hostlist>");
    if (action === "drain") command.option("--reason <text>", "shown in the batch system, with your name");
    if (action === "verify") {
      command.option("--job", "run the verification jobs of idle nodes instead");
      command.option("--no-wait", "with --job: return once they have begun");
    }
    command.option(...JSON_FLAG).action(async (hostlist: string, flags: ActionFlags) => {
      expandHostlist(hostlist);
      if (flags.job) return (await import("./verification-run.ts")).runJobs(hostlist, flags);
      if (flags.wait === false) throw new InputError("--no-wait needs --job");
      const results = await (await connectToHead()).act(action, hostlist, flags.reason);
      report(flags, results, () => resultLines(results));
      if (results.some(({ ok }) => !ok)) process.exitCode = 1;
    });
  }
}

async function list(hostlist: string | undefined, flags: JsonOption): Promise<void> {
  const wanted = hostlist === undefined ? undefined : new Set(expandHostlist(hostlist));
  const nodes = (await (await connectToHead()).nodes()).filter(({ name }) => wanted?.has(name) ?? true);
  report(flags, nodes, () => nodeTable(nodes));
}

async function show(hostlist: string, flags: JsonOption): Promise<void> {
  const names = expandHostlist(hostlist);
  const client = await connectToHead();
  const nodes: NodeDetail[] = [];
  for (const name of names) nodes.push(await client.node(name));
  const { jobRuns } = await import("../client/job-runs.ts");
  const needsPhases = !flags.json && nodes.some(({ jobs }) => jobs?.length);
  const since = new Date().toISOString();
  const runs = needsPhases ? await jobRuns(client.connection, { node: hostlist, since, limit: MOST_RUNS }) : [];
  report(flags, nodes, () => nodes.flatMap((node) => ["", ...detailLines(node, runs)]).slice(1));
}

function detailLines(node: NodeDetail, runs: readonly JobRun[]): string[] {
  const phaseOf = (job: string): string => runs.find(({ id }) => id === job)?.phases.at(-1)?.name ?? "-";
  const summary = [
    ["Node", node.name],
    ["Health", node.health],
    ["Batch", [node.batchState ?? "-", node.reason].filter(Boolean).join(": ")],
    ["Last heard", node.lastSeen === null ? "never" : localTime(node.lastSeen)],
    ...Object.entries(node.facts),
  ];
  const jobs = (node.jobs ?? []).map(({ id, user, state, name }) => [id, user, state, phaseOf(id), name]);
  const readings = Object.entries(node.readings).map(([series, value]) => [series, formatReading(series, value)]);
  return [
    ...table(summary),
    ...(node.checks.length > 0 ? ["", ...checkTable(node)] : []),
    ...(jobs.length > 0 ? ["", ...table([["JOB", "USER", "STATE", "PHASE", "NAME"], ...jobs])] : []),
    ...(readings.length > 0 ? ["", ...table([["READING", "VALUE"], ...readings])] : []),
  ];
}

async function why(name: string, flags: JsonOption): Promise<void> {
  const story = await (await connectToHead()).why(name);
  const history = story.events.length > 0 ? ["", ...eventTable(story.events)] : [];
  report(flags, story, () => [...story.explanation.map((sentence) => oneLine(sentence, 2000)), ...history]);
}

/** Nodes with the same outcome share a line. */
function resultLines(results: readonly ActionResult[]): string[] {
  const byMessage = new Map<string, string[]>();
  for (const { node, message } of results) {
    const nodes = byMessage.get(message) ?? [];
    nodes.push(node);
    byMessage.set(message, nodes);
  }
  return [...byMessage].map(([message, nodes]) => `${compressHostlist(nodes)}: ${oneLine(message, 2000)}`);
}

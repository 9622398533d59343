// What `drover selftest`, `drover node verify --job` and `drover verification ...` do.

import { sleep, systemClock } from "../base/clock.ts";
import { DroverError, InputError } from "../base/errors.ts";
import { compressHostlist, expandHostlist } from "../base/hostlist.ts";
import { oneLine, plural } from "../base/text.ts";
import type { Connection } from "../client/connection.ts";
import { resetVerificationPast, startVerifications, verificationRuns } from "../client/verification.ts";
import type { Figure, VerificationAnswer, VerificationRun } from "../contracts/verification.ts";
import { formatDisturbance, formatFigure } from "../repair/verification/judge.ts";
import { selftest } from "../repair/verification/selftest/selftest.ts";
import { selftestOptions } from "../repair/verification/settings.ts";
import { localTime } from "./node-text.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, print, report, table } from "./output.ts";

type SelftestFlags = JsonOption & Partial<Record<"tests" | "duration" | "memorySize" | "diskSize" | "diskDir", string>>;

const POLL_MS = 500;
const MOST_RUNS = 1000;
const NODES_A_POLL = 50;

export async function runSelftest(flags: SelftestFlags): Promise<void> {
  const options = selftestOptions().safeParse({
    tests: flags.tests?.split(","),
    duration: flags.duration,
    memory_size: flags.memorySize,
    disk_size: flags.diskSize,
    disk_dir: flags.diskDir,
  });
  if (!options.success) {
    const [issue] = options.error.issues;
    throw new InputError(`--${String(issue?.path[0]).replace("_", "-")}: ${issue?.message}`);
  }
  const found = await selftest(options.data);
  const rows = found.tests.map(({ name, figures, problem, skipped, disturbed }) => {
    if (problem !== undefined) return [name, "failed", problem];
    if (skipped !== undefined) return [name, "skipped", skipped];
    const findings = figures.map(({ name, value, unit }) => `${name} ${formatFigure(value, unit)}`);
    if (disturbed !== undefined) findings.push(formatDisturbance(disturbed));
    return [name, "ok", findings.join(", ")];
  });
  // On one line, which the head can find among whatever else a batch job prints.
  if (flags.json) print(JSON.stringify(found));
  else print(found.machine, ...table(rows));
  if (found.tests.some(({ problem }) => problem !== undefined)) process.exitCode = 1;
}

export async function runJobs(hostlist: string, flags: JsonOption & { wait?: boolean }): Promise<void> {
  const { connection } = await connectToHead();
  const answers = await startVerifications(connection, hostlist);
  if (!flags.wait) return reportAnswers(answers, flags);
  const begun = answers.filter(({ ok }) => ok);
  if (begun.length > 0 && !flags.json)
    note(`Testing ${plural(begun.length, "node")}; that goes on if you stop waiting.`);
  const results: VerificationAnswer[] = [];
  for (let from = 0; from < begun.length; from += NODES_A_POLL) {
    const runs = await awaitRuns(connection, begun.slice(from, from + NODES_A_POLL));
    for (const { id, node, state, message } of runs) {
      results.push({ node, ok: state === "passed", message: `${state}: ${message}`, run: id });
    }
  }
  reportAnswers([...results, ...answers.filter(({ ok }) => !ok)], flags);
}

async function awaitRuns(head: Connection, begun: readonly VerificationAnswer[]): Promise<VerificationRun[]> {
  const query = { node: compressHostlist(begun.map(({ node }) => node)), limit: MOST_RUNS };
  const ids = new Set(begun.map(({ run }) => run));
  for (;;) {
    const runs = (await verificationRuns(head, query)).filter(({ id }) => ids.has(id));
    if (runs.every(({ state }) => state !== "running")) return runs.reverse();
    await sleep(systemClock, POLL_MS);
  }
}

export async function resetPast(hostlist: string, flags: JsonOption): Promise<void> {
  expandHostlist(hostlist);
  reportAnswers(await resetVerificationPast((await connectToHead()).connection, hostlist), flags);
}

function reportAnswers(answers: readonly VerificationAnswer[], flags: JsonOption): void {
  report(flags, answers, () => table(answers.map(({ node, message }) => [`${node}:`, message])));
  if (answers.some(({ ok }) => !ok)) process.exitCode = 1;
}

export async function listRuns(hostlist: string | undefined, flags: JsonOption & { limit: string }): Promise<void> {
  const limit = /^\d+$/.test(flags.limit) ? Number(flags.limit) : 0;
  if (limit < 1 || limit > MOST_RUNS) throw new InputError(`--limit: expected a number from 1 to ${MOST_RUNS}`);
  const runs = await verificationRuns((await connectToHead()).connection, { node: hostlist, limit });
  if (runs.length === limit) note(`These are the newest ${limit}; --limit changes that.`);
  const rows = runs.map(({ startedAt, node, state, actor, message }) => {
    return [localTime(startedAt), node, state, actor ?? "-", message];
  });
  report(flags, runs, () =>
    runs.length === 0 ? ["No runs."] : table([["STARTED", "NODE", "STATE", "BY", "RESULT"], ...rows]),
  );
}

export async function showRun(node: string, flags: JsonOption): Promise<void> {
  const [run] = await verificationRuns((await connectToHead()).connection, { node, limit: 1 });
  if (!run) throw new DroverError(`no verification job has run on ${oneLine(node, 100)}`);
  const rows = run.tests.flatMap(({ name, status, figures }) => {
    if (figures.length === 0) return [[name, status]];
    return figures.map((figure) => [name, figure.ok ? "passed" : "failed", ...cellsOf(figure)]);
  });
  report(flags, run, () => [
    `${run.node}, ${localTime(run.startedAt)}, ${run.state}: ${oneLine(run.message, 2000)}`,
    ...(rows.length === 0
      ? []
      : ["", ...table([["TEST", "STATE", "FIGURE", "VALUE", "MIN", "MAX", "USUAL"], ...rows])]),
  ]);
}

function cellsOf({ name, value, unit, min, max, usual, basis }: Figure): string[] {
  const shown = (figure: number | null): string => (figure === null ? "-" : formatFigure(figure, ""));
  return [name, formatFigure(value, unit), shown(min), shown(max), basis ? `${shown(usual)} (${basis})` : "-"];
}

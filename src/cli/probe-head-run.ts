// The work of `drover probe list`, `history` and `run`.

import { sleep, systemClock } from "../base/clock.ts";
import type { Connection } from "../client/connection.ts";
import { probeHistory, probeSchedule, runProbes } from "../client/probes.ts";
import type { ScheduledProbe } from "../contracts/probe-schedule.ts";
import { isPassing, type ProbeName } from "../contracts/probes.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, report } from "./output.ts";
import { failureLines, historyTable, scheduleTable } from "./probe-head-text.ts";

const NOTHING_PROBED = "Nothing is probed. `probes: { services: [SITE] }` in drover.yaml has the head do so.";
const MOST_RESULTS = 1000;
const LOOK_EVERY_MS = 500;

export async function list(service: string | undefined, flags: JsonOption): Promise<void> {
  const rows = await probeSchedule((await connectToHead()).connection, service);
  report(flags, rows, () => {
    if (rows.length === 0) return [NOTHING_PROBED];
    return [...scheduleTable(rows, Date.now()), ...(service === undefined ? [] : failureLines(rows))];
  });
}

export async function history(
  service: string,
  probe: ProbeName | undefined,
  flags: JsonOption & { since?: string },
): Promise<void> {
  const query = { service, probe, since: flags.since, limit: MOST_RESULTS };
  const results = (await probeHistory((await connectToHead()).connection, query)).reverse();
  if (results.length === MOST_RESULTS) note(`These are the newest ${MOST_RESULTS}.`);
  report(flags, results, () => (results.length === 0 ? ["No results."] : historyTable(results)));
}

export async function run(service: string, named: ProbeName[], flags: JsonOption & { wait?: boolean }): Promise<void> {
  const head = (await connectToHead()).connection;
  const probes = named.length > 0 ? [...new Set(named)] : undefined;
  const begun = await runProbes(head, { service, probes });
  if (!flags.wait) {
    const names = [...new Set(begun.map(({ probe }) => probe))].join(", ");
    report(flags, begun, () => [`The head runs ${names}. \`drover probe list ${service}\` shows the results.`]);
    return;
  }
  const { rows, fresh } = await untilEnded(head, service, begun);
  report(flags, rows, () => [...scheduleTable(rows, Date.now()), ...failureLines(rows)]);
  if (fresh.length < begun.length) note("drover: a run has ended without a result");
  const passed = fresh.filter(({ result }) => result && isPassing(result.status));
  if (passed.length < begun.length) process.exitCode = 1;
}

/** With a short period the next run may already have begun, so a new result counts as an end too. */
async function untilEnded(head: Connection, service: string, begun: readonly ScheduledProbe[]) {
  const nameOf = ({ site, host, probe }: ScheduledProbe): string => `${site}/${host}/${probe}`;
  const before = new Map(begun.map((row) => [nameOf(row), row.result?.endedAt]));
  const isFresh = (row: ScheduledProbe): boolean =>
    row.result !== null && row.result.endedAt !== before.get(nameOf(row));
  for (;;) {
    await sleep(systemClock, LOOK_EVERY_MS);
    const rows = (await probeSchedule(head, service)).filter((row) => before.has(nameOf(row)));
    if (rows.every((row) => isFresh(row) || row.state !== "running")) return { rows, fresh: rows.filter(isFresh) };
  }
}

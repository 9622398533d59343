// Reads how a job ended, and what it printed, as observations. Pure.

import { type CommandResult, describeFailure } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { type SelftestReport, selftestReport } from "../../contracts/selftest.ts";
import type { Observation, Reading } from "./judge.ts";
import type { SiteJob, VerifySettings } from "./settings.ts";

const TOLERANCES = { cpu: 25, memory: 25, disk: 60 };
// A guest whose cores are shared with another runs at half its speed, and cannot tell.
const VIRTUAL_TOLERANCES = { cpu: 60, memory: 60, disk: 75 };

function failure(test: string, problem: string): Observation {
  return { test, setup: "", machine: "", readings: [], problem };
}

function unfinished(test: string, program: string, result: CommandResult): Observation {
  if (result.kind === "not-started") return { ...failure(test, result.cause), notStarted: true };
  return failure(test, describeFailure(program, result));
}

export function observeSelftest(result: CommandResult, settings: VerifySettings["selftest"]): Observation[] {
  if (result.kind !== "exited") return [unfinished("selftest", "it", result)];
  const report = reportIn(result.stdout);
  const explained = result.status === 0 || report?.tests.some(({ problem }) => problem !== undefined);
  if (!explained) return [failure("selftest", describeFailure("it", result))];
  if (!report) return [failure("selftest", `it printed no report: ${oneLine(result.stdout, 100) || "nothing at all"}`)];

  const defaults = report.virtual ? VIRTUAL_TOLERANCES : TOLERANCES;
  const tolerances = new Map(Object.entries({ ...defaults, ...settings.tolerance }));
  return report.tests.map(({ name: test, figures, ...findings }) => {
    const readings = figures.map(
      (figure): Reading => ({ ...figure, better: "higher", tolerance: tolerances.get(test) }),
    );
    return { test, machine: report.machine, readings, ...findings };
  });
}

/** A site's prolog may print before it, and its epilog after it. */
function reportIn(output: string): SelftestReport | undefined {
  for (const line of output.split("\n")) {
    if (!line.startsWith("{")) continue;
    try {
      return selftestReport.parse(JSON.parse(line));
    } catch {
      // Someone else's line.
    }
  }
  return undefined;
}

export function observeSiteJob(job: SiteJob, result: CommandResult, machine: string): Observation {
  const program = job.run[0] ?? job.id;
  if (result.kind !== "exited") return unfinished(job.id, program, result);
  const output = `${result.stdout}\n${result.stderr}`;
  try {
    // The line that names the fault says more than the exit status.
    const forbidden = job.forbid.flatMap((pattern) => pattern.search(output))[0];
    if (forbidden) return failure(job.id, `it printed: ${oneLine(forbidden.line.replace(/\s+/g, " "), 200)}`);
    if (!job.expect_status.includes(result.status)) {
      const said = lastWords(result.stderr) || lastWords(result.stdout);
      const status = `${program} exited with status ${result.status} (expected ${job.expect_status.join(" or ")})`;
      return failure(job.id, said ? `${status}: ${said}` : status);
    }
    if (result.truncated && job.forbid.length + job.require.length + job.values.length > 0) {
      return failure(job.id, "it printed more than can be read; make it print less");
    }
    const missing = job.require.find((pattern) => pattern.search(output).length === 0);
    if (missing) return failure(job.id, `it printed no line that matches ${missing.source}`);
    const readings = job.values.map((value) => readValue(value, output));
    const setup = JSON.stringify([job.run, job.options, job.values.map(({ pattern }) => pattern.source)]);
    return { test: job.id, setup, machine, readings };
  } catch (error) {
    return failure(job.id, `its output cannot be judged: ${messageOf(error)}`);
  }
}

function lastWords(output: string): string {
  return oneLine(output.trim().split("\n").slice(-3).join(" "), 300);
}

/** Of several matches, one that is out of bounds, or else the worst. */
function readValue({ pattern, ...rule }: SiteJob["values"][number], output: string): Reading {
  const values = pattern.search(output).map(({ group }) => {
    const value = group.trim() === "" ? Number.NaN : Number(group);
    if (!Number.isFinite(value)) throw new Error(`${rule.name} is "${oneLine(group, 40)}", which is no number`);
    return value;
  });
  values.sort((a, b) => (rule.better === "higher" ? a - b : b - a));
  const { min = -Infinity, max = Infinity } = rule;
  const value = values.find((candidate) => candidate < min || candidate > max) ?? values[0];
  if (value === undefined) throw new Error(`${rule.name} is missing, since no line matches ${pattern.source}`);
  return { ...rule, value };
}

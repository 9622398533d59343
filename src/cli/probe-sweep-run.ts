// The work of `drover probe sweep`: by the head where there is one, and otherwise from here.

import { randomInt } from "node:crypto";
import { sleep, systemClock } from "../base/clock.ts";
import { DroverError } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { expandHostlist } from "../base/hostlist.ts";
import { type Connection, findConnection } from "../client/connection.ts";
import { cancelSweep, findSweep, lastSweep, startSweep } from "../client/probe-sweep.ts";
import type { SweepRequest, SweepResult, SweepRun, SweptNode } from "../contracts/probe-sweep.ts";
import type { Figure, PluginReport } from "../probes/plugin-output.ts";
import { parseFlavour } from "../runner/mpi/installation.ts";
import { askHeadIfAny } from "./head-if-any.ts";
import { type JsonOption, note } from "./output.ts";

interface Flags extends JsonOption {
  readonly config?: string;
  readonly nodes?: string;
  readonly flavour?: string;
  readonly head: boolean;
  readonly last?: boolean;
  readonly cancel?: boolean;
}

type Report = PluginReport & { readonly document: unknown };

const POLL_MS = 500;
const NODES_WITH_OUTPUT = 3;
const OUTPUT_LINES = 8;

export async function runSweep(flags: Flags): Promise<Report> {
  const home = droverHome();
  if (flags.last) {
    const last = await lastSweep(findConnection(home));
    if (last === null) throw new DroverError("the head has made no sweep yet");
    return reportOfRun(last, true);
  }
  if (flags.cancel) {
    const summary = `the sweep has ended: ${(await cancelSweep(findConnection(home))).message}`;
    return { status: "OK", summary, document: { status: "OK", summary, findings: [] } };
  }
  const request = { nodes: flags.nodes, flavour: parseFlavour(flags.flavour, "--flavour") };
  const signal = stopSignal();
  const begin = async (head: Connection) => ({ head, run: await startSweep(head, request) });
  const begun = flags.head ? await askHeadIfAny(home, begin) : undefined;
  if (begun) return reportOfRun(await follow(begun.head, begun.run, signal), false);
  return reportOf(await sweepFromHere(home, flags, request, signal));
}

function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(name, () => stop.abort(new DroverError(`stopped by ${name}`)));
  }
  return stop.signal;
}

function showProgress(message: string): void {
  if (process.stderr.isTTY) note(message);
}

async function follow(head: Connection, begun: SweepRun, signal: AbortSignal): Promise<SweepRun> {
  let run = begun;
  while (run.state === "running") {
    if (signal.aborted) return cancelSweep(head).catch(() => findSweep(head, begun.id));
    await sleep(systemClock, POLL_MS);
    const { message } = run;
    run = await findSweep(head, run.id);
    if (run.state === "running" && run.message !== message) showProgress(run.message);
  }
  return run;
}

async function sweepFromHere(home: string, flags: Flags, request: SweepRequest, signal: AbortSignal) {
  const [{ loadConfig }, { openBatchSystem }, { sweep, sweepMeans }, { sweepSchema }] = await Promise.all([
    import("../roles/config.ts"),
    import("../batch/open.ts"),
    import("../probes/sweep/sweep.ts"),
    import("../probes/sweep/settings.ts"),
  ]);
  const config = loadConfig(home, flags.config);
  const settings = config.probes?.sweep ?? sweepSchema().parse({});
  return sweep(sweepMeans(await openBatchSystem({ kind: config.batch })), {
    nodes: request.nodes === undefined ? settings.nodes : new Set(expandHostlist(request.nodes)),
    flavour: request.flavour ?? settings.flavour,
    settings,
    keepsEnvironment: true,
    turn: randomInt(1000),
    signal,
    onProgress: showProgress,
  });
}

function reportOfRun({ result, message, startedAt, endedAt }: SweepRun, tellsWhen: boolean): Report {
  if (result === null) throw new DroverError(`the sweep did not end: ${message}`);
  const report = reportOf(result);
  const summary = tellsWhen ? `${report.summary} (${endedAt})` : report.summary;
  return { ...report, summary, document: { ...result, startedAt, endedAt } };
}

function reportOf(result: SweepResult): Report {
  const { status, summary, findings, nodes } = result;
  const withOutput = nodes.filter(({ output }) => output);
  const blamed = withOutput.filter(({ verdict }) => verdict === "broken");
  const shown = blamed.length > 0 ? blamed.slice(0, NODES_WITH_OUTPUT) : withOutput.slice(0, 1);
  const details = [
    ...findings.map((finding) => `${finding.status}: ${finding.message}`),
    ...shown.flatMap(outputLines),
  ];
  return { status, summary, details, figures: figuresOf(result), document: result };
}

function outputLines({ node, stage, output = "" }: SweptNode): string[] {
  const lines = output.split("\n").filter((line) => line.trim() !== "");
  return [`Output with ${node}, stage ${stage}:`, ...lines.slice(-OUTPUT_LINES).map((line) => `> ${line}`)];
}

function figuresOf({ nodes, rounds }: SweepResult): Figure[] {
  const counts = ["passed", "broken", "slow", "unclear", "untested"].map((label) => {
    return { label, value: nodes.filter(({ verdict }) => verdict === label).length };
  });
  const figures: Figure[] = [...counts, { label: "rounds", value: rounds }];
  const usual = nodes.find((node) => node.usual)?.usual;
  if (usual) {
    figures.push({ label: "latency", value: usual.latencyUs, unit: "us" });
    figures.push({ label: "bandwidth", value: Math.round(usual.bandwidthBytesPerSecond), unit: "B" });
  }
  return figures;
}

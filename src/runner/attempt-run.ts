// One run of an attempt inside its allocation, from stage-in to the record of its end.

import { realpathSync } from "node:fs";
import { join } from "node:path";
import { type Clock, sleep } from "../base/clock.ts";
import { DroverError, messageOf } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import type { AttemptOrder } from "../contracts/attempt.ts";
import { type JobCommand, MPI_FLAVOURS, type SandboxFile } from "../contracts/job-spec.ts";
import type { AttemptFolder } from "./attempt-folder.ts";
import { batchNotice } from "./interruptions.ts";
import { ATTEMPT_MARK, describeJob, withSettings } from "./job-environment.ts";
import { JobPhases } from "./job-phases.ts";
import { JobProcesses } from "./job-processes.ts";
import { locateProgram, NotStarted, type ProgramEnd, runToEnd, type Stdio, type Workplace } from "./job-program.ts";
import { JobStreams, UNNAMED } from "./job-streams.ts";
import { installShim, orShim } from "./mpi/shim.ts";
import { type ParentFile, takeParentFiles } from "./parents.ts";
import type { Recorder, RunEnd } from "./recorder.ts";
import { removeTree } from "./remove-tree.ts";
import { makeScratch } from "./scratch.ts";
import { stageIn } from "./stage-in.ts";
import { stageOut } from "./stage-out.ts";

export interface RunSetting {
  readonly folder: AttemptFolder;
  readonly order: AttemptOrder;
  readonly recorder: Recorder;
  readonly clock: Clock;
  /** Where to make a folder on the node; undefined: it runs in the attempt's own. */
  readonly scratch: string | undefined;
  readonly fromParents: readonly ParentFile[];
}

// A batch system signals a job's processes one by one, so the payload can die before the runner hears why.
const SIGNAL_LAG_MS = 500;

export class AttemptRun {
  private readonly stopping = new AbortController();
  private readonly stopped = new Promise<undefined>((resolve) => {
    this.stopping.signal.addEventListener("abort", () => resolve(undefined));
  });
  private readonly phases = new JobPhases();
  private readonly processes: JobProcesses;
  private streams: JobStreams | undefined;
  private scratchFolder: string | undefined;
  /** Known once the inputs are there. */
  private workplace: Workplace | undefined;
  /** Of output that the payload wrote. */
  private loss: string | undefined;

  constructor(private readonly setting: RunSetting) {
    this.processes = new JobProcesses(setting.folder, setting.clock);
  }

  /** Ends the job's processes. What it has written so far is still kept. */
  stop(reason: string): void {
    this.stopping.abort(new DroverError(reason));
  }

  pass(signal: NodeJS.Signals): void {
    this.processes.signalChildren(signal);
  }

  /** Rejects only if the end cannot be recorded. */
  async run(): Promise<RunEnd> {
    const { recorder } = this.setting;
    let end: RunEnd;
    try {
      end = { kind: "exited", exitCode: await this.runPrograms() };
    } catch (error) {
      end = this.failure(error);
    }
    await this.endProcesses(end.kind === "exited");
    for (const warning of this.streams?.close() ?? []) recorder.warn(warning);
    const { outputs, failure } = await this.keepOutputs();
    const lost = this.loss ?? failure;
    if (lost !== undefined && end.kind === "exited") end = { kind: "failed", reason: lost };
    this.removeScratch();
    await recorder.finish(end, outputs);
    this.processes.close();
    return end;
  }

  private async runPrograms(): Promise<number> {
    const { folder, order } = this.setting;
    const streams = new JobStreams(folder, (reason) => {
      this.loss ??= reason;
      this.stop(reason);
    });
    this.streams = streams;
    await this.phases.enter("staging");
    const workplace = await this.prepare();
    this.workplace = workplace;
    const { prologue, epilogue } = order.payload;
    if (prologue) await this.runScript("prologue", prologue, workplace, streams);
    await this.phases.enter("running");
    const exitCode = await this.runPayload(workplace, streams);
    await this.phases.enter("saving");
    const env = { ...workplace.env, DROVER_EXIT_CODE: String(exitCode) };
    if (epilogue) await this.runScript("epilogue", epilogue, { ...workplace, env }, streams);
    return exitCode;
  }

  private async prepare(): Promise<Workplace> {
    const { folder, order, recorder, scratch } = this.setting;
    recorder.stage("stage-in", "running");
    const work = realpathSync(folder.work);
    if (scratch !== undefined) this.scratchFolder = makeScratch(scratch, order.id);
    const cwd = this.scratchFolder ?? work;
    await stageIn(order.inputs, { from: work, to: cwd }, this.stopping.signal);
    const received = await takeParentFiles(this.setting.fromParents, cwd, this.stopping.signal);
    const drover = [process.execPath, ...process.argv.slice(1, 2)];
    const shim = installShim({ folder: join(folder.path, "bin"), drover, cpus: order.resources.cpus }, process.env);
    const base = { ...process.env, ...shim, ...describeJob(order), PWD: cwd };
    const env = { ...withSettings(base, order.payload.environment), [ATTEMPT_MARK]: folder.path };
    recorder.stage("stage-in", "ok", describeFiles([...order.inputs, ...received]));
    return { cwd, env };
  }

  private async runScript(
    stage: "prologue" | "epilogue",
    command: JobCommand,
    workplace: Workplace,
    streams: JobStreams,
  ): Promise<void> {
    this.setting.recorder.stage(stage, "running");
    const path = locateProgram(command.executable, workplace);
    const end = await this.runProgram(path, command, workplace, await streams.open(UNNAMED, workplace.cwd));
    streams.drain();
    if (end.exitCode !== 0) throw new DroverError(`the ${stage} ${command.executable} ${end.how}`);
    this.setting.recorder.stage(stage, "ok");
  }

  private async runPayload(workplace: Workplace, streams: JobStreams): Promise<number> {
    const { order, recorder } = this.setting;
    recorder.stage("payload", "running");
    const stdio = await streams.open(order.payload, workplace.cwd);
    const end = await (order.payload.launch === "once"
      ? this.runOnce(workplace, stdio)
      : this.runMpi(workplace, stdio));
    streams.drain();
    recorder.stage("payload", end.exitCode === 0 ? "ok" : "failed", end.how);
    return end.exitCode;
  }

  private async runOnce(workplace: Workplace, stdio: Stdio): Promise<ProgramEnd> {
    const { order, recorder } = this.setting;
    const path = locateProgram(orShim(order.payload.executable), workplace);
    this.stopping.signal.throwIfAborted();
    recorder.beforePayload();
    try {
      return await this.runProgram(path, order.payload, workplace, stdio);
    } catch (error) {
      if (error instanceof NotStarted) recorder.payloadDidNotStart();
      throw error;
    }
  }

  private async runMpi(workplace: Workplace, stdio: Stdio): Promise<ProgramEnd> {
    const { order, recorder } = this.setting;
    const { executable, arguments: words, launch } = order.payload;
    const { startMpi } = await import("./mpi/start.ts");
    const result = await startMpi({
      ...workplace,
      command: [orShim(executable), ...words],
      flavour: MPI_FLAVOURS.find((flavour) => flavour === launch),
      stdio,
      resources: order.resources,
      signal: this.stopping.signal,
      onStage: ({ stage, status, message }) => recorder.stage(stage, status, message),
      beforeLaunch: () => recorder.beforePayload(),
    });
    this.stopping.signal.throwIfAborted();
    if (result.kind === "failed") throw new DroverError(`MPI, at the stage ${result.stage}: ${result.reason}`);
    return this.unlessStopped({ exitCode: result.exitCode, how: `exited with status ${result.exitCode}` });
  }

  private async runProgram(path: string, command: JobCommand, workplace: Workplace, stdio: Stdio): Promise<ProgramEnd> {
    this.stopping.signal.throwIfAborted();
    return this.unlessStopped(await Promise.race([runToEnd(path, command.arguments, workplace, stdio), this.stopped]));
  }

  /** How a program ends once the job is being stopped is not its own result. */
  private async unlessStopped(end: ProgramEnd | undefined): Promise<ProgramEnd> {
    if (end && end.exitCode > 128) await Promise.race([sleep(this.setting.clock, SIGNAL_LAG_MS), this.stopped]);
    const notice = end?.exitCode ? batchNotice(this.setting.folder.batchLog) : undefined;
    if (notice !== undefined) this.stop(notice);
    if (!end || this.stopping.signal.aborted) throw this.stopping.signal.reason;
    return end;
  }

  private failure(error: unknown): RunEnd {
    const notice = this.stopping.signal.aborted ? batchNotice(this.setting.folder.batchLog) : undefined;
    const reason = notice ?? messageOf(error);
    this.setting.recorder.failOpenStages(reason);
    return { kind: "failed", reason };
  }

  private async endProcesses(shouldBeNone: boolean): Promise<void> {
    const { recorder } = this.setting;
    const { found, stuck } = await this.processes.end();
    const count = (processes: number) => plural(processes, "process", "processes");
    if (found > 0 && shouldBeNone) recorder.warn(`the runner ended ${count(found)} that the job had left running`);
    if (stuck > 0) recorder.warn(`${count(stuck)} of the job could not be killed`);
  }

  /** Also after a failure, since the outputs often say why. */
  private async keepOutputs(): Promise<{ outputs: SandboxFile[]; failure?: string }> {
    const { folder, order, recorder } = this.setting;
    if (!this.workplace) return { outputs: [] };
    recorder.stage("stage-out", "running");
    const from = this.workplace.cwd;
    const { outputs, warnings, failure } = await stageOut(order.payload.outputs, {
      from,
      to: this.scratchFolder ? folder.work : from,
    });
    for (const warning of warnings) recorder.warn(warning);
    if (failure !== undefined) recorder.stage("stage-out", "failed", failure);
    else recorder.stage("stage-out", warnings.length > 0 ? "warning" : "ok", describeFiles(outputs));
    return { outputs, failure };
  }

  private removeScratch(): void {
    try {
      if (this.scratchFolder) removeTree(this.scratchFolder);
    } catch (error) {
      this.setting.recorder.warn(`${this.scratchFolder} could not be removed: ${messageOf(error)}`);
    }
  }
}

function describeFiles(files: readonly SandboxFile[]): string {
  if (files.length === 0) return "no files";
  return `${plural(files.length, "file")}, ${formatSize(files.reduce((sum, { bytes }) => sum + bytes, 0))}`;
}

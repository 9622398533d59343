// One run of an attempt inside its allocation, from stage-in to the record of its end.

import { realpathSync } from "node:fs";
import { type Clock, sleep } from "../base/clock.ts";
import { DroverError, messageOf } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import type { AttemptOrder } from "../contracts/attempt.ts";
import {
  type JobCommand,
  MPI_FLAVOURS,
  type MpiFlavour,
  type Payload,
  ranksOf,
  type SandboxFile,
} from "../contracts/job-spec.ts";
import type { RunnerRelay } from "../contracts/relay.ts";
import type { SpanOrder } from "../contracts/span.ts";
import type { AttemptFolder } from "./attempt-folder.ts";
import { readyScript, withoutInputs } from "./batch-script.ts";
import type { JobConsole } from "./console/job-console.ts";
import { AttemptData } from "./data/attempt-data.ts";
import { batchNotice } from "./interruptions.ts";
import { JobPhases } from "./job-phases.ts";
import { JobProcesses } from "./job-processes.ts";
import {
  locateProgram,
  locateTyped,
  NotStarted,
  type ProgramEnd,
  runToEnd,
  type Stdio,
  type Workplace,
} from "./job-program.ts";
import { JobStreams, UNNAMED } from "./job-streams.ts";
import { rankConsole } from "./mpi/at-console.ts";
import { orShim } from "./mpi/shim.ts";
import { type ParentFile, takeParentFiles } from "./parents.ts";
import type { Recorder, RunEnd } from "./recorder.ts";
import { removeTree } from "./remove-tree.ts";
import { makeScratch } from "./scratch.ts";
import type { Slot } from "./share/slot.ts";
import type { Part } from "./span/part.ts";
import { stageIn } from "./stage-in.ts";
import { stageOut } from "./stage-out.ts";
import { makeWorkplace, mayUseScratch } from "./workplace.ts";

export interface RunSetting {
  readonly folder: AttemptFolder;
  readonly order: AttemptOrder;
  readonly recorder: Recorder;
  readonly clock: Clock;
  readonly relay: RunnerRelay;
  /** Where to make a folder on the node; undefined: it runs in the attempt's own. */
  readonly scratch: string | undefined;
  readonly fromParents: readonly ParentFile[];
  /** Of a batch job that offers a second one. */
  readonly slot: Slot | undefined;
}

/** The payload's command as it is started. */
interface Start extends JobCommand, Workplace {
  readonly flavour?: MpiFlavour;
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
  private readonly data: AttemptData;
  private streams: JobStreams | undefined;
  /** If the job spans sites. */
  private part: Part | undefined;
  /** If the job is interactive. */
  private console: JobConsole | undefined;
  private scratchFolder: string | undefined;
  /** Known once the inputs are there. */
  private workplace: Workplace | undefined;
  /** Of output that the payload wrote. */
  private loss: string | undefined;
  /** In the end, with the names of a batch script's streams filled in. */
  private payload: Payload;

  constructor(private readonly setting: RunSetting) {
    this.data = new AttemptData(setting.folder, setting.order, setting.recorder);
    const isInteractive = setting.order.payload.console !== undefined && setting.order.guestOf === undefined;
    this.processes = new JobProcesses(setting.folder, setting.clock, setting.slot !== undefined, isInteractive);
    this.payload = setting.order.payload;
  }

  /** Ends the job's processes. What it has written so far is still kept. */
  stop(reason: string): void {
    this.stopping.abort(new DroverError(reason));
    this.setting.slot?.close();
  }

  /** Tells the job's user something, among what the job prints. */
  notify(text: string): void {
    this.streams?.note(Buffer.from(`drover: ${text}\n`));
  }

  pass(signal: NodeJS.Signals): void {
    this.processes.signalChildren(signal, this.part?.helpers());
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
    this.setting.slot?.close();
    await this.part?.close(end);
    await this.endProcesses(end.kind === "exited");
    this.console?.payloadEnded();
    for (const warning of this.streams?.close() ?? []) recorder.warn(warning);
    this.data.noteCheckpoint();
    const { outputs, failure } = await this.keepOutputs(end.kind === "exited" && end.exitCode === 0);
    const lost = this.loss ?? failure;
    if (lost !== undefined && end.kind === "exited") end = { kind: "failed", reason: lost };
    this.removeScratch();
    await this.console?.keepUnread();
    await recorder.finish(end, outputs);
    this.console?.finish(end);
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
    if (order.payload.console && !order.span?.index) await this.openConsole(order.payload.console, streams);
    if (order.span) await this.becomePart(order.span);
    await this.phases.enter("staging");
    const workplace = await this.prepare(streams);
    this.workplace = workplace;
    const { prologue, epilogue } = order.payload;
    if (prologue) await this.runScript("prologue", prologue, workplace, streams);
    await this.phases.enter("running");
    this.setting.slot?.open();
    const exitCode = await this.runPayload(workplace, streams);
    await this.phases.enter("saving");
    const env = { ...workplace.env, DROVER_EXIT_CODE: String(exitCode) };
    if (epilogue) await this.runScript("epilogue", epilogue, { ...workplace, env }, streams);
    return exitCode;
  }

  private async becomePart(span: SpanOrder): Promise<void> {
    const { Part } = await import("./span/part.ts");
    const { signal } = this.stopping;
    this.part = new Part({
      ...this.setting,
      span,
      folder: this.setting.folder.path,
      signal,
      stop: (why) => this.stop(why),
    });
  }

  /** Of a job over several sites, only the lead part has it. */
  private async openConsole(wish: NonNullable<Payload["console"]>, streams: JobStreams): Promise<void> {
    const { JobConsole } = await import("./console/job-console.ts");
    this.console = new JobConsole(wish, {
      ...this.setting,
      streams,
      processes: this.processes,
      stopping: this.stopping.signal,
      stop: (why) => this.stop(why),
      pass: (signal) => this.pass(signal),
      siteOf: (rank) => this.part?.siteOf(rank),
    });
  }

  private async prepare(streams: JobStreams): Promise<Workplace> {
    const { folder, order, recorder, scratch } = this.setting;
    recorder.stage("stage-in", "running");
    const work = realpathSync(folder.work);
    const usesScratch = scratch !== undefined && mayUseScratch(order) && !this.data.hasCheckpoint;
    if (usesScratch) this.scratchFolder = makeScratch(scratch, order.id);
    const cwd = this.scratchFolder ?? work;
    await stageIn(order.inputs, { from: work, to: cwd }, this.stopping.signal);
    await this.data.takeCached(cwd, this.stopping.signal);
    const received = await takeParentFiles(this.setting.fromParents, cwd, this.stopping.signal);
    const brought = await this.data.bring(cwd, this.stopping.signal);
    recorder.stage("stage-in", "ok", describeFiles([...order.inputs, ...(order.cached ?? []), ...received]) + brought);
    return makeWorkplace(this.setting, { cwd, signal: this.stopping.signal, onOutput: (chunk) => streams.note(chunk) });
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
    const { folder, recorder } = this.setting;
    const { payload, cwd } = readyScript(this.payload, workplace, folder.path);
    this.payload = payload;
    const start = await this.inImage({ ...payload, cwd, env: { ...workplace.env, PWD: cwd } });
    const atConsole = await this.console?.open(payload, workplace.cwd);
    recorder.stage("payload", "running");
    const stdio = atConsole ?? (await streams.open(payload, workplace.cwd));
    const end = await (payload.launch === "once" && !this.part
      ? this.runOnce(start, stdio)
      : this.runMpi(start, stdio));
    streams.drain();
    this.console?.payloadEnded();
    recorder.stage("payload", end.exitCode === 0 ? "ok" : "failed", end.how);
    return end.exitCode;
  }

  private async inImage(start: Start): Promise<Start> {
    const { recorder } = this.setting;
    const { image } = this.payload;
    if (image === undefined) return start;
    recorder.stage("image", "running");
    const { contain } = await import("./image.ts");
    const contained = await contain(
      this.payload,
      image,
      { ...start, linked: this.data.linkedFolders },
      this.stopping.signal,
    );
    recorder.stage("image", "ok", `${image.name}, with ${contained.executable}`);
    return { ...start, ...contained };
  }

  private async runOnce(start: Start, stdio: Stdio): Promise<ProgramEnd> {
    const { recorder } = this.setting;
    const name = orShim(start.executable);
    const [path, words] = this.console
      ? locateTyped(name, start.arguments, start)
      : [locateProgram(name, start), start.arguments];
    this.stopping.signal.throwIfAborted();
    recorder.beforePayload();
    try {
      const run = this.console?.run(path, words, start, stdio) ?? runToEnd(path, words, start, stdio);
      return await this.unlessStopped(await Promise.race([run, this.stopped]));
    } catch (error) {
      if (error instanceof NotStarted) recorder.payloadDidNotStart();
      throw error;
    }
  }

  private async runMpi(start: Start, stdio: Stdio): Promise<ProgramEnd> {
    const { order, recorder } = this.setting;
    const { executable, arguments: words, cwd, env } = start;
    const { startMpi } = await import("./mpi/start.ts");
    const result = await startMpi({
      cwd,
      env,
      command: [orShim(executable), ...words],
      flavour: MPI_FLAVOURS.find((flavour) => flavour === order.payload.launch) ?? start.flavour,
      stdio,
      resources: { ...order.resources, cpus: ranksOf(order.resources) },
      signal: this.stopping.signal,
      onStage: ({ stage, status, message }) => recorder.stage(stage, status, message),
      console: rankConsole(order.payload, this.console?.inputPath),
      beforeLaunch: () => {
        recorder.beforePayload();
        this.console?.payloadStarts();
      },
      span: this.part,
    });
    this.stopping.signal.throwIfAborted();
    if (result.kind === "failed") throw new DroverError(`MPI, at the stage ${result.stage}: ${result.reason}`);
    const exitCode = this.console?.launcherStatus(result.exitCode) ?? result.exitCode;
    return this.unlessStopped({ exitCode, how: `exited with status ${exitCode}` });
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
  private async keepOutputs(hasSucceeded: boolean): Promise<{ outputs: SandboxFile[]; failure?: string }> {
    const { folder, order, recorder } = this.setting;
    if (!this.workplace) return { outputs: [] };
    recorder.stage("stage-out", "running");
    const from = this.workplace.cwd;
    const {
      outputs: found,
      warnings,
      failure: unkept,
    } = await stageOut(this.payload.outputs, {
      from,
      to: this.scratchFolder ? folder.work : from,
    });
    const received = this.setting.fromParents.map(({ output, path }) => ({ ...output, path }));
    const outputs = withoutInputs(found, [...order.inputs, ...(order.cached ?? []), ...received], order.payload);
    const failure = unkept ?? (hasSucceeded ? this.data.leave(from, outputs) : undefined);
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

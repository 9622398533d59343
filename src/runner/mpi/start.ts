// Starts one MPI program in an allocation: scheduler, flavour, pre-hook, distribute, launch, collect, post-hook.
// Every setting is one of mpi-start's variables, so that a hook can change it.

import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { DroverError, InputError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { removeTree } from "../remove-tree.ts";
import { type Allocation, detectAllocation, SCHEDULER_NAMES } from "./allocation.ts";
import { consoleLaunch } from "./at-console.ts";
import { runChild } from "./child.ts";
import { commandIn, commandVariables } from "./command.ts";
import { describeAllocation, describeGeometry, describeTools } from "./exports.ts";
import { Flavours } from "./flavour.ts";
import { describeCounts, type Geometry, planGeometry } from "./geometry.ts";
import { hookFiles, settingsFiles } from "./hook-files.ts";
import { Hosts } from "./hosts.ts";
import { describeInstallation, parseFlavour } from "./installation.ts";
import { type LaunchCommand, type LaunchPlan, launchCommand, NO_INPUT, withOptions } from "./launcher.ts";
import { findProgram, runnableProgram, startsMpiItself } from "./program.ts";
import { hasInput, redirect, runRanks } from "./ranks.ts";
import { type Environment, type MpiResult, type Setting, StatusError } from "./request.ts";
import { sourceFile } from "./shell.ts";
import { NOT_OVER_SITES, type SpanRequest } from "./span.ts";
import { MAX_MESSAGE_LENGTH, Stages } from "./stages.ts";
import { checkHostsAnswer } from "./trial.ts";
import { textIn, wordsIn } from "./variables.ts";

/** Never throws for a fault of the job or the site: that is a result. */
export async function startMpi(request: SpanRequest): Promise<MpiResult> {
  const launch = new Launch(request);
  try {
    return { kind: "exited", exitCode: await launch.run() };
  } catch (error) {
    return launch.failure(error);
  } finally {
    await launch.cleanUp();
  }
}

interface Prepared {
  readonly plan: LaunchPlan;
  readonly hosts: Hosts;
  readonly words: readonly string[];
  /** Whether the program's MPI is known to be the launcher's. */
  readonly isVerified: boolean;
}

class Launch {
  private readonly stages: Stages;
  /** As the hooks have left it. */
  private setting: Setting;
  private unexported: Environment = {};
  private scratchFolder: string | undefined;
  private hosts: Hosts | undefined;
  private progress: "preparing" | "launched" | "collecting" | "collected" = "preparing";

  constructor(private readonly request: SpanRequest) {
    const { cwd, env, stdio, signal, onCommand, command } = request;
    this.stages = new Stages(request.onStage);
    this.setting = { cwd, env, stdio, signal, onCommand };
    if (command.length > 0) this.export(commandVariables(command));
    if (request.span) this.export(NOT_OVER_SITES);
  }

  async run(): Promise<number> {
    const script = this.jobScript();
    if (script !== undefined) {
      this.request.span?.refuse(`${basename(script)} starts MPI itself, so it cannot span sites; name the MPI program`);
      return this.runOnce(script);
    }
    const allocation = await this.findAllocation();
    const flavours = await this.findFlavour();
    await this.runHooks("pre-hook");
    const prepared = await this.prepare(allocation, flavours);
    this.stages.begin("distribute");
    await prepared.hosts.distribute(this.stages);
    const exitCode = await this.launch(prepared);
    this.stages.begin("collect");
    this.progress = "collecting";
    await prepared.hosts.collect(this.stages);
    this.progress = "collected";
    this.export({ DROVER_EXIT_CODE: String(exitCode) });
    try {
      await this.runHooks("post-hook");
    } catch (error) {
      // A hook that looks for results fails when the program has, and must not hide why.
      if (exitCode === 0 || this.setting.signal?.aborted) throw error;
      this.stages.end("failed", messageOf(error));
    }
    return exitCode;
  }

  failure(error: unknown): MpiResult {
    const { signal } = this.setting;
    const reason = oneLine(messageOf(signal?.aborted ? signal.reason : error), MAX_MESSAGE_LENGTH);
    this.stages.end("failed", reason);
    const usual = error instanceof InputError ? 2 : 1;
    const status = error instanceof StatusError ? error.status : usual;
    return { kind: "failed", stage: this.stages.current, reason, launched: this.progress !== "preparing", status };
  }

  async cleanUp(): Promise<void> {
    try {
      await this.hosts?.cleanUp(this.progress === "launched");
    } catch (error) {
      // After a failure, that is what must be told.
      if (this.progress === "collected") {
        this.stages.reopen("collect");
        this.stages.end("warning", messageOf(error));
      }
    }
    if (this.scratchFolder !== undefined) removeTree(this.scratchFolder);
  }

  /** gLite's MPI jobs name a script that calls mpi-start or mpirun. One for each rank would run the job many times. */
  private jobScript(): string | undefined {
    const [name] = this.request.command;
    const path = name === undefined || !this.request.resources ? undefined : findProgram(name, this.setting);
    return path !== undefined && startsMpiItself(path) ? path : undefined;
  }

  private async runOnce(script: string): Promise<number> {
    const { command, flavour, env, stdio } = this.request;
    this.stages.begin("launch");
    this.setting = { ...this.setting, env: { ...env, ...(flavour && { MPI_DEFAULT_FLAVOUR: flavour }) } };
    if (flavour !== undefined) await this.useFlavour(new Flavours(flavour));
    const argv = [runnableProgram(script, this.setting), ...command.slice(1)];
    await this.request.beforeLaunch?.();
    this.progress = "launched";
    const status = await runChild(argv, this.setting, { stdio: [...stdio] });
    this.setting.signal?.throwIfAborted();
    this.stages.end(
      status === 0 ? "ok" : "failed",
      `${basename(script)} starts MPI itself, so it ran once: status ${status}`,
    );
    return status;
  }

  private async findAllocation(): Promise<Allocation> {
    this.stages.begin("scheduler");
    if (Number(this.setting.env.DROVER_MPI_RANKS) > 1) {
      throw new InputError("this is a rank of an MPI job already, and each rank would start the whole job again");
    }
    for (const path of settingsFiles(this.setting)) await this.source(path, "settings");
    if (this.command().length === 0) throw new InputError("no program: name it after --, or in I2G_MPI_APPLICATION");
    const allocation = detectAllocation(this.setting.env, this.request.resources?.cpus);
    this.export(describeAllocation(allocation, this.scratch));
    this.planRanks(allocation);
    this.stages.end("ok", `${SCHEDULER_NAMES[allocation.scheduler]}: ${describeCounts(allocation.slots, "slot")}`);
    return allocation;
  }

  private planRanks(allocation: Allocation): Geometry {
    const { resources } = this.request;
    const asked = resources?.wholeNodes ? undefined : resources?.cpus;
    const geometry = planGeometry(allocation.slots, this.setting.env, asked);
    this.export(describeGeometry(allocation, geometry, this.setting.env));
    return geometry;
  }

  private async findFlavour(): Promise<Flavours> {
    this.stages.begin("flavour");
    const typed = textIn(this.setting.env, "I2G_MPI_TYPE");
    const flavours = new Flavours(this.request.flavour ?? parseFlavour(typed, "I2G_MPI_TYPE"));
    const { installation, lack } = await this.useFlavour(flavours);
    // A hook may yet load a module.
    if (!installation && hookFiles("I2G_MPI_PRE_RUN_HOOK", this.setting).present.length === 0)
      throw new DroverError(lack);
    if (installation && typed === undefined) this.export({ I2G_MPI_TYPE: installation.flavour });
    this.stages.end(
      installation ? "ok" : "skipped",
      installation ? describeInstallation(installation) : "left to the hook",
    );
    return flavours;
  }

  private async useFlavour(flavours: Flavours) {
    const choice = await flavours.chooseEarly(this.command(), this.setting);
    this.setting = { ...this.setting, env: choice.env };
    if (choice.installation) this.export(describeTools(choice.installation, this.setting, this.scratch));
    return choice;
  }

  private async runHooks(stage: "pre-hook" | "post-hook"): Promise<void> {
    this.stages.begin(stage);
    const isPre = stage === "pre-hook";
    const { present, absent } = hookFiles(isPre ? "I2G_MPI_PRE_RUN_HOOK" : "I2G_MPI_POST_RUN_HOOK", this.setting);
    if (absent !== undefined) this.stages.warn(`${absent} does not exist`);
    for (const path of present) await this.source(path, isPre ? "pre_run_hook" : "post_run_hook");
    this.stages.end(present.length > 0 ? "ok" : "skipped", present.map((path) => basename(path)).join(", "));
  }

  private async source(path: string, call: Parameters<typeof sourceFile>[1]): Promise<void> {
    const before = this.setting.env;
    const hidden = Object.keys(this.unexported).filter((name) => before[name] === undefined);
    const result = await sourceFile(
      path,
      call,
      { ...this.setting, env: { ...this.unexported, ...before } },
      this.scratch,
    );
    const [kept, exported] = [{ ...result.unexported }, { ...result.env }];
    for (const name of hidden) {
      kept[name] = exported[name];
      delete exported[name];
    }
    this.unexported = kept;
    this.setting = { ...this.setting, env: exported, cwd: result.cwd };
  }

  /** What is wrong here is the flavour's outcome, known only now that the hooks have built the program. */
  private async prepare(allocation: Allocation, flavours: Flavours): Promise<Prepared> {
    this.stages.reopen("flavour");
    this.setting = { ...this.setting, cwd: realpathSync(this.setting.cwd) };
    const [name = "", ...words] = this.command();
    const program = runnableProgram(name, this.setting);
    const { installation, env, linkage } = await flavours.settle(program, words, this.setting);
    this.setting = { ...this.setting, env };
    this.stages.end("ok", describeInstallation(installation));
    const plan = { installation, allocation, geometry: this.planRanks(allocation), scratch: this.scratch };
    this.hosts = new Hosts(plan, this.setting, program, linkage, this.request.span);
    return { plan, hosts: this.hosts, words, isVerified: linkage.flavour === installation.launcher.kind };
  }

  private async launch({ plan, hosts, words, isVerified }: Prepared): Promise<number> {
    this.stages.begin("launch");
    const atConsole = consoleLaunch(this.request.console, plan, this.setting.env);
    const input = hasInput(this.setting) ? "" : NO_INPUT.script;
    const script = input + atConsole.script + (await hosts.rankScript(words, this.stages));
    const { span } = this.request;
    const before = wordsIn(this.setting.env, "I2G_MPI_PRECOMMAND");
    runnableProgram(before[0] ?? plan.installation.launcher.argv[0], this.setting);
    if (plan.geometry.isOversubscribed && plan.allocation.scheduler !== "none")
      this.stages.warn("more ranks than slots");
    const { stdio, close } = redirect(this.setting);
    const begin = async (): Promise<void> => {
      this.setting.signal?.throwIfAborted();
      await this.request.beforeLaunch?.();
      this.progress = "launched";
    };
    const runLauncher = ({ argv, env }: LaunchCommand) => {
      const setting = { ...this.setting, env, stdio: atConsole.launcherStdio(stdio) };
      const command = [...before, ...withOptions(argv, atConsole.options)];
      return runRanks(command, setting, isVerified, plan.installation.flavour);
    };
    const onProgress = (message: string) => this.stages.end("running", message);
    let status: number;
    try {
      if (span) {
        status = await span.launch({ plan, script, setting: this.setting, begin, runLauncher, onProgress });
      } else {
        const command = launchCommand(plan, script, this.setting.cwd, this.setting.env);
        await begin();
        status = await runLauncher(command);
      }
    } finally {
      close();
    }
    this.setting.signal?.throwIfAborted();
    // A launcher that has lost a host exits like a program that failed. Then it cannot start anything else either.
    if (status !== 0 && !span && plan.geometry.ranks.size > 1) {
      await checkHostsAnswer(plan, this.setting).catch((cause: unknown) => {
        throw new DroverError(`the launcher exited with status ${status}, and a host seems lost: ${messageOf(cause)}`);
      });
    }
    const ranks = hosts.survey?.ranks.size ? hosts.survey.ranks : plan.geometry.ranks;
    this.stages.end(status === 0 ? "ok" : "failed", `${describeCounts(ranks, "rank")} exited with status ${status}`);
    return status;
  }

  private command(): string[] {
    return commandIn(this.setting, this.request.command);
  }

  private export(variables: Environment): void {
    this.setting = { ...this.setting, env: { ...this.setting.env, ...variables } };
  }

  private get scratch(): string {
    this.scratchFolder ??= makeScratch();
    return this.scratchFolder;
  }
}

/** A job inherits the TMPDIR of the host that it was submitted on, which this one may lack. */
function makeScratch(): string {
  try {
    return mkdtempSync(join(tmpdir(), "drover-mpi-"));
  } catch {
    return mkdtempSync("/tmp/drover-mpi-");
  }
}
